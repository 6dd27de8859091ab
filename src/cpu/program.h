/* Turning an image into parsed code. */
#ifndef CUPRIC_CPU_PROGRAM_H
#define CUPRIC_CPU_PROGRAM_H

#include "cpu/ptx/ptx.h"

typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} jit_options;

/* `program` starts as zeros, and the caller clears it even after a failure. Fills the options' outputs. */
CUresult program_load(const void *bytes, jit_options options, ptx_program *program);

CUresult program_find_kernel(const ptx_program *program, const char *name, size_t *index);

#endif
