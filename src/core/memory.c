#include "base/options.h"
#include "core/objects.h"

#include <stdlib.h>

_Static_assert((int)CUPRIC_LOCATION_NEAREST_NUMA_NODE == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT &&
                   (int)CUPRIC_MEMORY_USED_MEM_HIGH == CU_MEMPOOL_ATTR_USED_MEM_HIGH,
               "these enums are the driver's");

cupric_status location_for_driver(cupric_location location, CUmemLocation *converted) {
    cupric_device *device;
    if ((unsigned)location.kind > CUPRIC_LOCATION_NEAREST_NUMA_NODE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no kind of location %d", (int)location.kind);
    if (location.kind == CUPRIC_LOCATION_DEVICE)
        TRY(cupric_device_get(location.id, &device));
    if (location.kind == CUPRIC_LOCATION_NUMA_NODE && location.id < 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no NUMA node %d", location.id);
    *converted = (CUmemLocation){.type = (CUmemLocationType)location.kind, .id = location.id};
    return CUPRIC_OK;
}

static cupric_status settle_location(cupric_memory *memory) {
    cupric_location *location = &memory->location;
    bool is_on_device = memory->kind == CUPRIC_MEMORY_DEVICE || memory->kind == CUPRIC_MEMORY_GRAPH;
    if (location->kind == CUPRIC_LOCATION_ANY && is_on_device) {
        TRY(cupric_device_current(&memory->device));
        *location = memory->device->memory.location;
    } else if (location->kind == CUPRIC_LOCATION_ANY && memory->kind != CUPRIC_MEMORY_MANAGED) {
        *location = (cupric_location){CUPRIC_LOCATION_HOST, 0};
    }
    if (memory->kind != CUPRIC_MEMORY_MANAGED && is_on_device != (location->kind == CUPRIC_LOCATION_DEVICE))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the location of %s",
                    is_on_device ? "device memory must be a device" : "pinned memory cannot be a device");
    return location->kind == CUPRIC_LOCATION_DEVICE ? cupric_device_get(location->id, &memory->device)
                                                    : CUPRIC_OK;
}

static cupric_status borrow_device_pool(cupric_memory *memory) {
    TRY(call_cuDeviceGetMemPool(&memory->pool, memory->device->handle));
    /* Otherwise each synchronisation returns the pool's free memory to the system, and the next allocation
     * takes milliseconds. */
    uint64_t threshold;
    TRY(cupric_memory_get(memory, CUPRIC_MEMORY_RELEASE_THRESHOLD, &threshold));
    return threshold ? CUPRIC_OK : cupric_memory_set(memory, CUPRIC_MEMORY_RELEASE_THRESHOLD, UINT64_MAX);
}

static cupric_status find_pool(cupric_memory *memory, size_t max_size) {
    CUmemPoolProps wanted = {.maxSize = max_size, .allocType = CU_MEM_ALLOCATION_TYPE_PINNED};
    if (memory->kind == CUPRIC_MEMORY_MANAGED)
        wanted.allocType = CU_MEM_ALLOCATION_TYPE_MANAGED;
    TRY(location_for_driver(memory->location, &wanted.location));
    if (memory->flags & CUPRIC_MEMORY_OWN_POOL)
        return call_cuMemPoolCreate(&memory->pool, &wanted);
    if (memory->kind == CUPRIC_MEMORY_DEVICE)
        return memory->device->has_pools ? borrow_device_pool(memory) : CUPRIC_OK;
    return call_cuMemGetMemPool(&memory->pool, &wanted.location, wanted.allocType);
}

/* No device has access to a new pool of host memory until it is granted. */
static cupric_status share_with_devices(cupric_memory *memory) {
    int count;
    TRY(cupric_device_count(&count));
    for (int i = 0; i < count; i++) {
        cupric_device *device;
        TRY(cupric_device_get(i, &device));
        if (device->has_pools)
            TRY(cupric_memory_set_shared(memory, device, true));
    }
    return CUPRIC_OK;
}

static cupric_status set_up_pool(cupric_memory *memory, size_t max_size) {
    TRY(find_pool(memory, max_size));
    return memory->kind == CUPRIC_MEMORY_PINNED ? share_with_devices(memory) : CUPRIC_OK;
}

static cupric_status set_up(cupric_memory *memory, size_t max_size) {
    TRY(settle_location(memory));
    bool is_pool = memory->kind <= CUPRIC_MEMORY_MANAGED;
    if (!is_pool && memory->flags)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "legacy pinned memory and graph memory have no pool");
    if (max_size && !memory->flags)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "max_size needs CUPRIC_MEMORY_OWN_POOL");
    if (!is_pool)
        return CUPRIC_OK;
    TRY(driver_use());
    RETURN_OUTSIDE_CAPTURE(set_up_pool(memory, max_size));
}

