#include "cpu/stream/graph_launch.h"

#include "cpu/memory/pool.h"
#include "cpu/memory/region.h"
#include "cpu/stream/event.h"
#include "cpu/stream/pending_frees.h"
#include "cpu/work/memory_action.h"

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

/* Checks beforehand for whatever could make a launch fail half way. */
static CUresult check_launch(const graph *self, bool frees_on_launch) {
    for (size_t i = 0; i < self->nodes.count; i++) {
        const node *each = self->nodes.items[i];
        const region *allocated = memory_of(each, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
        const region *freed = memory_of(each, CU_GRAPH_NODE_TYPE_MEM_FREE);
        HELD event *named = NULL;
        CU_TRY(acquire_event(each, &named));
        if (allocated && allocated->is_allocated && !frees_on_launch)
            return CU_INVALID("the memory that the graph's last launch allocated has not been freed");
        if (freed && !freed->is_allocated && !allocates(self, freed))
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
        if (allocated && !allocated->is_allocated)
            added += (int64_t)allocated->size;
        if (freed)
            added -= (int64_t)freed->size;
        most = added > most ? added : most;
    }
    *peak = most;
    *freed_again = most - added;
    return CUDA_SUCCESS;
}

static CUresult update_pool_accounts(const node *self) {
    region *allocated = memory_of(self, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    region *freed = memory_of(self, CU_GRAPH_NODE_TYPE_MEM_FREE);
    if (allocated)
        return allocated->is_allocated ? CUDA_SUCCESS : pool_mark_allocated(allocated);
    return freed ? pool_mark_freed(freed) : CUDA_SUCCESS;
}

static CUresult launch_graph(graph *self, node_list *sorted, context *ctx, task *start, task **end);

/* `after` is scratch space that the caller provides, to spare an allocation for each node. */
static CUresult launch_node(node *self, context *ctx, task *start, task_list *after, task **launched) {
    HELD event *named = NULL;
    CU_TRY(acquire_event(self, &named));
    after->count = 0;
    CU_TRY_ALLOCATE(LIST_RESERVE(*after, self->dependencies.count + 2));
    for (size_t i = 0; i < self->dependencies.count; i++)
        after->items[after->count++] = self->dependencies.items[i].from->scratch.launched;
    if (!after->count)
        after->items[after->count++] = start;
    if (named && node_type(self) == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        after->items[after->count++] = named->recorded;
    HELD task *own = NULL;
    CU_TRY(
        task_submit(ctx, self->disabled ? NULL : self->work, ORDER_NONE, after->items, after->count, &own));
    if (named && node_type(self) == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        event_set(named, own);
    FREED node_list sorted = {0};
    if (self->child)
        return launch_graph(self->child, &sorted, ctx, own, launched);
    *launched = object_retain(own);
    return CUDA_SUCCESS;
}

/* `end` depends on all of the nodes. The caller frees `sorted`. */
static CUresult launch_graph(graph *self, node_list *sorted, context *ctx, task *start, task **end) {
    FREED task_list after = {0};
    FREED task_list launched = {0};
    CU_TRY(graph_sort(self, sorted));
    CU_TRY_ALLOCATE(LIST_RESERVE(launched, sorted->count + 1));
    launched.items[launched.count++] = object_retain(start);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < sorted->count && result == CUDA_SUCCESS; i++) {
        task *made = NULL;
        result = launch_node(sorted->items[i], ctx, start, &after, &made);
        launched.items[launched.count++] = sorted->items[i]->scratch.launched = made;
    }
    if (result == CUDA_SUCCESS)
        result = task_submit(ctx, NULL, ORDER_NONE, launched.items, launched.count, end);
    for (size_t i = 0; i < launched.count; i++)
        object_release(launched.items[i]);
    return result;
}

/* The launches of one executable never overlap. */
static CUresult follow_last_launch(stream *queue, executable *self) {
    CU_TRY(stream_check_not_capturing(queue));
    return stream_append(queue, NULL, &self->last_launch, 1);
}

CUresult stream_upload_graph(stream *queue, executable *uploaded) {
    return follow_last_launch(queue, uploaded);
}

CUresult stream_launch_graph(stream *queue, executable *launched) {
    context *ctx = stream_context(queue);
    CU_TRY(follow_last_launch(queue, launched));
    CU_TRY(check_launch(launched->copy, launched->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    size_t peak, freed_again;
    CU_TRY(measure_memory(launched->copy, &peak, &freed_again));
    CU_TRY(device_check_room(ctx->device, peak));
    CU_TRY(pending_frees_make_room(ctx->device, queue, peak));
    FREED node_list sorted = {0};
    HELD task *end = NULL;
    HELD task *start = object_retain(queue->tail);
    CUresult result = launch_graph(launched->copy, &sorted, ctx, start, &end);
    if (result == CUDA_SUCCESS)
        result = stream_append(queue, NULL, &end, 1);
    if (result == CUDA_SUCCESS)
        result = pending_frees_add_bytes(queue, freed_again);
    if (result != CUDA_SUCCESS) {
        tasks_cancel_after(ctx, start);
        return result;
    }
    object_release(launched->last_launch);
    launched->last_launch = object_retain(end);
    for (size_t i = 0; i < sorted.count; i++)
        CU_TRY(update_pool_accounts(sorted.items[i]));
    return CUDA_SUCCESS;
}
