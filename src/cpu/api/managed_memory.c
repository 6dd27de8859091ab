/* Advice about managed memory. The bytes never move, so it is only remembered, page by page. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/memory/address_space.h"
#include "cpu/stream/stream.h"

#include <stdlib.h>

enum { PAGE_BYTES = 4096 };
enum { READ_MOSTLY, PREFERRED, DEVICE_ACCESSES, HOST_ACCESSES, PREFETCHED, FACT_COUNT };

/* Each fact is a flag, or a CUmemLocationType. */
typedef unsigned char page_facts[FACT_COUNT];

typedef struct {
    size_t first, last;
} page_range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static CUresult acquire(CUdeviceptr address, size_t size, region **found, page_range *pages) {
    CU_TRY(device_check_initialised());
    if (!size)
        return CU_INVALID("the range is empty");
    unsigned char *bytes;
    CU_TRY(region_resolve(address, size, false, found, &bytes));
    if ((*found)->kind != REGION_MANAGED)
        return CU_INVALID("the memory at 0x%llx is not managed", address);
    size_t offset = address - (*found)->address;
    *pages = (page_range){offset / PAGE_BYTES, (offset + size - 1) / PAGE_BYTES};
    return CUDA_SUCCESS;
}

static CUresult remember(CUdeviceptr address, size_t size, unsigned fact, unsigned char value) {
    HELD region *memory = NULL;
    page_range pages;
    CU_TRY(acquire(address, size, &memory, &pages));
    pthread_mutex_lock(&lock);
    if (!memory->advice)
        memory->advice = calloc(memory->size / PAGE_BYTES + 1, sizeof(page_facts));
    page_facts *facts = memory->advice;
    for (size_t page = pages.first; facts && page <= pages.last; page++)
        facts[page][fact] = value;
    pthread_mutex_unlock(&lock);
    return facts ? CUDA_SUCCESS : CU_NO_MEMORY();
}

/* 0 unless all the pages agree. */
static int recall(const region *memory, page_range pages, unsigned fact) {
    pthread_mutex_lock(&lock);
    page_facts *facts = memory->advice;
    int value = facts ? facts[pages.first][fact] : 0;
    for (size_t page = pages.first; value && page <= pages.last; page++)
        value = facts[page][fact] == value ? value : 0;
    pthread_mutex_unlock(&lock);
    return value;
}

CUresult cpu_cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
    CUmemLocationType place;
    CU_TRY(capture_guard_unsafe_call());
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
        return remember(address, size, READ_MOSTLY, advice == CU_MEM_ADVISE_SET_READ_MOSTLY);
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        return remember(address, size, PREFERRED, CU_MEM_LOCATION_TYPE_INVALID);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        CU_TRY(device_check_location(&location, &place));
        return remember(address, size, PREFERRED, place);
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        CU_TRY(device_check_location(&location, &place));
        if (place == CU_MEM_LOCATION_TYPE_HOST_NUMA)
            return CU_INVALID("memory is accessed by the host or a device, not by a NUMA node");
        return remember(address, size, place == CU_MEM_LOCATION_TYPE_DEVICE ? DEVICE_ACCESSES : HOST_ACCESSES,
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
    CU_TRY(remember(address, size, PREFETCHED, place));
    WORK_LOCKED;
    return stream_check_not_capturing(queue);
}

/* Managed memory is always open to the host and every stream, so there is only the call to check. */
CUresult cpu_cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags) {
    HELD stream *queue = NULL;
    HELD region *memory = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(acquire(address, 1, &memory, &(page_range){0}));
    CU_TRY(region_check_start(memory, address));
    if (size && size != memory->size)
        return CU_INVALID("the size must be 0, or the allocation's, which is %zu", memory->size);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST && flags != CU_MEM_ATTACH_SINGLE)
        return CU_INVALID("unknown attachment flags 0x%x", flags);
    if (flags == CU_MEM_ATTACH_SINGLE && queue->order == ORDER_LEGACY)
        return CU_INVALID("memory cannot be attached to the legacy stream alone");
    WORK_LOCKED;
    CU_TRY(stream_check_not_capturing(queue));
    return capture_check_unsafe_call();
}

static int device_number(int place) {
    return !place ? CU_DEVICE_INVALID : place == CU_MEM_LOCATION_TYPE_DEVICE ? 0 : CU_DEVICE_CPU;
}

static int location_id(int place) {
    return place == CU_MEM_LOCATION_TYPE_HOST_NUMA ? 0 : device_number(place);
}

static void list_accessors(const region *memory, page_range pages, int *devices, size_t capacity) {
    size_t count = 0;
    if (recall(memory, pages, DEVICE_ACCESSES))
        devices[count++] = 0;
    if (count < capacity && recall(memory, pages, HOST_ACCESSES))
        devices[count++] = CU_DEVICE_CPU;
    while (count < capacity)
        devices[count++] = CU_DEVICE_INVALID;
}

CUresult cpu_cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
                                    CUdeviceptr address, size_t size) {
    HELD region *memory = NULL;
    page_range pages;
    CU_TRY(acquire(address, size, &memory, &pages));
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
        X(READ_MOSTLY, recall(memory, pages, READ_MOSTLY))
        X(PREFERRED_LOCATION, device_number(recall(memory, pages, PREFERRED)))
        X(PREFERRED_LOCATION_TYPE, recall(memory, pages, PREFERRED))
        X(PREFERRED_LOCATION_ID, location_id(recall(memory, pages, PREFERRED)))
        X(LAST_PREFETCH_LOCATION, device_number(recall(memory, pages, PREFETCHED)))
        X(LAST_PREFETCH_LOCATION_TYPE, recall(memory, pages, PREFETCHED))
        X(LAST_PREFETCH_LOCATION_ID, location_id(recall(memory, pages, PREFETCHED)))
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
