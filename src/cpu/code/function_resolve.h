/* Many calls take either a CUfunction or a CUkernel. These give a reference to the CUfunction that is meant,
 * loading the kernel's library into the context if need be. */
#ifndef CUPRIC_CPU_CODE_FUNCTION_RESOLVE_H
#define CUPRIC_CPU_CODE_FUNCTION_RESOLVE_H

#include "cpu/code/function.h"

/* A CUfunction must belong to `ctx`. */
CUresult function_resolve(void *handle, context *ctx, function **found);

/* A CUfunction may belong to any context, and a CUkernel is taken in the current one. */
CUresult function_resolve_anywhere(void *handle, function **found);

#endif
