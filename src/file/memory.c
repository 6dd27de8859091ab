#include "file/memory.h"

#include "base/util.h"
#include "loader/calls.h"

cupric_status memory_locate(uintptr_t address, size_t size, memory_place *place) {
    *place = (memory_place){0};
    if (!loader_driver_is_present())
        return CUPRIC_OK;

    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t length = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &is_managed, &place->context, &place->device, &start, &length};
    /* A driver that cannot answer (not initialised, or in a forked child) leaves only host memory usable. If
     * the address was a device's after all, the kernel refuses it with EFAULT. */
    if (call_cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address) != CUPRIC_OK)
        return CUPRIC_OK;

    place->is_device = type == CU_MEMORYTYPE_DEVICE || is_managed;
    size_t available = start + length - address;
    place->overruns_pinned = type == CU_MEMORYTYPE_HOST && size > available;
    if (place->is_device && size > available)
        return FAIL(CUPRIC_OUT_OF_RANGE,
                    "%zu bytes at %#llx run past their device allocation, which has %zu left", size,
                    (unsigned long long)address, available);
    return CUPRIC_OK;
}

cupric_status memory_retain_context(memory_place *place) {
    if (!place->is_device || place->context)
        return CUPRIC_OK;
    CUdevice current_device;
    TRY(call_cuCtxGetCurrent(&place->context));
    if (place->context && call_cuCtxGetDevice(&current_device) == CUPRIC_OK &&
        current_device == place->device)
        return CUPRIC_OK;
    TRY(call_cuDevicePrimaryCtxRetain(&place->context, place->device));
    place->holds_primary = true;
    return CUPRIC_OK;
}

void memory_release_context(memory_place *place) {
    if (place->holds_primary)
        call_cuDevicePrimaryCtxRelease(place->device);
}
