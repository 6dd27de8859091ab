/* What the fuzz targets share. */
#ifndef CUPRIC_TESTS_FUZZ_TARGET_H
#define CUPRIC_TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Counts the inputs that reached the end of their target. */
extern unsigned fuzz_accepted;

#endif
