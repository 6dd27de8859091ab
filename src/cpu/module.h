/* Loaded code. A library is a parsed image, and owns a CUkernel for each kernel. A module is a library as one
 * context sees it, and owns that context's variables and a CUfunction for each kernel. */
#ifndef CUPRIC_CPU_MODULE_H
#define CUPRIC_CPU_MODULE_H

#include "cpu/context.h"
#include "cpu/ptx/ptx.h"

/* Constant once made. */
typedef struct {
    object base;
    size_t index; /* among its program's kernels */
    const ptx_kernel *code;
    const uint64_t *variable_addresses; /* null in a CUkernel */
} function;

/* A reference to the function that runs in `where` for `handle`, which is a CUfunction or a CUkernel. */
CUresult function_acquire(void *handle, context *where, function **found);

#endif