cupric_status cupric_memory_create(cupric_memory_kind kind, const cupric_memory_options *options,
                                   cupric_memory **memory) {
    REQUIRE(memory);
    cupric_memory_options known;
    TRY(READ_OPTIONS(cupric_memory_options, options, &known));
    if ((unsigned)kind > CUPRIC_MEMORY_GRAPH)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no kind of memory %d", (int)kind);
    if (known.flags & ~(unsigned)CUPRIC_MEMORY_OWN_POOL)
        return FAIL(CUPRIC_UNSUPPORTED, "unknown memory flags %#x", known.flags);
    cupric_memory *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_memory){.references = 1, .kind = kind, .location = known.location, .flags = known.flags};
    cupric_status status = set_up(made, known.max_size);
    if (status == CUPRIC_OK)
        *memory = made;
    else
        cupric_memory_release(made);
    return status;
}

cupric_memory *cupric_memory_retain(cupric_memory *memory) {
    refcount_retain(&memory->references);
    return memory;
}

void cupric_memory_release(cupric_memory *memory) {
    if (!memory || !refcount_release(&memory->references))
        return;
    if (memory->pool && memory->flags & CUPRIC_MEMORY_OWN_POOL)
        RELEASE(call_cuMemPoolDestroy(memory->pool));
    free(memory);
}

static bool is_direct(const cupric_memory *memory) {
    return memory->kind == CUPRIC_MEMORY_DEVICE && !memory->device->has_pools;
}

static cupric_status check_capture(const cupric_memory *memory, cupric_stream *stream) {
    bool is_capturing = true;
    if (memory->kind == CUPRIC_MEMORY_GRAPH)
        TRY(cupric_stream_is_capturing(stream, &is_capturing));
    if (!is_capturing)
        return FAIL(CUPRIC_INVALID_STATE, "graph memory cannot be allocated on a non-capturing stream");
    if (memory->pool && stream->capture)
        return FAIL(CUPRIC_INVALID_STATE, "a pool cannot allocate on a capturing stream; use graph memory");
    return CUPRIC_OK;
}

static cupric_status allocate(const cupric_memory *memory, size_t size, cupric_stream *stream,
                              CUdeviceptr *address) {
    if (memory->kind == CUPRIC_MEMORY_LEGACY_PINNED) {
        void *host = NULL;
        if (size)
            TRY(call_cuMemAllocHost(&host, size));
        *address = (uintptr_t)host;
        return CUPRIC_OK;
    }
    TRY(check_capture(memory, stream));
    *address = 0;
    if (size == 0)
        return CUPRIC_OK;
    if (memory->pool)
        return call_cuMemAllocFromPoolAsync(address, size, memory->pool, stream->handle);
    return is_direct(memory) ? call_cuMemAlloc(address, size)
                             : call_cuMemAllocAsync(address, size, stream->handle);
}

static cupric_status find_context(const cupric_memory *memory, const cupric_stream *stream,
                                  CUcontext *context) {
    cupric_device *device = memory->device;
    if (!device && !(stream && stream->context))
        TRY(cupric_device_current(&device));
    return stream_find_context(stream ? stream : cupric_stream_default(), device, context);
}

cupric_status memory_allocate(cupric_memory *memory, size_t size, cupric_stream *stream, CUdeviceptr *address,
                              CUcontext *context) {
    TRY(find_context(memory, stream, context));
    RETURN_IN(*context, allocate(memory, size, stream, address));
}

cupric_status memory_free(const cupric_memory *memory, CUdeviceptr address, const cupric_stream *stream) {
    bool is_host = memory->kind == CUPRIC_MEMORY_LEGACY_PINNED;
    if (!is_host && !is_direct(memory))
        return call_cuMemFreeAsync(address, stream->handle);
    /* The memory is freed even if the stream's work has failed. */
    if (stream)
        call_cuStreamSynchronize(stream->handle);
    return is_host ? call_cuMemFreeHost((void *)(uintptr_t)address) : call_cuMemFree(address);
}

cupric_status cupric_memory_free(cupric_memory *memory, void *address, cupric_stream *stream) {
    REQUIRE(memory);
    if (memory->kind != CUPRIC_MEMORY_LEGACY_PINNED)
        REQUIRE(stream);
    if (!address)
        return CUPRIC_OK;
    CUcontext context;
    TRY(find_context(memory, stream, &context));
    RETURN_IN(context, memory_free(memory, (uintptr_t)address, stream));
}

