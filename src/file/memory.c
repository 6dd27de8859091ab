#include "file/memory.h"

#include "base/host_memory.h"
#include "base/util.h"
#include "loader/calls.h"

#include <errno.h>

static CUcontext current_context_on(CUdevice wanted) {
    CUcontext context;
    CUdevice device;
    bool is_there = call_cuCtxGetCurrent(&context) == CUPRIC_OK && context &&
                    call_cuCtxGetDevice(&device) == CUPRIC_OK && device == wanted;
    return is_there ? context : NULL;
}

void memory_locate(uintptr_t address, memory_place *place) {
    *place = (memory_place){0};
    if (!loader_driver_is_present())
        return;

    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t length = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &is_managed, &place->context, &place->device, &start, &length};
    /* A driver that cannot answer (not initialised, or in a forked child) leaves only host memory usable. */
    cupric_status status = call_cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address);
    if (status != CUPRIC_OK) {
        bool is_refused = status == CUPRIC_DRIVER_ERROR && !host_readable_bytes(address, 1);
        *place = (memory_place){.refusal = is_refused ? (CUresult)cupric_error_code() : CUDA_SUCCESS};
        return;
    }

    place->is_managed = is_managed;
    place->is_device = type == CU_MEMORYTYPE_DEVICE || is_managed;
    place->is_pinned = type == CU_MEMORYTYPE_HOST && !is_managed;
    place->available = start + length - address;
    if (place->is_device && !place->context)
        place->context = current_context_on(place->device);
}

cupric_status memory_check_extent(const memory_place *place, uintptr_t address, size_t size) {
    if (place->refusal) {
        cupric__record_driver_error("cuPointerGetAttributes", place->refusal);
        return FAIL_SYSTEM(EFAULT, "%#llx is not host memory, and the driver answers %s",
                           (unsigned long long)address, cupric_error_message());
    }
    if (place->is_device && size > place->available)
        return FAIL(CUPRIC_OUT_OF_RANGE,
                    "%zu bytes at %#llx run past their device allocation, which has %zu left", size,
                    (unsigned long long)address, place->available);
    return CUPRIC_OK;
}
