/* Loaded code. A library is a parsed image, and owns a CUkernel for each kernel. A module is a library as one
 * context sees it, and owns that context's variables and a CUfunction for each kernel. */
#ifndef CUPRIC_CPU_CODE_MODULE_H
#define CUPRIC_CPU_CODE_MODULE_H

#include "cpu/device/context.h"
#include "ptx/ptx.h"

/* The cache configuration is kept as if it were one more attribute. */
enum { SETTING_CACHE = CU_FUNC_ATTRIBUTE_MAX, SETTING_COUNT };

/* A CUfunction or a CUkernel. Only its atomic members change. */
typedef struct function {
    object base;
    size_t index; /* among its program's kernels */
    const ptx_program *program;
    const ptx_kernel *code;
    const uint64_t *variable_addresses; /* null in a CUkernel */
    struct function *kernel; /* the CUkernel whose settings apply where this has none, or null; a reference */
    atomic_bool loaded;
    _Atomic uint64_t settings[SETTING_COUNT]; /* 0 until they are set */
} function;

/* A reference to the function that runs in `where` for `handle`, which is a CUfunction or a CUkernel. */
CUresult function_acquire(void *handle, context *where, function **found);

/* The same, but a CUfunction may be of any context, and a CUkernel is taken in the current one. */
CUresult function_acquire_anywhere(void *handle, function **found);

extern const object_type function_type, kernel_type;

#endif
