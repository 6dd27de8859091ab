/* Getting from one handle to another, and what a CUfunction or CUkernel says of its code. */
#include "cpu/api/entry.h"
#include "cpu/code/library.h"
#include "cpu/device/device.h"

#include <string.h>

CUresult function_acquire(void *handle, context *where, function **found) {
    HELD function *kernel = object_find(&kernel_type, handle);
    if (kernel) {
        HELD module *instance = NULL;
        CU_TRY(library_acquire_module(kernel->base.owner, where, &instance));
        handle = instance->functions[kernel->index];
    }
    CU_TRY(object_acquire(&function_type, handle, found));
    const module *home = (*found)->base.owner;
    if (home->base.owner != where)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the function and the stream belong to different contexts");
    (*found)->loaded = true;
    return CUDA_SUCCESS;
}

CUresult function_acquire_anywhere(void *handle, function **found) {
    HELD context *current = NULL;
    if ((*found = object_find(&function_type, handle)) != NULL)
        return device_check_initialised();
    CU_TRY(context_acquire_current(&current));
    return function_acquire(handle, current, found);
}

CUresult cpu_cuKernelGetFunction(CUfunction *found, CUkernel handle) {
    HELD function *kernel = NULL;
    HELD function *instance = NULL;
    CU_TRY(object_acquire(&kernel_type, handle, &kernel));
    CU_REQUIRE(found);
    CU_TRY(function_acquire_anywhere(handle, &instance));
    *found = instance->base.handle;
    return CUDA_SUCCESS;
}

static CUresult get_owner(const object_type *type, void *handle, void *owner) {
    HELD function *named = NULL;
    CU_TRY(object_acquire(type, handle, &named));
    CU_REQUIRE(owner);
    memcpy(owner, &((object *)named->base.owner)->handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult cpu_cuKernelGetLibrary(CUlibrary *found, CUkernel handle) {
    return get_owner(&kernel_type, handle, found);
}

CUresult cpu_cuFuncGetModule(CUmodule *found, CUfunction handle) {
    CU_REQUIRE(handle);
    return get_owner(&function_type, handle, found);
}

static CUresult get_name(const object_type *type, void *handle, const char **name) {
    HELD function *named = NULL;
    CU_REQUIRE(handle);
    CU_TRY(object_acquire(type, handle, &named));
    CU_REQUIRE(name);
    *name = named->code->name;
    return CUDA_SUCCESS;
}

CUresult cpu_cuKernelGetName(const char **name, CUkernel handle) {
    return get_name(&kernel_type, handle, name);
}

CUresult cpu_cuFuncGetName(const char **name, CUfunction handle) {
    return get_name(&function_type, handle, name);
}

static CUresult get_parameter(const object_type *type, void *handle, size_t index, size_t *offset,
                              size_t *size) {
    HELD function *named = NULL;
    HELD context *current = NULL;
    CU_REQUIRE(handle);
    CU_TRY(object_acquire(type, handle, &named));
    if (type == &kernel_type)
        CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(offset);
    const ptx_kernel *code = named->code;
    if (index >= code->parameters.count)
        return CU_INVALID("kernel %.300s has %zu parameters, so none has index %zu", code->name,
                          code->parameters.count, index);
    *offset = code->parameters.items[index].offset;
    if (size)
        *size = code->parameters.items[index].size;
    return CUDA_SUCCESS;
}

CUresult cpu_cuKernelGetParamInfo(CUkernel handle, size_t index, size_t *offset, size_t *size) {
    return get_parameter(&kernel_type, handle, index, offset, size);
}

CUresult cpu_cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
    return get_parameter(&function_type, handle, index, offset, size);
}

CUresult cpu_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction handle) {
    HELD function *named = NULL;
    CU_TRY(object_acquire(&function_type, handle, &named));
    CU_REQUIRE(state);
    *state = named->loaded ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
    return CUDA_SUCCESS;
}

CUresult cpu_cuFuncLoad(CUfunction handle) {
    HELD function *named = NULL;
    CU_TRY(object_acquire(&function_type, handle, &named));
    named->loaded = true;
    return CUDA_SUCCESS;
}
