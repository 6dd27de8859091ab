/* Creating, cloning, drawing and destroying graphs. */
#include "cpu/api/entry.h"
#include "cpu/graph/dot.h"
#include "cpu/graph/graph.h"
#include "cpu/process/state.h"
#include "cpu/work/task.h"

#include <stdio.h>

CUresult cpu_cuGraphCreate(CUgraph *handle, unsigned flags) {
    graph *created;
    CU_TRY(process_check_initialised());
    CU_REQUIRE(handle);
    CU_REQUIRE_ZERO(flags);
    WORK_LOCKED;
    CU_TRY(graph_create(NULL, &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphClone(CUgraph *handle, CUgraph original) {
    graph *created;
    CU_REQUIRE(handle);
    WORK_LOCKED;
    CU_TRY(graph_clone_for_program(original, NULL, &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeFindInClone(CUgraphNode *handle, CUgraphNode original, CUgraph clone) {
    graph *named;
    node *found;
    CU_REQUIRE(handle);
    WORK_LOCKED;
    CU_TRY(graph_find(clone, &named));
    CU_TRY(graph_find_copy(named, original, &found));
    *handle = found->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDestroy(CUgraph handle) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    if (named->base.owner)
        return CU_INVALID("the graph belongs to a node of another");
    if (named->is_capturing)
        return CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "a stream is capturing into the graph");
    object_withdraw(named);
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDestroyNode(CUgraphNode handle) {
    node *named;
    WORK_LOCKED;
    CU_TRY(node_find(handle, &named));
    return node_destroy(named);
}

static CUresult print_document(FILE *file, CUgraph handle) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    graph_write_dot(named, file);
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDebugDotPrint(CUgraph handle, const char *path, unsigned flags) {
    (void)flags; /* they only ask for more detail in the labels, which is not given */
    CU_REQUIRE(path);
    CU_TRY(cpu_cuGraphGetNodes(handle, NULL, &(size_t){0}));
    FILE *file = fopen(path, "we");
    CUresult result = file ? print_document(file, handle) : CUDA_SUCCESS;
    bool failed = !file || ferror(file);
    if ((file && fclose(file) != 0) || failed)
        return CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s: %m", path);
    return result;
}
