/* Turning an image into parsed code. */
#ifndef CUPRIC_CPU_CODE_PROGRAM_H
#define CUPRIC_CPU_CODE_PROGRAM_H

#include "cpu/code/image_source.h"
#include "cpu/code/jit.h"

/* The driver's result for a status from src/image. Keeps the error's message. */
CUresult image_result(cupric_status status);

/* `program` starts as zeros, and the caller clears it even after a failure. Fills the options' outputs. */
CUresult program_load(image_source source, const jit_options *options, ptx_program *program);

/* Each gives an index: among the program's kernels, or among its variables. */
CUresult program_find_kernel(const ptx_program *program, const char *name, size_t *index);
CUresult program_find_variable(const ptx_program *program, const char *name, size_t *index);

#endif
