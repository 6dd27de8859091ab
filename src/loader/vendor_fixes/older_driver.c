#include "loader/vendor_fixes/older_driver.h"

#include "base/util.h"
#include "loader/context.h"
#include "loader/libraries/libraries.h"

static CUresult result_of(cupric_status status) {
    if (status == CUPRIC_OK)
        return CUDA_SUCCESS;
    return status == CUPRIC_DRIVER_ERROR ? (CUresult)cupric_error_code()
                                         : CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
}

/* Contexts */

static CUresult create_context(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                               CUdevice device) {
    enum { PLAIN = 3020, WITH_AFFINITY = 11040 };
    bool has_affinity = parameters && (parameters->execAffinityParams || parameters->numExecAffinityParams);
    any_function create;
    if ((parameters && parameters->cigParams) ||
        library_find(CUPRIC_LIBRARY_DRIVER, "cuCtxCreate", has_affinity ? WITH_AFFINITY : PLAIN, &create))
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    if (!has_affinity)
        return ((CUresult(*)(CUcontext *, unsigned, CUdevice))create)(context, flags, device);
    return ((CUresult(*)(CUcontext *, CUexecAffinityParam *, int, unsigned, CUdevice))create)(
        context, parameters->execAffinityParams, parameters->numExecAffinityParams, flags, device);
}

static cupric_status find_device(CUdevice *device, CUcontext context) {
    if (!context)
        return call_cuCtxGetDevice(device);
    TRY(call_cuCtxPushCurrent(context));
    return context_pop_after(call_cuCtxGetDevice(device));
}

static CUresult get_context_device(CUdevice *device, CUcontext context) {
    return result_of(find_device(device, context));
}

static CUresult synchronize_context(CUcontext context) {
    if (!context)
        return result_of(call_cuCtxSynchronize());
    CUresult result = result_of(call_cuCtxPushCurrent(context));
    if (result != CUDA_SUCCESS)
        return result;
    result = result_of(call_cuCtxSynchronize());
    context_pop();
    return result;
}

/* A green context holds its device's primary context, so that is alive before and after. */
static cupric_status find_primary_context(CUcontext *context) {
    CUdevice device;
    TRY(find_device(&device, *context));
    TRY(call_cuDevicePrimaryCtxRetain(context, device));
    return call_cuDevicePrimaryCtxRelease(device);
}

static CUresult get_stream_contexts(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    CUcontext found = NULL;
    CUgreenCtx found_green = NULL;
    CUresult result = result_of(call_cuStreamGetCtx(stream, &found));
    if (result != CUDA_SUCCESS)
        return result;
    /* A driver that cannot answer this has no green contexts. */
    if (call_cuStreamGetGreenCtx(stream, &found_green) == CUPRIC_OK && found_green)
        result = result_of(find_primary_context(&found));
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
    return result_of(call_cuLaunchHostFunc(stream, function, data));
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
    CUresult result = result_of(call_cuMemGetAllocationPropertiesFromHandle(&properties, memory));
    if (result != CUDA_SUCCESS)
        return result;
    if (properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE || properties.location.id != device)
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    return result_of(call_cuMulticastBindMem(multicast, offset, memory, memory_offset, size, flags));
}

static CUresult bind_address(CUmemGenericAllocationHandle multicast, CUdevice device, size_t offset,
                             CUdeviceptr address, size_t size, unsigned long long flags) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, holder = 0;
    CUresult result = result_of(call_cuPointerGetAttributes(2, asked, (void *[]){&type, &holder}, address));
    if (result != CUDA_SUCCESS)
        return result;
    /* An address with no type is left for the driver to refuse. */
    if (type && (type != CU_MEMORYTYPE_DEVICE || holder != device))
        return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    return result_of(call_cuMulticastBindAddr(multicast, offset, address, size, flags));
}

/* The conditional makes the compiler check the adapter against today's signature. */
#define ADAPTER(name, version, adapter, slot) \
    { SYMBOL_##name, version, (any_function)(1 ? (adapter) : (PFN_##name)0), slot }

static const struct {
    symbol_id symbol;
    int version;          /* of the earlier form */
    any_function adapter; /* null if the signature is the same */
    _Atomic any_function *slot;
} earlier_forms[] = {
    {SYMBOL_cuEventElapsedTime, 2000, NULL, NULL},
    ADAPTER(cuCtxCreate, 3020, create_context, NULL),
    ADAPTER(cuCtxGetDevice_v2, 2000, get_context_device, NULL),
    ADAPTER(cuCtxSynchronize_v2, 2000, synchronize_context, NULL),
    ADAPTER(cuStreamGetCtx_v2, 9020, get_stream_contexts, NULL),
    ADAPTER(cuLaunchHostFunc_v2, 10000, launch_host_function, NULL),
    ADAPTER(cuMemcpyBatchAsync, 12080, copy_batch, &old_copy_batch),
    ADAPTER(cuMemcpy3DBatchAsync, 12080, copy_3d_batch, &old_copy_3d_batch),
    ADAPTER(cuMulticastBindMem_v2, 12010, bind_memory, NULL),
    ADAPTER(cuMulticastBindAddr_v2, 12010, bind_address, NULL),
};

cupric_status older_driver_find(symbol_id symbol, const char *name, any_function *function) {
    for (size_t i = 0; i < COUNT_OF(earlier_forms); i++) {
        if (earlier_forms[i].symbol != symbol)
            continue;
        TRY(library_find(CUPRIC_LIBRARY_DRIVER, name, earlier_forms[i].version, function));
        if (earlier_forms[i].slot)
            *earlier_forms[i].slot = *function;
        if (earlier_forms[i].adapter)
            *function = earlier_forms[i].adapter;
        return CUPRIC_OK;
    }
    return CUPRIC_SYMBOL_NOT_FOUND;
}
