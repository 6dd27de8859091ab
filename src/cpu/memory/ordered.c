#include "cpu/memory/ordered.h"

#include "cpu/entry.h"
#include "cpu/work/stream.h"

static void clear_action(void *self) {
    memory_action *cleared = self;
    if (cleared->is_keeper)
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
    created->is_keeper = pool_is_graph_memory(memory);
    if (created->is_keeper)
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

static CUresult any_free_action(CUdeviceptr address, action **made) {
    HELD region *memory = region_find(address);
    if (!memory)
        return region_unknown(CUDA_ERROR_INVALID_VALUE, "cannot release", address);
    if (!memory->pool && memory->kind != REGION_DEVICE)
        return CU_FAIL(memory->kind == REGION_MANAGED ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE,
                       "the memory at 0x%llx came from neither a pool nor cuMemAlloc", address);
    CU_TRY(region_check_start(memory, address));
    CU_TRY(create(CU_GRAPH_NODE_TYPE_MEM_FREE, memory, made));
    (*made)->node.free.dptr = address;
    return CUDA_SUCCESS;
}

static CUresult check_suits_graph(const action *freeing) {
    if (((const memory_action *)freeing)->is_keeper)
        return CUDA_SUCCESS;
    return CU_INVALID("a graph can free only what a graph allocated, and 0x%llx is not that",
                      freeing->node.free.dptr);
}

CUresult free_action(CUdeviceptr address, action **made) {
    CU_TRY(any_free_action(address, made));
    return check_suits_graph(*made);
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

/* The memory is there at once, since it is never a block that earlier work may still be using. */
static CUresult allocate_now(pool *source, size_t size, CUdeviceptr *address) {
    HELD region *memory = NULL;
    CU_TRY(pool_allocate(source, size, &memory));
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
    {
        WORK_LOCKED;
        if (queue->captured.into)
            return capture_allocation(queue, size, address);
        CU_TRY(stream_check_not_capturing(queue));
        CU_TRY(capture_check_unsafe_call());
    }
    return allocate_now(source, size, address);
}

CUresult cpu_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle) {
    CUmemoryPool current;
    CU_TRY(cpu_cuDeviceGetMemPool(&current, 0));
    return cpu_cuMemAllocFromPoolAsync(address, size, current, handle);
}

CUresult cpu_cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (!address)
        return CUDA_SUCCESS;
    CU_TRY(any_free_action(address, &work));
    WORK_LOCKED;
    if (queue->captured.into) {
        CU_TRY(check_suits_graph(work));
        return capture_add(&queue->captured, work);
    }
    CU_TRY(stream_check_not_capturing(queue));
    region *memory = ((memory_action *)work)->memory;
    CU_TRY(pool_check_claimed(memory));
    CU_TRY(stream_append(queue, work, NULL, 0));
    return pool_give_up(memory);
}
