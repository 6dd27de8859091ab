/* Reading and changing a pool's counters and settings. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/pool.h"

enum { LAST_REUSE_ATTRIBUTE = CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES };

static uint64_t *counter(pool *self, CUmemPool_attribute attribute) {
    uint64_t *counters[] = {&self->threshold, &self->reserved, &self->reserved_high, &self->used,
                            &self->used_high};
    size_t index = (size_t)attribute - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    return index < COUNT_OF(counters) ? counters[index] : NULL;
}

static CUresult check_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_REQUIRE(value);
    if (attribute == 0 || ((size_t)attribute > LAST_REUSE_ATTRIBUTE && !counter(self, attribute)))
        return CU_INVALID("%d is not a pool attribute", (int)attribute);
    return CUDA_SUCCESS;
}

static CUresult read_attribute(pool *self, CUmemPool_attribute attribute, void *value) {
    CU_TRY(check_attribute(self, attribute, value));
    const uint64_t *number = counter(self, attribute);
    pthread_mutex_lock(&pool_lock);
    if (number)
        *(uint64_t *)value = *number;
    else
        *(int *)value = !(self->forbidden_reuse >> attribute & 1);
    pthread_mutex_unlock(&pool_lock);
    return CUDA_SUCCESS;
}

static CUresult write_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_TRY(check_attribute(self, attribute, value));
    uint64_t *number = counter(self, attribute);
    if (number == &self->reserved || number == &self->used)
        return CU_INVALID("the memory in use or reserved cannot be set");
    if (number && number != &self->threshold && *(const uint64_t *)value)
        return CU_INVALID("a high-water mark can only be reset, with 0");
    pthread_mutex_lock(&pool_lock);
    unsigned bit = 1u << attribute;
    if (!number)
        self->forbidden_reuse = (self->forbidden_reuse & ~bit) | (*(const int *)value ? 0 : bit);
    else if (number == &self->threshold)
        *number = *(const uint64_t *)value;
    else
        *number = number == &self->used_high ? self->used : self->reserved;
    pool_trim_locked(self, self->threshold);
    pthread_mutex_unlock(&pool_lock);
    return CUDA_SUCCESS;
}

static CUresult trim(pool *self, size_t kept) {
    pthread_mutex_lock(&pool_lock);
    pool_trim_locked(self, kept);
    pthread_mutex_unlock(&pool_lock);
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    return read_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    return write_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    return trim(named, kept);
}

CUresult cpu_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location) {
    HELD pool *named = NULL;
    CUmemLocationType place;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    CU_REQUIRE(flags);
    CU_TRY(device_check_location(location, &place));
    pthread_mutex_lock(&pool_lock);
    bool open =
        place == CU_MEM_LOCATION_TYPE_DEVICE ? named->is_open_to_device : named->kind != REGION_DEVICE;
    pthread_mutex_unlock(&pool_lock);
    *flags = open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *wishes, size_t count) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    CU_REQUIRE(wishes);
    for (const CUmemAccessDesc *wish = wishes; wish < wishes + count; wish++) {
        CUmemLocationType place;
        CU_TRY(device_check_location(&wish->location, &place));
        bool open = wish->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        if (place != CU_MEM_LOCATION_TYPE_DEVICE || (!open && wish->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE))
            return CU_INVALID("only a device's access can be set, to all or none");
        if (!open && named->kind != REGION_PINNED)
            return CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "a device cannot be shut out of its own pool");
        pthread_mutex_lock(&pool_lock);
        named->is_open_to_device = open;
        pthread_mutex_unlock(&pool_lock);
    }
    return CUDA_SUCCESS;
}

/* Memory stays with graphs after they free it, and counts as used, until it is trimmed. */
static CUresult acquire_graph_counter(CUdevice device, CUgraphMem_attribute attribute, pool **graphs,
                                      CUmemPool_attribute *counted) {
    CU_TRY(device_check(device));
    if ((unsigned)attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
        return CU_INVALID("%d is not an attribute of graph memory", (int)attribute);
    bool high =
        attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
    *counted = high ? CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH : CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
    return pool_acquire_for_graphs(graphs);
}

CUresult cpu_cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(device, attribute, &graphs, &counted));
    return read_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(device, attribute, &graphs, &counted));
    return write_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceGraphMemTrim(CUdevice device) {
    HELD pool *graphs = NULL;
    CU_TRY(device_check(device));
    CU_TRY(pool_acquire_for_graphs(&graphs));
    return trim(graphs, 0);
}
