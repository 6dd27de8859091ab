#include "cpu/graph/graph.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 64 };

static void clear_graph(void *self) {
    free(((graph *)self)->nodes.items);
}

static void clear_node(void *self) {
    node *cleared = self;
    object_release(cleared->work);
    free(cleared->dependencies.items);
}

static const object_type graph_type = {"graph", sizeof(graph), CUDA_ERROR_INVALID_VALUE, NULL, clear_graph};
static const object_type graph_node_type = {"node", sizeof(node), CUDA_ERROR_INVALID_VALUE, NULL, clear_node};

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): being published keeps these alive. */
CUresult graph_find(CUgraph handle, graph **found) {
    CU_TRY(object_acquire(&graph_type, handle, found));
    object_release(*found);
    return CUDA_SUCCESS;
}

CUresult node_find(CUgraphNode handle, node **found) {
    CU_TRY(object_acquire(&graph_node_type, handle, found));
    object_release(*found);
    return CUDA_SUCCESS;
}

static CUresult create(const object_type *type, void *owner, void *made) {
    HELD object *created = object_create(type);
    if (!created)
        return CU_NO_MEMORY();
    memcpy(made, &created, sizeof(void *));
    return object_publish(created, owner);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

CUresult graph_find_node(const graph *parent, CUgraphNode handle, node **found) {
    CU_TRY(node_find(handle, found));
    return node_graph(*found) == parent ? CUDA_SUCCESS
                                        : CU_INVALID("node %p is in another graph", (void *)handle);
}

CUresult node_find_typed(CUgraphNode handle, CUgraphNodeType type, node **found) {
    CU_TRY(node_find(handle, found));
    if (node_type(*found) != type)
        return CU_INVALID("the node has type %d, not %d", (int)node_type(*found), (int)type);
    return CUDA_SUCCESS;
}

CUresult graph_check_nodes(const graph *self, const CUgraphNode *nodes, size_t count) {
    if (count)
        CU_REQUIRE(nodes);
    for (size_t i = 0; i < count; i++)
        CU_TRY(graph_find_node(self, nodes[i], &(node *){0}));
    return CUDA_SUCCESS;
}

CUresult graph_find_copy(const graph *self, CUgraphNode original, node **found) {
    for (size_t i = 0; original && i < self->nodes.count; i++)
        if ((*found = self->nodes.items[i])->original == original)
            return CUDA_SUCCESS;
    return CU_INVALID("node %p was not in the graph from which this one was made", (void *)original);
}

CUresult graph_create(void *owner, graph **made) {
    size_t nesting = 0;
    for (const object *above = owner; above; above = above->owner)
        nesting += above->type == &graph_node_type;
    if (nesting > MAX_NESTING)
        return CU_UNSUPPORTED("the CPU device nests graphs no more than %d deep", MAX_NESTING);
    return create(&graph_type, owner, made);
}

static bool is_memory_node(const node *self) {
    return node_type(self) == CU_GRAPH_NODE_TYPE_MEM_ALLOC || node_type(self) == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

bool graph_has_memory_nodes(const graph *self) {
    for (size_t i = 0; i < self->nodes.count; i++)
        if (is_memory_node(self->nodes.items[i]))
            return true;
    return false;
}

/* Edges */

size_t node_find_dependency(const node *self, const node *before) {
    size_t index = 0;
    while (index < self->dependencies.count && self->dependencies.items[index].from != before)
        index++;
    return index;
}

/* A programmatic edge only allows an early start, so it is run as an ordinary one. */
static CUresult check_edge(const node *self, const node *before, const CUgraphEdgeData *data) {
    if (before == self || node_find_dependency(self, before) < self->dependencies.count)
        return CU_INVALID("node %p cannot follow itself, or another node twice", self->base.handle);
    if (!data || memcmp(data, &(CUgraphEdgeData){0}, sizeof *data) == 0)
        return CUDA_SUCCESS;
    if (node_type(self) != CU_GRAPH_NODE_TYPE_KERNEL || node_type(before) != CU_GRAPH_NODE_TYPE_KERNEL ||
        data->to_port || data->from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER ||
        data->type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
        return CU_INVALID("the edge's ports and type do not suit its nodes");
    return CUDA_SUCCESS;
}

CUresult node_add_dependency(node *self, node *before, const CUgraphEdgeData *data) {
    CU_TRY(check_edge(self, before, data));
    CU_TRY_ALLOCATE(LIST_RESERVE(self->dependencies, 1));
    self->dependencies.items[self->dependencies.count++] =
        (dependency){before, data ? *data : (CUgraphEdgeData){0}};
    before->dependents++;
    return CUDA_SUCCESS;
}

void node_remove_dependency(node *self, size_t index) {
    self->dependencies.items[index].from->dependents--;
    LIST_REMOVE(self->dependencies, index);
}

CUresult graph_sort(graph *self, node_list *sorted) {
    size_t count = self->nodes.count, first = count;
    CU_TRY_ALLOCATE(LIST_RESERVE(*sorted, count));
    for (size_t i = 0; i < count; i++) {
        node *each = self->nodes.items[i];
        if (!(each->scratch.unsorted_dependents = each->dependents))
            sorted->items[--first] = each;
    }
    for (size_t next = count; next-- > first;) {
        node *each = sorted->items[next];
        each->scratch.position = next;
        for (size_t i = 0; i < each->dependencies.count; i++)
            if (--each->dependencies.items[i].from->scratch.unsorted_dependents == 0)
                sorted->items[--first] = each->dependencies.items[i].from;
    }
    sorted->count = count;
    return first ? CU_INVALID("the graph's edges form a cycle") : CUDA_SUCCESS;
}

/* Nodes */

CUresult graph_clone_for_program(CUgraph handle, void *owner, graph **made) {
    graph *source;
    CU_TRY(graph_find(handle, &source));
    if (graph_has_memory_nodes(source))
        return CU_UNSUPPORTED("a graph that allocates or frees memory cannot be cloned, or be a child");
    return graph_clone(source, owner, made);
}

CUresult node_assign(node *self, action *work) {
    if (work->node.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        graph *child;
        CU_TRY(graph_clone_for_program(work->node.graph.graph, self, &child));
        if (self->child)
            object_withdraw(self->child);
        self->child = child;
    }
    object_retain(work);
    object_release(self->work);
    self->work = work;
    return CUDA_SUCCESS;
}

static void discard(node *self) {
    while (self->dependencies.count)
        node_remove_dependency(self, self->dependencies.count - 1);
    object_withdraw(self);
}

static CUresult connect(node *self, const CUgraphNode *after, const CUgraphEdgeData *data, size_t count) {
    for (size_t i = 0; i < count; i++) {
        node *before;
        CU_TRY(graph_find_node(node_graph(self), after[i], &before));
        CU_TRY(node_add_dependency(self, before, data ? &data[i] : NULL));
    }
    return CUDA_SUCCESS;
}

static CUresult check_freed_once(const graph *self, CUdeviceptr address) {
    for (size_t i = 0; i < self->nodes.count; i++) {
        const CUgraphNodeParams *other = &self->nodes.items[i]->work->node;
        if (other->type == CU_GRAPH_NODE_TYPE_MEM_FREE && other->free.dptr == address)
            return CU_INVALID("the graph frees 0x%llx already", address);
    }
    return CUDA_SUCCESS;
}

CUresult graph_add(graph *self, action *work, const CUgraphNode *after, const CUgraphEdgeData *data,
                   size_t count, node **made) {
    if (count)
        CU_REQUIRE(after);
    if (work->node.type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        CU_TRY(check_freed_once(self, work->node.free.dptr));
    CU_TRY_ALLOCATE(LIST_RESERVE(self->nodes, 1));
    CU_TRY(create(&graph_node_type, self, made));
    CUresult result = node_assign(*made, work);
    if (result == CUDA_SUCCESS && self->base.owner && is_memory_node(*made))
        result = CU_UNSUPPORTED("a child graph cannot allocate or free memory");
    if (result == CUDA_SUCCESS)
        result = connect(*made, after, data, count);
    if (result == CUDA_SUCCESS)
        self->nodes.items[self->nodes.count++] = *made;
    else
        discard(*made);
    return result;
}

static CUresult copy_nodes(graph *source, graph *target) {
    CU_TRY_ALLOCATE(LIST_RESERVE(target->nodes, source->nodes.count));
    for (size_t i = 0; i < source->nodes.count; i++) {
        node *each = source->nodes.items[i], *copy;
        CU_TRY(create(&graph_node_type, target, &copy));
        target->nodes.items[target->nodes.count++] = each->scratch.copy = copy;
        copy->work = object_retain(each->work);
        copy->original = each->base.handle;
        if (each->child)
            CU_TRY(graph_clone(each->child, copy, &copy->child));
    }
    for (size_t i = 0; i < source->nodes.count; i++) {
        const node *each = source->nodes.items[i];
        for (const dependency *edge = each->dependencies.items;
             edge != each->dependencies.items + each->dependencies.count; edge++)
            CU_TRY(node_add_dependency(each->scratch.copy, edge->from->scratch.copy, &edge->data));
    }
    return CUDA_SUCCESS;
}

CUresult graph_clone(graph *source, void *owner, graph **made) {
    CU_TRY(graph_create(owner, made));
    CUresult result = copy_nodes(source, *made);
    if (result != CUDA_SUCCESS)
        object_withdraw(*made);
    return result;
}

CUresult graph_check_can_shrink(const graph *self) {
    if (graph_has_memory_nodes(self))
        return CU_UNSUPPORTED("nothing can be taken out of a graph that allocates or frees memory");
    return CUDA_SUCCESS;
}

CUresult node_destroy(node *self) {
    graph *parent = node_graph(self);
    CU_TRY(graph_check_can_shrink(parent));
    for (size_t i = parent->nodes.count; i-- > 0;) {
        node *each = parent->nodes.items[i];
        size_t index = node_find_dependency(each, self);
        if (index < each->dependencies.count)
            node_remove_dependency(each, index);
        if (each == self)
            LIST_REMOVE(parent->nodes, i);
    }
    discard(self);
    return CUDA_SUCCESS;
}
