/* Creating and choosing memory pools, and their attributes. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/pool.h"
#include "cpu/memory/region.h"

CUresult cpu_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    pool_spec spec;
    CU_TRY(pool_spec_from_properties(properties, &spec));
    CU_TRY(capture_check_unsafe_call());
    CU_REQUIRE(handle);
    return pool_create(&spec, handle);
}

/* No call on a pool is safe during a capture. */
static CUresult acquire_outside_capture(CUmemoryPool handle, pool **named) {
    CU_TRY(pool_acquire(handle, named));
    return capture_check_unsafe_call();
}

CUresult cpu_cuMemPoolDestroy(CUmemoryPool handle) {
    HELD pool *named = NULL;
    CU_TRY(acquire_outside_capture(handle, &named));
    return pool_destroy(named);
}

CUresult cpu_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    pool_spec spec;
    CU_TRY(pool_spec_from_location(location, type, &spec));
    CU_REQUIRE(handle);
    return pool_get_default(&spec, handle);
}

CUresult cpu_cuMemGetMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    pool_spec spec;
    CU_TRY(pool_spec_from_location(location, type, &spec));
    CU_REQUIRE(handle);
    return pool_get_current(&spec, handle);
}

CUresult cpu_cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool handle) {
    pool_spec spec;
    HELD pool *named = NULL;
    CU_TRY(pool_spec_from_location(location, type, &spec));
    CU_TRY(acquire_outside_capture(handle, &named));
    return pool_set_current(&spec, named);
}

#define ON_DEVICE(ordinal) (&(CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (ordinal)})

CUresult cpu_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    return cpu_cuMemGetDefaultMemPool(handle, ON_DEVICE(ordinal), CU_MEM_ALLOCATION_TYPE_PINNED);
}

CUresult cpu_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal) {
    return cpu_cuMemGetMemPool(handle, ON_DEVICE(ordinal), CU_MEM_ALLOCATION_TYPE_PINNED);
}

CUresult cpu_cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool handle) {
    return cpu_cuMemSetMemPool(ON_DEVICE(ordinal), CU_MEM_ALLOCATION_TYPE_PINNED, handle);
}

/* Attributes */

CUresult cpu_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(acquire_outside_capture(handle, &named));
    return pool_get_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(acquire_outside_capture(handle, &named));
    return pool_set_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
    HELD pool *named = NULL;
    CU_TRY(acquire_outside_capture(handle, &named));
    pool_trim(named, kept);
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location) {
    HELD pool *named = NULL;
    CUmemLocationType place;
    CU_TRY(acquire_outside_capture(handle, &named));
    CU_REQUIRE(flags);
    CU_TRY(device_check_location(location, &place));
    *flags =
        pool_is_accessible(named, place) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *descriptors, size_t count) {
    HELD pool *named = NULL;
    CU_TRY(acquire_outside_capture(handle, &named));
    CU_REQUIRE(descriptors);
    for (const CUmemAccessDesc *descriptor = descriptors; descriptor < descriptors + count; descriptor++) {
        CUmemLocationType place;
        CU_TRY(device_check_location(&descriptor->location, &place));
        bool open = descriptor->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        if (place != CU_MEM_LOCATION_TYPE_DEVICE ||
            (!open && descriptor->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE))
            return CU_INVALID("only a device's access can be set, to all or none");
        if (!open && named->spec.kind != REGION_PINNED)
            return CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "a device cannot be shut out of its own pool");
        pool_set_device_access(named, open);
    }
    return CUDA_SUCCESS;
}

/* Memory stays with graphs after they free it, and counts as used, until it is trimmed. */
static CUresult acquire_graph_counter(CUdevice ordinal, CUgraphMem_attribute attribute, pool **graphs,
                                      CUmemPool_attribute *counted) {
    CU_TRY(device_check(ordinal));
    if ((unsigned)attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
        return CU_INVALID("%d is not an attribute of graph memory", (int)attribute);
    bool high =
        attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
    *counted = high ? CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH : CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
    return pool_acquire_for_graphs(device_at(ordinal), graphs);
}

CUresult cpu_cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(ordinal, attribute, &graphs, &counted));
    return pool_get_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceSetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(ordinal, attribute, &graphs, &counted));
    return pool_set_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceGraphMemTrim(CUdevice ordinal) {
    HELD pool *graphs = NULL;
    CU_TRY(device_check(ordinal));
    CU_TRY(pool_acquire_for_graphs(device_at(ordinal), &graphs));
    pool_trim(graphs, 0);
    return CUDA_SUCCESS;
}
