/* Listing a graph's nodes and edges, and changing its edges. */
#include "cpu/api/entry.h"
#include "cpu/graph/graph.h"
#include "cpu/work/task.h"

#include <string.h>

/* The caller's arrays. With neither `from` nor `to`, the items are only counted. */
typedef struct {
    CUgraphNode *from, *to;
    CUgraphEdgeData *data;
    size_t *count;
    size_t found;
    bool is_lossy;
} listing;

static void put(listing *list, const node *from, const node *to, CUgraphEdgeData data) {
    size_t index = list->found++;
    if ((!list->from && !list->to) || index >= *list->count)
        return;
    if (list->from)
        list->from[index] = from ? from->base.handle : NULL;
    if (list->to)
        list->to[index] = to ? to->base.handle : NULL;
    if (list->data)
        list->data[index] = data;
    else if (memcmp(&data, &(CUgraphEdgeData){0}, sizeof data) != 0)
        list->is_lossy = true;
}

/* Clears the unused rest of the caller's arrays, and gives the count. */
static CUresult finish(listing *list) {
    size_t found = list->found;
    bool is_filled = list->from || list->to;
    while (is_filled && list->found < *list->count)
        put(list, NULL, NULL, (CUgraphEdgeData){0});
    *list->count = is_filled ? min_size(found, *list->count) : found;
    return list->is_lossy
               ? CU_FAIL(CUDA_ERROR_LOSSY_QUERY, "some edges have data, and there is no array for it")
               : CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph handle, bool roots_only, listing list) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    CU_REQUIRE(list.count);
    for (size_t i = 0; i < named->nodes.count; i++)
        if (!roots_only || !named->nodes.items[i]->dependencies.count)
            put(&list, named->nodes.items[i], NULL, (CUgraphEdgeData){0});
    return finish(&list);
}

CUresult cpu_cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
    return list_nodes(handle, false, (listing){.from = nodes, .count = count});
}

CUresult cpu_cuGraphGetRootNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
    return list_nodes(handle, true, (listing){.from = nodes, .count = count});
}

/* The edges into `targets`, from `source` or if that is null, from any node. */
static CUresult list_edges(node *const *targets, size_t target_count, const node *source, listing list) {
    CU_REQUIRE(list.count);
    if (list.data && !list.from && !list.to)
        return CU_INVALID("there is an array for the edges' data, but none for their nodes");
    for (size_t i = 0; i < target_count; i++)
        for (size_t j = 0; j < targets[i]->dependencies.count; j++) {
            const dependency *edge = &targets[i]->dependencies.items[j];
            if (!source || edge->from == source)
                put(&list, edge->from, targets[i], edge->data);
        }
    return finish(&list);
}

CUresult cpu_cuGraphGetEdges(CUgraph handle, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                             size_t *count) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    if (!from != !to)
        return CU_INVALID("`from` and `to` must both be given, or neither");
    return list_edges(named->nodes.items, named->nodes.count, NULL,
                      (listing){.from = from, .to = to, .data = data, .count = count});
}

CUresult cpu_cuGraphNodeGetDependencies(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data,
                                        size_t *count) {
    node *named;
    WORK_LOCKED;
    CU_TRY(node_find(handle, &named));
    return list_edges(&named, 1, NULL, (listing){.from = nodes, .data = data, .count = count});
}

CUresult cpu_cuGraphNodeGetDependentNodes(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data,
                                          size_t *count) {
    node *named;
    WORK_LOCKED;
    CU_TRY(node_find(handle, &named));
    const node_list *all = &node_graph(named)->nodes;
    return list_edges(all->items, all->count, named, (listing){.to = nodes, .data = data, .count = count});
}

typedef CUresult edge_change(node *after, node *before, const CUgraphEdgeData *data);

static CUresult remove_edge(node *after, node *before, const CUgraphEdgeData *data) {
    size_t index = node_find_dependency(after, before);
    if (index == after->dependencies.count || memcmp(&after->dependencies.items[index].data,
                                                     data ? data : &(CUgraphEdgeData){0}, sizeof *data) != 0)
        return CU_INVALID("there is no such edge from node %p to node %p", before->base.handle,
                          after->base.handle);
    node_remove_dependency(after, index);
    return CUDA_SUCCESS;
}

static CUresult change_edge(const graph *parent, edge_change *change, const CUgraphNode *from,
                            const CUgraphNode *to, const CUgraphEdgeData *data, size_t index) {
    node *before, *after;
    CU_REQUIRE(from);
    CU_REQUIRE(to);
    CU_TRY(graph_find_node(parent, from[index], &before));
    CU_TRY(graph_find_node(parent, to[index], &after));
    return change(after, before, data ? &data[index] : NULL);
}

/* All of the changes are made, or none. */
static CUresult change_edges(CUgraph handle, edge_change *change, edge_change *undo, const CUgraphNode *from,
                             const CUgraphNode *to, const CUgraphEdgeData *data, size_t count) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    if (change == remove_edge)
        CU_TRY(graph_check_can_shrink(named));
    for (size_t i = 0; i < count; i++) {
        CUresult result = change_edge(named, change, from, to, data, i);
        if (result == CUDA_SUCCESS)
            continue;
        while (i-- > 0)
            (void)change_edge(named, undo, from, to, data, i);
        return result;
    }
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphAddDependencies(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                    const CUgraphEdgeData *data, size_t count) {
    return change_edges(handle, node_add_dependency, remove_edge, from, to, data, count);
}

CUresult cpu_cuGraphRemoveDependencies(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                       const CUgraphEdgeData *data, size_t count) {
    return change_edges(handle, remove_edge, node_add_dependency, from, to, data, count);
}
