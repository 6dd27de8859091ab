/* What a CUfunction or a CUkernel says of its code, and its attributes. */
#include "cpu/api/entry.h"
#include "cpu/code/function.h"
#include "cpu/code/function_attributes.h"
#include "cpu/code/function_resolve.h"
#include "cpu/device/context.h"
#include "cpu/device/device.h"
#include "ptx/ptx.h"

#include <string.h>

CUresult cpu_cuKernelGetFunction(CUfunction *found, CUkernel handle) {
    HELD function *kernel = NULL;
    HELD function *instance = NULL;
    CU_TRY(object_acquire(&kernel_type, handle, &kernel));
    CU_REQUIRE(found);
    CU_TRY(function_resolve_anywhere(handle, &instance));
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

/* Attributes */

CUresult cpu_cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction handle) {
    HELD function *named = NULL;
    CU_TRY(function_resolve_anywhere(handle, &named));
    return function_get_attribute(named, which, value);
}

CUresult cpu_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute which, int value) {
    HELD function *named = NULL;
    CU_TRY(function_resolve_anywhere(handle, &named));
    return function_set_attribute(named, which, value);
}

CUresult cpu_cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
    HELD function *named = NULL;
    CU_TRY(function_resolve_anywhere(handle, &named));
    return function_set_cache_config(named, config);
}

/* Compute capability 9.0 has one size of bank, so a valid choice changes nothing. */
CUresult cpu_cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config) {
    HELD function *named = NULL;
    CU_TRY(function_resolve_anywhere(handle, &named));
    if ((unsigned)config > CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE)
        return CU_INVALID("%d is not a configuration of shared memory", (int)config);
    return CUDA_SUCCESS;
}

static CUresult acquire_kernel(CUkernel handle, CUdevice ordinal, function **found) {
    CU_TRY(object_acquire(&kernel_type, handle, found));
    return device_check(ordinal);
}

CUresult cpu_cuKernelGetAttribute(int *value, CUfunction_attribute which, CUkernel handle, CUdevice ordinal) {
    HELD function *named = NULL;
    CU_TRY(acquire_kernel(handle, ordinal, &named));
    return function_get_attribute(named, which, value);
}

CUresult cpu_cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel handle, CUdevice ordinal) {
    HELD function *named = NULL;
    CU_TRY(acquire_kernel(handle, ordinal, &named));
    return function_set_attribute(named, which, value);
}

CUresult cpu_cuKernelSetCacheConfig(CUkernel handle, CUfunc_cache config, CUdevice ordinal) {
    HELD function *named = NULL;
    CU_TRY(acquire_kernel(handle, ordinal, &named));
    return function_set_cache_config(named, config);
}
