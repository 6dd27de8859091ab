/* Changing an executable graph. Launches that were already made keep their actions. */
#include "cpu/api/entry.h"
#include "cpu/graph/executable.h"
#include "cpu/work/launch_attributes.h"

#include <string.h>

static CUresult refuse(CUgraphExecUpdateResultInfo *report, CUgraphExecUpdateResult why, const node *culprit,
                       const char *words) {
    report->result = why;
    report->errorNode = culprit ? culprit->base.handle : NULL;
    return CU_FAIL(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "%s", words);
}

static bool is_flat_copy(const CUDA_MEMCPY3D *copy) {
    return copy->Height == 1 && copy->Depth == 1;
}

/* The limits that NVIDIA's driver documents, though none is needed here. */
static bool may_become(const CUgraphNodeParams *old, const CUgraphNodeParams *new) {
    if (old->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return old->memset.height == new->memset.height &&
               (old->memset.height == 1 || old->memset.width == new->memset.width);
    if (old->type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return true;
    const CUDA_MEMCPY3D *before = &old->memcpy.copyParams, *after = &new->memcpy.copyParams;
    if (is_flat_copy(before) && is_flat_copy(after))
        return true;
    return before->WidthInBytes == after->WidthInBytes && before->Height == after->Height &&
           before->Depth == after->Depth;
}

static CUresult compare_nodes(const node *old, const node *new, CUgraphExecUpdateResultInfo *report) {
    if (old->after.count != new->after.count)
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new,
                      "a node has another number of dependencies");
    for (size_t i = 0; i < old->after.count; i++) {
        const dependency *before = &old->after.items[i], *after = &new->after.items[i];
        if (before->from->scratch.position == after->from->scratch.position &&
            memcmp(&before->data, &after->data, sizeof after->data) == 0)
            continue;
        report->errorFromNode = after->from->base.handle;
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new,
                      "a node has another dependency");
    }
    if (node_type(old) != node_type(new))
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, new, "a node has another type");
    if (!may_become(&old->work->node, &new->work->node))
        return refuse(report, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, new,
                      "a copy or a fill of several rows has another shape");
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

static CUresult update(graph *old, CUgraph handle, CUgraphExecUpdateResultInfo *report) {
    graph *new;
    CU_TRY(graph_find(handle, &new));
    CU_TRY(pair(old, new, false, report));
    return pair(old, new, true, report);
}

CUresult cpu_cuGraphExecUpdate(CUgraphExec handle, CUgraph graph_handle,
                               CUgraphExecUpdateResultInfo *report) {
    executable *named;
    CU_REQUIRE(report);
    *report = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    CU_TRY(update(named->copy, graph_handle, report));
    report->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return CUDA_SUCCESS;
}

/* Also looks in child graphs. */
static CUresult find_in(const graph *copy, CUgraphNode original, node **found) {
    for (size_t i = 0; i < copy->nodes.count; i++)
        if (copy->nodes.items[i]->child &&
            find_in(copy->nodes.items[i]->child, original, found) == CUDA_SUCCESS)
            return CUDA_SUCCESS;
    return graph_find_copy(copy, original, found);
}

static CUresult find_copy(CUgraphExec handle, CUgraphNode original, node **found) {
    executable *named;
    CU_TRY(executable_find(handle, &named));
    return find_in(named->copy, original, found);
}

CUresult cpu_cuGraphExecNodeSetParams(CUgraphExec handle, CUgraphNode original,
                                      CUgraphNodeParams *described) {
    HELD action *old = NULL;
    HELD action *work = NULL;
    node *found;
    {
        WORK_LOCKED;
        CU_TRY(find_copy(handle, original, &found));
        old = object_retain(found->work);
    }
    CU_TRY(node_replacement(old, described, &work));
    WORK_LOCKED;
    CU_TRY(find_copy(handle, original, &found));
    if (node_type(found) != described->type || !may_become(&found->work->node, described))
        return CU_INVALID("a node keeps its type, and a copy or a fill of several rows keeps its shape");
    if (!found->child)
        return node_assign(found, work);
    return update(found->child, described->graph.graph, &(CUgraphExecUpdateResultInfo){0});
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode original, node **found) {
    CU_TRY(find_copy(handle, original, found));
    if (node_type(*found) > CU_GRAPH_NODE_TYPE_MEMSET)
        return CU_INVALID("only a kernel, a copy or a fill can be disabled");
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned enabled) {
    node *found;
    WORK_LOCKED;
    CU_TRY(find_switchable(handle, original, &found));
    found->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned *enabled) {
    node *found;
    CU_REQUIRE(enabled);
    WORK_LOCKED;
    CU_TRY(find_switchable(handle, original, &found));
    *enabled = !found->disabled;
    return CUDA_SUCCESS;
}
