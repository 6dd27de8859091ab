/* Graphs and their nodes. Everything in this folder needs the work lock, unless it says otherwise. Graphs and
 * nodes are withdrawn only under that lock, so a pointer to one needs no reference while the lock is held. */
#ifndef CUPRIC_CPU_GRAPH_GRAPH_H
#define CUPRIC_CPU_GRAPH_GRAPH_H

#include "cpu/work/task.h"

typedef struct graph graph;
typedef struct node node;

typedef struct {
    node *from;
    CUgraphEdgeData data;
} dependency;

typedef LIST_OF(node *) node_list;

/* Owned by its graph. */
struct node {
    object base;
    action *work;
    graph *child; /* which it owns */
    LIST_OF(dependency) dependencies;
    size_t dependents;
    CUgraphNode original; /* the node that this is a copy of */
    bool disabled;
    union {
        size_t unsorted_dependents, position;
        node *copy;
        task *launched;
    } scratch; /* for whichever algorithm is running */
};

struct graph {
    object base;
    node_list nodes; /* oldest first */
    bool is_capturing;
    CUgraphExec executable; /* the latest that was made from it */
};

static inline graph *node_graph(const node *self) {
    return self->base.owner;
}

static inline CUgraphNodeType node_type(const node *self) {
    return self->work->node.type;
}

CUresult graph_find(CUgraph handle, graph **found);
CUresult node_find(CUgraphNode handle, node **found);
CUresult node_find_typed(CUgraphNode handle, CUgraphNodeType type, node **found);

/* Also checks that the node is in `parent`. */
CUresult graph_find_node(const graph *parent, CUgraphNode handle, node **found);

/* The node that is a copy of `original`. */
CUresult graph_find_copy(const graph *self, CUgraphNode original, node **found);

/* `owner` may be null. Withdrawing it, or the graph, frees the graph. */
CUresult graph_create(void *owner, graph **made);
CUresult graph_clone(graph *source, void *owner, graph **made);

/* The same at the program's request, which is refused for a graph that allocates or frees memory. */
CUresult graph_clone_for_program(CUgraph handle, void *owner, graph **made);

/* `data` may be null. */
CUresult graph_add(graph *self, action *work, const CUgraphNode *after, const CUgraphEdgeData *data,
                   size_t count, node **made);

/* Gives a node new work of the same type. */
CUresult node_assign(node *self, action *work);

CUresult node_add_dependency(node *self, node *before, const CUgraphEdgeData *data);
void node_remove_dependency(node *self, size_t index);

/* The index in `dependencies`, or their count. */
size_t node_find_dependency(const node *self, const node *before);

/* Lists the nodes so that each comes after its dependencies, in an order that depends only on the order of
 * the leaves and of each node's dependencies. Sets their `position`. The caller frees `sorted` in any case.
 */
CUresult graph_sort(graph *self, node_list *sorted);

bool graph_has_memory_nodes(const graph *self);

/* Fails unless all of `nodes` are in the graph. */
CUresult graph_check_nodes(const graph *self, const CUgraphNode *nodes, size_t count);

/* Fails if nodes and edges may not be removed, because the graph allocates or frees memory. */
CUresult graph_check_can_shrink(const graph *self);

/* Destroys a node, and its edges. */
CUresult node_destroy(node *self);

#endif
