#include "cpu/code/function_resolve.h"

#include "cpu/code/library.h"
#include "cpu/code/module.h"
#include "cpu/process/state.h"

CUresult function_resolve(void *handle, context *ctx, function **found) {
    HELD function *kernel = object_find(&kernel_type, handle);
    if (kernel) {
        HELD module *instance = NULL;
        CU_TRY(library_acquire_module(kernel->base.owner, ctx, &instance));
        handle = instance->functions[kernel->index];
    }
    CU_TRY(object_acquire(&function_type, handle, found));
    if (function_context(*found) != ctx)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the function and the stream belong to different contexts");
    (*found)->loaded = true;
    return CUDA_SUCCESS;
}

CUresult function_resolve_anywhere(void *handle, function **found) {
    HELD context *current = NULL;
    if ((*found = object_find(&function_type, handle)) != NULL)
        return process_check_initialised();
    CU_TRY(context_acquire_current(&current));
    return function_resolve(handle, current, found);
}
