#include "cpu/graph/executable.h"

static void clear_executable(void *self) {
    object_release(((executable *)self)->last_launch);
}

static const object_type executable_type = {"executable graph", sizeof(executable), CUDA_ERROR_INVALID_VALUE,
                                            NULL, clear_executable};

CUresult executable_find(CUgraphExec handle, executable **found) {
    CU_TRY(object_acquire(&executable_type, handle, found));
    object_release(*found); /* being published keeps it alive */
    return CUDA_SUCCESS;
}

static CUresult check_acyclic(graph *self) {
    FREED node_list sorted = {0};
    CU_TRY(graph_sort(self, &sorted));
    for (size_t i = 0; i < sorted.count; i++)
        if (sorted.items[i]->child)
            CU_TRY(check_acyclic(sorted.items[i]->child));
    return CUDA_SUCCESS;
}

CUresult executable_create(graph *source, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters, CUgraphExec *handle) {
    HELD executable *earlier = object_find(&executable_type, source->executable);
    if (earlier && graph_has_memory_nodes(source))
        return CU_UNSUPPORTED("a graph that allocates or frees memory can have only one instance at a time");
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    CU_TRY(check_acyclic(source));
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;

    HELD executable *created = object_create(&executable_type);
    if (!created)
        return CU_NO_MEMORY();
    created->flags = parameters->flags & ~(unsigned long long)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    CU_TRY(object_publish(created, NULL));
    CUresult result = graph_clone(source, created, &created->copy);
    if (result != CUDA_SUCCESS) {
        object_withdraw(created);
        return result;
    }
    *handle = source->executable = created->base.handle;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult executable_destroy(CUgraphExec handle) {
    return object_destroy(&executable_type, handle);
}

static CUresult find_in(const graph *copy, CUgraphNode original, node **found) {
    for (size_t i = 0; i < copy->nodes.count; i++)
        if (copy->nodes.items[i]->child &&
            find_in(copy->nodes.items[i]->child, original, found) == CUDA_SUCCESS)
            return CUDA_SUCCESS;
    return graph_find_copy(copy, original, found);
}

CUresult executable_find_node(CUgraphExec handle, CUgraphNode original, node **found) {
    executable *named;
    CU_TRY(executable_find(handle, &named));
    return find_in(named->copy, original, found);
}
