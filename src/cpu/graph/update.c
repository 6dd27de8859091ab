#include "cpu/graph/update.h"

#include "cpu/work/kernel_action.h"
#include "cpu/work/launch_attributes.h"

#include <string.h>

static CUresult refuse(CUgraphExecUpdateResultInfo *report, CUgraphExecUpdateResult why,
                       const node *error_node, const char *reason) {
    report->result = why;
    report->errorNode = error_node ? error_node->base.handle : NULL;
    return CU_FAIL(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "%s", reason);
}

static bool is_1d_copy(const CUDA_MEMCPY3D *copy) {
    return copy->Height == 1 && copy->Depth == 1;
}

/* The limits that NVIDIA's driver documents, which this device enforces though it does not need them. */
bool node_may_become(const CUgraphNodeParams *old, const CUgraphNodeParams *new) {
    if (old->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return old->memset.height == new->memset.height &&
               (old->memset.height == 1 || old->memset.width == new->memset.width);
    if (old->type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return true;
    const CUDA_MEMCPY3D *before = &old->memcpy.copyParams, *after = &new->memcpy.copyParams;
    if (is_1d_copy(before) && is_1d_copy(after))
        return true;
    return before->WidthInBytes == after->WidthInBytes && before->Height == after->Height &&
           before->Depth == after->Depth;
}

static CUresult compare_nodes(const node *old, const node *new, CUgraphExecUpdateResultInfo *report) {
    if (old->dependencies.count != new->dependencies.count)
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new,
                      "a node has another number of dependencies");
    for (size_t i = 0; i < old->dependencies.count; i++) {
        const dependency *before = &old->dependencies.items[i], *after = &new->dependencies.items[i];
        if (before->from->scratch.position == after->from->scratch.position &&
            memcmp(&before->data, &after->data, sizeof after->data) == 0)
            continue;
        report->errorFromNode = after->from->base.handle;
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new,
                      "a node has another dependency");
    }
    if (node_type(old) != node_type(new))
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, new, "a node has another type");
    if (!node_may_become(&old->work->node, &new->work->node))
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, new,
                      "a copy or a memset of several rows has another shape");
    return CUDA_SUCCESS;
}

/* On a GPU, a kernel node that is updated from one with no cluster keeps its own. */
static CUresult updated_work(const node *old, const node *new, CUgraphExecUpdateResultInfo *report,
                             action **made) {
    if (node_type(old) == CU_GRAPH_NODE_TYPE_KERNEL) {
        const launch_attributes *before = kernel_action_attributes(old->work);
        launch_attributes after = *kernel_action_attributes(new->work);
        if (!before->cooperative != !after.cooperative)
            return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, new,
                          "a kernel node is cooperative in only one of the graphs");
        if (before->cluster[0] && !after.cluster[0]) {
            memcpy(after.cluster, before->cluster, sizeof after.cluster);
            CUresult result = kernel_action_with(new->work, &after, made);
            if (result != CUDA_ERROR_INVALID_CLUSTER_SIZE)
                return result;
            return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, new,
                          "a kernel node no longer suits the cluster that it had");
        }
    }
    *made = object_retain(new->work);
    return CUDA_SUCCESS;
}

/* Pairs the nodes of two graphs, and if `applies`, gives each of `old` the work of its partner. */
static CUresult pair(graph *old, graph *new, bool applies, CUgraphExecUpdateResultInfo *report) {
    FREED node_list before = {0};
    FREED node_list after = {0};
    if (old->nodes.count != new->nodes.count)
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, NULL,
                      "the graph has another number of nodes");
    CU_TRY(graph_sort(old, &before));
    CU_TRY(graph_sort(new, &after));
    for (size_t i = before.count; i-- > 0;) {
        node *kept = before.items[i], *given = after.items[i];
        HELD action *work = NULL;
        CU_TRY(compare_nodes(kept, given, report));
        CU_TRY(updated_work(kept, given, report, &work));
        if (kept->child)
            CU_TRY(pair(kept->child, given->child, applies, report));
        else if (applies)
            CU_TRY(node_assign(kept, work));
    }
    return CUDA_SUCCESS;
}

CUresult graph_update(graph *old, CUgraph handle, CUgraphExecUpdateResultInfo *report) {
    graph *new;
    CU_TRY(graph_find(handle, &new));
    CU_TRY(pair(old, new, false, report));
    return pair(old, new, true, report);
}
