/* Advising on managed memory, prefetching it, and reading those hints back. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/managed.h"
#include "cpu/memory/region.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"

CUresult cpu_cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
    CUmemLocationType place;
    CU_TRY(capture_check_unsafe_call());
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
        return managed_set_hint(address, size, HINT_READ_MOSTLY, advice == CU_MEM_ADVISE_SET_READ_MOSTLY);
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        return managed_set_hint(address, size, HINT_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_INVALID);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        CU_TRY(device_check_location(&location, &place));
        return managed_set_hint(address, size, HINT_PREFERRED_LOCATION, place);
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        CU_TRY(device_check_location(&location, &place));
        if (place == CU_MEM_LOCATION_TYPE_HOST_NUMA)
            return CU_INVALID("memory is accessed by the host or a device, not by a NUMA node");
        return managed_set_hint(address, size,
                                place == CU_MEM_LOCATION_TYPE_DEVICE ? HINT_ACCESSED_BY_DEVICE
                                                                     : HINT_ACCESSED_BY_HOST,
                                advice == CU_MEM_ADVISE_SET_ACCESSED_BY);
    default:
        return CU_INVALID("%d is not advice", (int)advice);
    }
}

CUresult cpu_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                                CUstream handle) {
    HELD stream *queue = NULL;
    CUmemLocationType place;
    CU_TRY(stream_acquire(handle, &queue));
    CU_REQUIRE_ZERO(flags);
    CU_TRY(device_check_location(&location, &place));
    CU_TRY(managed_set_hint(address, size, HINT_LAST_PREFETCH, place));
    WORK_LOCKED;
    return stream_check_not_capturing(queue);
}

/* The host and every stream can always access managed memory, so this only checks its arguments. */
CUresult cpu_cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags) {
    HELD stream *queue = NULL;
    HELD region *memory = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(managed_acquire(address, 1, &memory, &(page_range){0}));
    CU_TRY(region_check_start(memory, address));
    if (size && size != memory->size)
        return CU_INVALID("the size must be 0, or the allocation's, which is %zu", memory->size);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST && flags != CU_MEM_ATTACH_SINGLE)
        return CU_INVALID("unknown attachment flags 0x%x", flags);
    if (flags == CU_MEM_ATTACH_SINGLE && queue->order == ORDER_LEGACY)
        return CU_INVALID("memory cannot be attached to the legacy stream alone");
    WORK_LOCKED;
    CU_TRY(stream_check_not_capturing(queue));
    return capture_check_unsafe_call_locked();
}

static int device_number(int place) {
    if (place == CU_MEM_LOCATION_TYPE_INVALID)
        return CU_DEVICE_INVALID;
    return place == CU_MEM_LOCATION_TYPE_DEVICE ? 0 : CU_DEVICE_CPU;
}

static int location_id(int place) {
    return place == CU_MEM_LOCATION_TYPE_HOST_NUMA ? 0 : device_number(place);
}

static void list_accessors(const region *memory, page_range pages, int *devices, size_t capacity) {
    size_t count = 0;
    if (managed_get_hint(memory, pages, HINT_ACCESSED_BY_DEVICE))
        devices[count++] = 0;
    if (count < capacity && managed_get_hint(memory, pages, HINT_ACCESSED_BY_HOST))
        devices[count++] = CU_DEVICE_CPU;
    while (count < capacity)
        devices[count++] = CU_DEVICE_INVALID;
}

CUresult cpu_cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
                                    CUdeviceptr address, size_t size) {
    HELD region *memory = NULL;
    page_range pages;
    CU_TRY(managed_acquire(address, size, &memory, &pages));
    CU_REQUIRE(data);
    bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    if (is_list ? !data_size || data_size % sizeof(int) : data_size != sizeof(int))
        return CU_INVALID("%zu bytes do not suit range attribute %d", data_size, (int)attribute);
    int *value = data;
    switch (attribute) {
#define X(name, answer)                 \
    case CU_MEM_RANGE_ATTRIBUTE_##name: \
        *value = (answer);              \
        return CUDA_SUCCESS;
        X(READ_MOSTLY, managed_get_hint(memory, pages, HINT_READ_MOSTLY))
        X(PREFERRED_LOCATION, device_number(managed_get_hint(memory, pages, HINT_PREFERRED_LOCATION)))
        X(PREFERRED_LOCATION_TYPE, managed_get_hint(memory, pages, HINT_PREFERRED_LOCATION))
        X(PREFERRED_LOCATION_ID, location_id(managed_get_hint(memory, pages, HINT_PREFERRED_LOCATION)))
        X(LAST_PREFETCH_LOCATION, device_number(managed_get_hint(memory, pages, HINT_LAST_PREFETCH)))
        X(LAST_PREFETCH_LOCATION_TYPE, managed_get_hint(memory, pages, HINT_LAST_PREFETCH))
        X(LAST_PREFETCH_LOCATION_ID, location_id(managed_get_hint(memory, pages, HINT_LAST_PREFETCH)))
#undef X
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
        list_accessors(memory, pages, value, data_size / sizeof *value);
        return CUDA_SUCCESS;
    default:
        return CU_INVALID("%d is not a range attribute", (int)attribute);
    }
}

CUresult cpu_cuMemRangeGetAttributes(void **data, size_t *data_sizes, CUmem_range_attribute *attributes,
                                     size_t count, CUdeviceptr address, size_t size) {
    CU_REQUIRE(data);
    CU_REQUIRE(data_sizes);
    CU_REQUIRE(attributes);
    if (!count)
        return CU_INVALID("no attribute is asked for");
    for (size_t i = 0; i < count; i++)
        CU_TRY(cpu_cuMemRangeGetAttribute(data[i], data_sizes[i], attributes[i], address, size));
    return CUDA_SUCCESS;
}
