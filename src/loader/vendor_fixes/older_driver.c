/* Adapters from the earlier forms of driver functions to today's. Arguments that the earlier form cannot
 * express give CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER. */
#include "loader/vendor_fixes/adapters.h"

/* Contexts */

static CUresult create_context(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                               CUdevice device) {
    enum { PLAIN = 3020, WITH_AFFINITY = 11040 };
    bool has_affinity = parameters && (parameters->execAffinityParams || parameters->numExecAffinityParams);
    function_query query = function_query_for(SYMBOL_cuCtxCreate);
    query.version = has_affinity ? WITH_AFFINITY : PLAIN;
    any_function create;
    if ((parameters && parameters->cigParams) || library_find(&query, &create) != CUPRIC_OK)
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    if (!has_affinity)
        return ((CUresult(*)(CUcontext *, unsigned, CUdevice))create)(context, flags, device);
    return ((CUresult(*)(CUcontext *, CUexecAffinityParam *, int, unsigned, CUdevice))create)(
        context, parameters->execAffinityParams, parameters->numExecAffinityParams, flags, device);
}

/* Undoes a successful push, and passes on the result of the work done in between. */
static CUresult pop_context_after(CUresult result) {
    CUcontext popped;
    driver_cuCtxPopCurrent(&popped);
    return result;
}

static CUresult get_context_device(CUdevice *device, CUcontext context) {
    if (!context)
        return driver_cuCtxGetDevice(device);
    CUresult result = driver_cuCtxPushCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    return pop_context_after(driver_cuCtxGetDevice(device));
}

static CUresult synchronize_context(CUcontext context) {
    if (!context)
        return driver_cuCtxSynchronize();
    CUresult result = driver_cuCtxPushCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    return pop_context_after(driver_cuCtxSynchronize());
}

/* Replaces a green context with its device's primary context. The green context retains that, so releasing it
 * here does not destroy it. */
static CUresult find_primary_context(CUcontext *context) {
    CUdevice device;
    CUresult result = get_context_device(&device, *context);
    if (result == CUDA_SUCCESS)
        result = driver_cuDevicePrimaryCtxRetain(context, device);
    if (result == CUDA_SUCCESS)
        result = driver_cuDevicePrimaryCtxRelease(device);
    return result;
}

static CUresult get_stream_contexts(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    CUcontext found = NULL;
    CUgreenCtx found_green = NULL;
    CUresult result = driver_cuStreamGetCtx(stream, &found);
    if (result != CUDA_SUCCESS)
        return result;
    /* A driver that cannot answer this has no green contexts. */
    if (driver_cuStreamGetGreenCtx(stream, &found_green) == CUDA_SUCCESS && found_green)
        result = find_primary_context(&found);
    if (result == CUDA_SUCCESS && context)
        *context = found;
    if (result == CUDA_SUCCESS && green)
        *green = found_green;
    return result;
}

/* Work in a stream */

static CUresult launch_host_function(CUstream stream, CUhostFn function, void *data, unsigned mode) {
    if (mode != CU_HOST_TASK_BLOCKING)
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    return driver_cuLaunchHostFunc(stream, function, data);
}

/* CUDA 12's batches also give the index of a copy that failed. */
static _Atomic any_function old_copy_batch, old_copy_3d_batch;

static CUresult copy_batch(CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes, size_t count,
                           CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
                           CUstream stream) {
    typedef CUresult (*old_form)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                                 size_t *, size_t, size_t *, CUstream);
    size_t failed;
    return ((old_form)old_copy_batch)(targets, sources, sizes, count, attributes, starts, attribute_count,
                                      &failed, stream);
}

static CUresult copy_3d_batch(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags,
                              CUstream stream) {
    typedef CUresult (*old_form)(size_t, CUDA_MEMCPY3D_BATCH_OP *, size_t *, unsigned long long, CUstream);
    size_t failed;
    return ((old_form)old_copy_3d_batch)(count, copies, &failed, flags, stream);
}

/* Multicast. The earlier forms bind for the device that holds the memory, and can name no other. */

static CUresult bind_memory(CUmemGenericAllocationHandle multicast, CUdevice device, size_t offset,
                            CUmemGenericAllocationHandle memory, size_t memory_offset, size_t size,
                            unsigned long long flags) {
    CUmemAllocationProp properties = {0};
    CUresult result = driver_cuMemGetAllocationPropertiesFromHandle(&properties, memory);
    if (result != CUDA_SUCCESS)
        return result;
    if (properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE || properties.location.id != device)
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    return driver_cuMulticastBindMem(multicast, offset, memory, memory_offset, size, flags);
}

static CUresult bind_address(CUmemGenericAllocationHandle multicast, CUdevice device, size_t offset,
                             CUdeviceptr address, size_t size, unsigned long long flags) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, ordinal = 0;
    CUresult result = driver_cuPointerGetAttributes(2, asked, (void *[]){&type, &ordinal}, address);
    if (result != CUDA_SUCCESS)
        return result;
    /* An address with no type is left for the driver to refuse. */
    if (type && (type != CU_MEMORYTYPE_DEVICE || ordinal != device))
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    return driver_cuMulticastBindAddr(multicast, offset, address, size, flags);
}

const adapter driver_adapters[] = {
    ADAPTER(cuCtxCreate, create_context, NULL),
    ADAPTER(cuCtxGetDevice_v2, get_context_device, NULL),
    ADAPTER(cuCtxSynchronize_v2, synchronize_context, NULL),
    ADAPTER(cuStreamGetCtx_v2, get_stream_contexts, NULL),
    ADAPTER(cuLaunchHostFunc_v2, launch_host_function, NULL),
    ADAPTER(cuMemcpyBatchAsync, copy_batch, &old_copy_batch),
    ADAPTER(cuMemcpy3DBatchAsync, copy_3d_batch, &old_copy_3d_batch),
    ADAPTER(cuMulticastBindMem_v2, bind_memory, NULL),
    ADAPTER(cuMulticastBindAddr_v2, bind_address, NULL),
    {0},
};
