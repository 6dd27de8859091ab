#include "cpu/work/memory_action.h"

#include "cpu/memory/address_space.h"
#include "cpu/memory/pool.h"

static void clear_action(void *self) {
    memory_action *cleared = self;
    pool_release_graph_memory(cleared->memory);
    object_release(cleared->memory);
}

static CUresult run_memory_action(const action *self, context *ctx) {
    (void)ctx;
    region *memory = ((const memory_action *)self)->memory;
    if (self->node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        memory->is_inaccessible = false;
    else
        pool_reclaim(memory);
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
    pool_retain_graph_memory(memory);
    return CUDA_SUCCESS;
}

CUresult graph_allocate_action(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *described, action **made) {
    HELD pool *graphs = NULL;
    HELD region *memory = NULL;
    pool_spec spec;
    CU_TRY(pool_spec_from_properties(&described->poolProps, &spec));
    if (spec.kind != REGION_DEVICE)
        return CU_UNSUPPORTED("a graph can allocate only device memory");
    if (!described->bytesize)
        return CU_INVALID("cannot allocate 0 bytes");
    CU_TRY(pool_acquire_for_graphs(spec.device, &graphs));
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

CUresult find_memory_to_free(CUdeviceptr address, region **found) {
    const region *memory = *found = address_space_find(address);
    if (!memory)
        return address_unknown(CUDA_ERROR_INVALID_VALUE, "cannot release", address);
    if (!memory->pool && memory->kind != REGION_DEVICE)
        return CU_FAIL(memory->kind == REGION_MANAGED ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE,
                       "the memory at 0x%llx came from neither a pool nor cuMemAlloc", address);
    return region_check_start(memory, address);
}

CUresult graph_free_action(CUdeviceptr address, action **made) {
    HELD region *memory = NULL;
    CU_TRY(find_memory_to_free(address, &memory));
    if (!pool_is_graph_memory(memory))
        return CU_INVALID("a graph can free only what a graph allocated, and 0x%llx is not that", address);
    CU_TRY(create(CU_GRAPH_NODE_TYPE_MEM_FREE, memory, made));
    (*made)->node.free.dptr = address;
    return CUDA_SUCCESS;
}