static cupric_status require_pool(const cupric_memory *memory) {
    REQUIRE(memory);
    return memory->pool ? driver_use() : FAIL(CUPRIC_UNSUPPORTED, "this memory does not come from a pool");
}

/* The driver's values are ints or 64-bit words, and the host is little-endian. */
static cupric_status exchange(cupric_memory *memory, cupric_memory_attribute attribute, uint64_t *value,
                              bool is_written) {
    static const CUgraphMem_attribute of_graphs[] = {
        CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH,
        CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH};
    REQUIRE(memory);
    bool is_graph = memory->kind == CUPRIC_MEMORY_GRAPH;
    int first = is_graph ? CUPRIC_MEMORY_RESERVED_MEM_CURRENT : CUPRIC_MEMORY_REUSE_FOLLOW_EVENT_DEPENDENCIES;
    if ((int)attribute < first || attribute > CUPRIC_MEMORY_USED_MEM_HIGH)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "this memory has no attribute %d", (int)attribute);
    TRY(is_graph ? driver_use() : require_pool(memory));
    if (is_graph)
        return (is_written ? call_cuDeviceSetGraphMemAttribute : call_cuDeviceGetGraphMemAttribute)(
            memory->device->handle, of_graphs[attribute - first], value);
    RETURN_OUTSIDE_CAPTURE((is_written ? call_cuMemPoolSetAttribute : call_cuMemPoolGetAttribute)(
        memory->pool, (CUmemPool_attribute)attribute, value));
}

cupric_status cupric_memory_get(cupric_memory *memory, cupric_memory_attribute attribute, uint64_t *value) {
    REQUIRE(value);
    uint64_t answer = 0;
    TRY(exchange(memory, attribute, &answer, false));
    *value = answer;
    return CUPRIC_OK;
}

cupric_status cupric_memory_set(cupric_memory *memory, cupric_memory_attribute attribute, uint64_t value) {
    /* The driver would read only the low half. */
    return exchange(memory, attribute,
                    attribute < CUPRIC_MEMORY_RELEASE_THRESHOLD ? &(uint64_t){value != 0} : &value, true);
}

cupric_status cupric_memory_trim(cupric_memory *memory) {
    REQUIRE(memory);
    TRY(driver_use());
    if (memory->kind == CUPRIC_MEMORY_GRAPH)
        return call_cuDeviceGraphMemTrim(memory->device->handle);
    if (!memory->pool)
        return CUPRIC_OK;
    RETURN_OUTSIDE_CAPTURE(call_cuMemPoolTrimTo(memory->pool, 0));
}

cupric_status cupric_memory_is_shared(cupric_memory *memory, const cupric_device *peer, bool *is_shared) {
    REQUIRE(peer);
    REQUIRE(is_shared);
    TRY(require_pool(memory));
    CUmemAccess_flags flags;
    CUmemLocation where = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = peer->ordinal};
    capture_guard guard;
    capture_guard_begin(&guard);
    TRY(capture_guard_end(guard, call_cuMemPoolGetAccess(&flags, memory->pool, &where)));
    *is_shared = flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return CUPRIC_OK;
}

cupric_status cupric_memory_set_shared(cupric_memory *memory, const cupric_device *peer, bool is_shared) {
    REQUIRE(peer);
    TRY(require_pool(memory));
    bool can = true;
    if (is_shared && memory->kind == CUPRIC_MEMORY_DEVICE)
        TRY(cupric_device_can_access(peer, memory->device, &can));
    if (!can)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "device %d cannot access the memory of device %d", peer->ordinal,
                    memory->device->ordinal);
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = peer->ordinal},
                              is_shared ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    RETURN_OUTSIDE_CAPTURE(call_cuMemPoolSetAccess(memory->pool, &access, 1));
}

cupric_memory_kind cupric_memory_kind_of(const cupric_memory *memory) {
    return memory->kind;
}

cupric_location cupric_memory_location(const cupric_memory *memory) {
    return memory->location;
}

unsigned cupric_memory_access(const cupric_memory *memory) {
    if (memory->kind == CUPRIC_MEMORY_DEVICE || memory->kind == CUPRIC_MEMORY_GRAPH)
        return CUPRIC_ACCESS_DEVICE;
    return CUPRIC_ACCESS_DEVICE | CUPRIC_ACCESS_HOST |
           (memory->kind == CUPRIC_MEMORY_MANAGED ? CUPRIC_ACCESS_MANAGED : 0);
}

unsigned cupric_memory_flags(const cupric_memory *memory) {
    return memory->flags;
}

void *cupric_memory_handle(const cupric_memory *memory) {
    return memory->pool;
}
