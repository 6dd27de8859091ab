/* What the fuzz targets share. */
#ifndef CUPRIC_TESTS_FUZZ_TARGET_H
#define CUPRIC_TESTS_FUZZ_TARGET_H

#include "cpu/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Counts the inputs that reached the end of their target. */
extern unsigned fuzz_accepted;

static inline void load_and_clear(const void *bytes, size_t size) {
    ptx_program program = {0};
    fuzz_accepted +=
        program_load((image_source){bytes, size, NULL}, &(jit_options){0}, &program) == CUDA_SUCCESS;
    ptx_program_clear(&program);
}

#endif
