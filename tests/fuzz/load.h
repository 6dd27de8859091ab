/* What the fuzz targets of images share. */
#ifndef CUPRIC_TESTS_FUZZ_LOAD_H
#define CUPRIC_TESTS_FUZZ_LOAD_H

#include "cpu/code/program.h"
#include "image/image.h"
#include "target.h"

static inline void load_and_clear(const void *bytes, size_t size) {
    ptx_program program = {0};
    fuzz_accepted +=
        program_load((image_source){bytes, size, NULL}, &(jit_options){0}, &program) == CUDA_SUCCESS;
    ptx_program_clear(&program);
}

#endif
