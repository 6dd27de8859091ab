#include "cpu/stream/ordered_memory.h"

#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/stream/pending_frees.h"

static void clear_action(void *self) {
    memory_action *cleared = self;
    pool_drop_keeper(cleared->memory);
    object_release(cleared->memory);
}

static CUresult run_memory_action(const action *self, context *where) {
    (void)where;
    region *memory = ((const memory_action *)self)->memory;
    if (self->node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        memory->unusable = false;
    else
        pool_end_use(memory);
    return CUDA_SUCCESS;
}

static CUresult create(CUgraphNodeType kind, region *memory, action **made) {
    static const object_type type = {
        .name = "memory action", .size = sizeof(memory_action), .clear = clear_action};
    CU_TRY(action_create(&type, kind, made));
    memory_action *created = (memory_action *)*made;
    created->base.run = run_memory_action;
    created->base.runs_after_fault = true; /* pooled memory outlives a context */
    created->memory = object_retain(memory);
    refcount_retain(&memory->keepers);
    return CUDA_SUCCESS;
}

CUresult allocate_action(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *described, action **made) {
    HELD pool *graphs = NULL;
    HELD region *memory = NULL;
    region_kind kind;
    CU_TRY(pool_check_properties(&described->poolProps, &kind));
    if (kind != REGION_DEVICE)
        return CU_UNSUPPORTED("a graph can allocate only device memory");
    if (!described->bytesize)
        return CU_INVALID("cannot allocate 0 bytes");
    CU_TRY(pool_acquire_for_graphs(&graphs));
    CU_TRY(pool_allocate(graphs, described->bytesize, &memory));
    CUresult result = create(CU_GRAPH_NODE_TYPE_MEM_ALLOC, memory, made);
    if (result != CUDA_SUCCESS) {
        object_withdraw(memory);
        return result;
    }
    described->dptr = memory->address;
    (*made)->node.alloc =
        (CUDA_MEM_ALLOC_NODE_PARAMS_v2){described->poolProps, NULL, 0, memory->size, memory->address};
    return CUDA_SUCCESS;
}

/* Gives a reference even after a failure. */
static CUresult find_to_free(CUdeviceptr address, region **found) {
    const region *memory = *found = region_find(address);
    if (!memory)
        return region_unknown(CUDA_ERROR_INVALID_VALUE, "cannot release", address);
    if (!memory->pool && memory->kind != REGION_DEVICE)
        return CU_FAIL(memory->kind == REGION_MANAGED ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE,
                       "the memory at 0x%llx came from neither a pool nor cuMemAlloc", address);
    return region_check_start(memory, address);
}

CUresult free_action(CUdeviceptr address, action **made) {
    HELD region *memory = NULL;
    CU_TRY(find_to_free(address, &memory));
    if (!pool_is_graph_memory(memory))
        return CU_INVALID("a graph can free only what a graph allocated, and 0x%llx is not that", address);
    CU_TRY(create(CU_GRAPH_NODE_TYPE_MEM_FREE, memory, made));
    (*made)->node.free.dptr = address;
    return CUDA_SUCCESS;
}

static CUresult capture_allocation(stream *queue, size_t size, CUdeviceptr *address) {
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 described = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                             .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
                                               .bytesize = size};
    HELD action *work = NULL;
    CU_TRY(allocate_action(&described, &work));
    CU_TRY(capture_add(&queue->captured, work));
    *address = described.dptr;
    return CUDA_SUCCESS;
}

static bool maps_too_much(size_t size) {
    return device_mappings_are_limited() && backlog_bytes() + size > region_free_device_bytes();
}

/* Addresses run out if the program gets far enough ahead of its work. It then waits, as it does when a GPU's
 * queue is full. */
static CUresult map_when_possible(stream *queue, pool *source, size_t size, region **made) {
    while (maps_too_much(size) && backlog_wait(queue)) {
    }
    CUresult result = pool_allocate(source, size, made);
    while (result == CUDA_ERROR_OUT_OF_MEMORY && size <= device_total_memory() && backlog_wait(queue))
        result = pool_allocate(source, size, made);
    return result;
}

/* The host may touch this at once, so it cannot get its filler later. Behind a long queue it gets none, since
 * that would take pages for every allocation in the queue. */
static void fill_host_memory(region *memory) {
    if (backlog_bytes() <= device_total_memory() / 16)
        region_fill(memory);
    memory->unfilled = false;
}

/* The memory is there at once, since it is never a block that earlier work may still be using. */
static CUresult allocate_now(stream *queue, pool *source, size_t size, CUdeviceptr *address) {
    HELD region *memory = NULL;
    if (source->kind == REGION_DEVICE) {
        CU_TRY(region_check_room(size));
        CU_TRY(backlog_make_room(queue, size));
    }
    CU_TRY(map_when_possible(queue, source, size, &memory));
    if (region_is_host(memory))
        fill_host_memory(memory);
    CUresult result = pool_claim(memory);
    if (result == CUDA_SUCCESS)
        *address = memory->address;
    else
        object_withdraw(memory);
    return result;
}

CUresult cpu_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool_named,
                                     CUstream handle) {
    HELD stream *queue = NULL;
    HELD pool *source = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(pool_acquire(pool_named, &source));
    CU_REQUIRE(address);
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    WORK_LOCKED;
    if (queue->captured.into)
        return capture_allocation(queue, size, address);
    CU_TRY(stream_check_not_capturing(queue));
    CU_TRY(capture_check_unsafe_call());
    return allocate_now(queue, source, size, address);
}

CUresult cpu_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle) {
    CUmemoryPool current;
    CU_TRY(cpu_cuDeviceGetMemPool(&current, 0));
    return cpu_cuMemAllocFromPoolAsync(address, size, current, handle);
}

CUresult cpu_cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    HELD stream *queue = NULL;
    HELD region *memory = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (!address)
        return CUDA_SUCCESS;
    WORK_LOCKED;
    if (queue->captured.into) {
        HELD action *work = NULL;
        CU_TRY(free_action(address, &work));
        return capture_add(&queue->captured, work);
    }
    CU_TRY(find_to_free(address, &memory));
    CU_TRY(stream_check_not_capturing(queue));
    CU_TRY(capture_check_unsafe_call());
    CU_TRY(pool_check_claimed(memory));
    CU_TRY(backlog_queue_free(queue, memory));
    return pool_give_up(memory);
}
