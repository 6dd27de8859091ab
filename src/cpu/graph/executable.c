/* Instantiating and launching. */
#include "cpu/graph/executable.h"

#include "cpu/api/entry.h"
#include "cpu/stream/event.h"
#include "cpu/stream/ordered_memory.h"
#include "cpu/stream/pending_frees.h"
#include "cpu/stream/stream.h"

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

static CUresult check_flags(unsigned long long flags) {
    if (flags >= 2ull * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
        return CU_INVALID("unknown instantiation flags 0x%llx", flags);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return CU_UNSUPPORTED("a kernel on the CPU device cannot launch a graph");
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph_handle,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
    HELD context *current = NULL;
    graph *source;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    CU_REQUIRE(parameters);
    parameters->hErrNode_out = NULL;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    CU_TRY(check_flags(parameters->flags));
    WORK_LOCKED;
    CU_TRY(capture_check_unsafe_call());
    CU_TRY(graph_find(graph_handle, &source));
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

CUresult cpu_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph source, unsigned long long flags) {
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        return CU_INVALID("uploading needs the stream that cuGraphInstantiateWithParams takes");
    return cpu_cuGraphInstantiateWithParams(handle, source, &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags});
}

CUresult cpu_cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags) {
    executable *named;
    CU_REQUIRE(flags);
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    *flags = named->flags;
    return CUDA_SUCCESS;
}

/* Its launches go on. */
CUresult cpu_cuGraphExecDestroy(CUgraphExec handle) {
    WORK_LOCKED;
    CU_TRY(capture_check_unsafe_call());
    return object_destroy(&executable_type, handle);
}

/* Launching */

static region *memory_of(const node *self, CUgraphNodeType type) {
    return node_type(self) == type ? ((const memory_action *)self->work)->memory : NULL;
}

static bool allocates(const graph *self, const region *memory) {
    for (size_t i = 0; i < self->nodes.count; i++)
        if (memory_of(self->nodes.items[i], CU_GRAPH_NODE_TYPE_MEM_ALLOC) == memory)
            return true;
    return false;
}

static CUresult acquire_event(const node *self, event **named) {
    CUgraphNodeType type = node_type(self);
    if (type != CU_GRAPH_NODE_TYPE_EVENT_RECORD && type != CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        return CUDA_SUCCESS;
    return event_acquire(self->work->node.eventWait.event, named);
}

/* Finds what could stop a launch half way. */
static CUresult check_launch(const graph *self, bool frees_on_launch) {
    for (size_t i = 0; i < self->nodes.count; i++) {
        const node *each = self->nodes.items[i];
        const region *allocated = memory_of(each, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
        const region *freed = memory_of(each, CU_GRAPH_NODE_TYPE_MEM_FREE);
        HELD event *named = NULL;
        CU_TRY(acquire_event(each, &named));
        if (allocated && allocated->claimed && !frees_on_launch)
            return CU_INVALID("the memory that the graph's last launch allocated has not been freed");
        if (freed && !freed->claimed && !allocates(self, freed))
            return CU_INVALID("the graph frees 0x%llx, which is not allocated", each->work->node.free.dptr);
        if (each->child)
            CU_TRY(check_launch(each->child, frees_on_launch));
    }
    return CUDA_SUCCESS;
}

/* Gives the most memory that a launch adds at any time, and how much of that it has freed by its end. */
static CUresult measure_memory(graph *self, size_t *peak, size_t *freed_again) {
    FREED node_list sorted = {0};
    if (graph_has_memory_nodes(self))
        CU_TRY(graph_sort(self, &sorted));
    int64_t added = 0, most = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        const region *allocated = memory_of(sorted.items[i], CU_GRAPH_NODE_TYPE_MEM_ALLOC);
        const region *freed = memory_of(sorted.items[i], CU_GRAPH_NODE_TYPE_MEM_FREE);
        if (allocated && !allocated->claimed)
            added += (int64_t)allocated->size;
        if (freed)
            added -= (int64_t)freed->size;
        most = added > most ? added : most;
    }
    *peak = most;
    *freed_again = most - added;
    return CUDA_SUCCESS;
}

static CUresult account(const node *self) {
    region *allocated = memory_of(self, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    region *freed = memory_of(self, CU_GRAPH_NODE_TYPE_MEM_FREE);
    if (allocated)
        return allocated->claimed ? CUDA_SUCCESS : pool_claim(allocated);
    return freed ? pool_give_up(freed) : CUDA_SUCCESS;
}

static CUresult launch_graph(graph *self, node_list *sorted, context *where, task *start, task **end);

/* `after` is the caller's, to spare an allocation for each node. */
static CUresult launch_node(node *self, context *where, task *start, task_list *after, task **launched) {
    HELD event *named = NULL;
    CU_TRY(acquire_event(self, &named));
    after->count = 0;
    CU_TRY_ALLOCATE(LIST_RESERVE(*after, self->after.count + 2));
    for (size_t i = 0; i < self->after.count; i++)
        after->items[after->count++] = self->after.items[i].from->scratch.launched;
    if (!after->count)
        after->items[after->count++] = start;
    if (named && node_type(self) == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        after->items[after->count++] = named->recorded;
    HELD task *own = NULL;
    CU_TRY(
        task_submit(where, self->disabled ? NULL : self->work, ORDER_NONE, after->items, after->count, &own));
    if (named && node_type(self) == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        event_set(named, own);
    FREED node_list sorted = {0};
    if (self->child)
        return launch_graph(self->child, &sorted, where, own, launched);
    *launched = object_retain(own);
    return CUDA_SUCCESS;
}

/* `end` follows all of the nodes. The caller frees `sorted`. */
static CUresult launch_graph(graph *self, node_list *sorted, context *where, task *start, task **end) {
    FREED task_list after = {0};
    FREED task_list launched = {0};
    CU_TRY(graph_sort(self, sorted));
    CU_TRY_ALLOCATE(LIST_RESERVE(launched, sorted->count + 1));
    launched.items[launched.count++] = object_retain(start);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < sorted->count && result == CUDA_SUCCESS; i++) {
        task *made = NULL;
        result = launch_node(sorted->items[i], where, start, &after, &made);
        launched.items[launched.count++] = sorted->items[i]->scratch.launched = made;
    }
    if (result == CUDA_SUCCESS)
        result = task_submit(where, NULL, ORDER_NONE, launched.items, launched.count, end);
    for (size_t i = 0; i < launched.count; i++)
        object_release(launched.items[i]);
    return result;
}

/* The launches of one executable never overlap. */
static CUresult take_turn(CUgraphExec handle, stream *queue, executable **named) {
    CU_TRY(executable_find(handle, named));
    CU_TRY(stream_check_not_capturing(queue));
    return stream_append(queue, NULL, &(*named)->last_launch, 1);
}

CUresult cpu_cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    HELD stream *queue = NULL;
    executable *named;
    CU_TRY(stream_acquire(stream_handle, &queue));
    WORK_LOCKED;
    return take_turn(handle, queue, &named);
}

CUresult cpu_cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
    HELD stream *queue = NULL;
    executable *named;
    CU_TRY(stream_acquire(stream_handle, &queue));
    WORK_LOCKED;
    CU_TRY(take_turn(handle, queue, &named));
    CU_TRY(check_launch(named->copy, named->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    size_t peak, freed_again;
    CU_TRY(measure_memory(named->copy, &peak, &freed_again));
    CU_TRY(region_check_room(peak));
    CU_TRY(backlog_make_room(queue, peak));
    FREED node_list sorted = {0};
    HELD task *end = NULL;
    HELD task *start = object_retain(queue->tail);
    CUresult result = launch_graph(named->copy, &sorted, stream_context(queue), start, &end);
    if (result == CUDA_SUCCESS)
        result = stream_append(queue, NULL, &end, 1);
    if (result == CUDA_SUCCESS)
        result = backlog_add(queue, freed_again);
    if (result != CUDA_SUCCESS) {
        tasks_cancel_after(start);
        return result;
    }
    object_release(named->last_launch);
    named->last_launch = object_retain(end);
    for (size_t i = 0; i < sorted.count; i++)
        CU_TRY(account(sorted.items[i]));
    return CUDA_SUCCESS;
}
