#include "cpu/graph/capture.h"

#include "cpu/process/thread_state.h"

#include <stdlib.h>

struct capture {
    object base;
    graph *target; /* null once the capture has ended */
    bool made_target, invalidated;
    CUstreamCaptureMode mode;
    const thread_state *thread; /* that began it */
    const context *ctx;
    capture_point *origin; /* of the stream that began it */
    chain members;         /* the points of the streams that are in it */
    chain_link in_progress;
};

static const object_type capture_type = {.name = "capture", .size = sizeof(capture)};

static chain captures; /* those in progress */

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared. */
#define FOR_EACH_CAPTURE(each)                                                   \
    for (capture *each = CHAIN_ITEM(captures.first, capture, in_progress); each; \
         each = CHAIN_ITEM(each->in_progress.next, capture, in_progress))
#define FOR_EACH_MEMBER(each, self)                                                            \
    for (capture_point *each = CHAIN_ITEM((self)->members.first, capture_point, member); each; \
         each = CHAIN_ITEM(each->member.next, capture_point, member))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Refusals */

static CUresult check_valid(const capture *self) {
    if (self->invalidated)
        return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoilt the capture; end it");
    return CUDA_SUCCESS;
}

static CUresult invalidate(capture *self, CUresult code, const char *why) {
    self->invalidated = true;
    return CU_FAIL(code, "%s", why);
}

CUresult capture_refuse(capture *self, const char *why) {
    return invalidate(self, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, why);
}

CUresult capture_refuse_outside_work(capture *self) {
    return invalidate(self, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                      "a capture cannot wait for work that is outside it");
}

CUresult capture_refuse_event(capture *self) {
    if (!self->target)
        return CU_INVALID("the event was last recorded in a capture that has ended");
    return invalidate(self, CUDA_ERROR_CAPTURED_EVENT,
                      "the event was recorded in a capture, so it stands for no work");
}

CUresult capture_check_unsafe_call_locked(void) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each) {
        CUstreamCaptureMode loosest = each->thread == &this_thread ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
                                                                   : CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (each->mode <= loosest && this_thread.capture_mode <= loosest)
            result = capture_refuse(each, "a stream is capturing, in a mode that forbids this call");
    }
    return result;
}

CUresult capture_check_unsafe_call(void) {
    WORK_LOCKED;
    return capture_check_unsafe_call_locked();
}

CUresult capture_check_context_wait(const context *ctx) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each)
        if (each->ctx == ctx)
            result = capture_refuse(each, "one of the context's streams is capturing");
    return result;
}

static bool blocks_legacy(const capture *self, const context *ctx) {
    FOR_EACH_MEMBER (point, self)
        if (point->blocks_legacy_of == ctx)
            return true;
    return false;
}

static CUresult check_legacy(const context *ctx, bool invalidates) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each)
        if (blocks_legacy(each, ctx)) {
            each->invalidated |= invalidates;
            result = CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                             "the legacy stream would wait for a blocking stream that is capturing");
        }
    return result;
}

CUresult capture_check_legacy_use(const context *ctx) {
    return check_legacy(ctx, true);
}

CUresult capture_check_legacy_query(const context *ctx) {
    return check_legacy(ctx, false);
}

/* Points */

/* `data` may be null. */
static CUresult add_nodes(capture_point *point, const CUgraphNode *nodes, const CUgraphEdgeData *data,
                          size_t count) {
    CU_TRY_ALLOCATE(LIST_RESERVE(point->nodes, count));
    CU_TRY_ALLOCATE(LIST_RESERVE(point->data, count));
    for (size_t i = 0; i < count; i++) {
        size_t index = 0;
        while (index < point->nodes.count && point->nodes.items[index] != nodes[i])
            index++;
        point->nodes.items[index] = nodes[i];
        point->data.items[index] = data ? data[i] : (CUgraphEdgeData){0};
        point->nodes.count = point->data.count = max_size(point->nodes.count, index + 1);
    }
    return CUDA_SUCCESS;
}

static void enter(capture *self, capture_point *point, context *ctx, task_order order) {
    point->into = object_retain(self);
    point->blocks_legacy_of = order == ORDER_BLOCKING ? ctx : NULL;
    chain_append(&self->members, &point->member);
}

void capture_point_clear(capture_point *point) {
    object_release(point->into);
    free(point->nodes.items);
    free(point->data.items);
    *point = (capture_point){0};
}

CUresult capture_record_event(capture_point *recorded, const capture_point *point) {
    CU_TRY(check_valid(point->into));
    recorded->into = object_retain(point->into);
    return add_nodes(recorded, point->nodes.items, point->data.items, point->nodes.count);
}

CUresult capture_add(capture_point *point, action *work) {
    node *added;
    CU_TRY(check_valid(point->into));
    CU_TRY_ALLOCATE(LIST_RESERVE(point->nodes, 1));
    CU_TRY_ALLOCATE(LIST_RESERVE(point->data, 1));
    CU_TRY(graph_add(point->into->target, work, point->nodes.items, point->data.items, point->nodes.count,
                     &added));
    point->nodes.count = point->data.count = 0;
    return add_nodes(point, &(CUgraphNode){added->base.handle}, NULL, 1);
}

CUresult capture_join(capture_point *point, const capture_point *recorded, context *ctx, task_order order) {
    capture *self = recorded->into;
    if (!self->target)
        return capture_refuse_event(self);
    CU_TRY(check_valid(self));
    if (order == ORDER_LEGACY)
        return invalidate(self, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                          "the legacy stream cannot join a capture");
    if (point->into && point->into != self) {
        self->invalidated = true;
        return invalidate(point->into, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                          "the stream and the event are in different captures");
    }
    if (!point->into)
        enter(self, point, ctx, order);
    return add_nodes(point, recorded->nodes.items, recorded->data.items, recorded->nodes.count);
}

CUresult capture_update_dependencies(capture_point *point, const CUgraphNode *nodes,
                                     const CUgraphEdgeData *data, size_t count, bool replaces) {
    CU_TRY(check_valid(point->into));
    CU_TRY(graph_check_nodes(point->into->target, nodes, count));
    /* The caller's arrays may be the stream's own, from cuStreamGetCaptureInfo, so they are copied first. */
    capture_point given = {0};
    CUresult result = add_nodes(&given, nodes, data, count);
    if (result == CUDA_SUCCESS && replaces)
        point->nodes.count = point->data.count = 0;
    if (result == CUDA_SUCCESS)
        result = add_nodes(point, given.nodes.items, given.data.items, given.nodes.count);
    capture_point_clear(&given);
    return result;
}

/* Beginning and ending */

CUresult capture_begin(capture_point *point, context *ctx, task_order order, graph *target,
                       CUstreamCaptureMode mode) {
    HELD capture *self = object_create(&capture_type);
    if (!self)
        return CU_NO_MEMORY();
    self->made_target = !target;
    if (!target)
        CU_TRY(graph_create(NULL, &target));
    target->is_capturing = true;
    self->target = object_retain(target);
    self->mode = mode;
    self->thread = &this_thread;
    self->ctx = ctx;
    self->origin = point;
    enter(self, point, ctx, order);
    chain_append(&captures, &self->in_progress);
    return CUDA_SUCCESS;
}

/* The caller has a reference. */
static void end(capture *self, bool keeps_graph) {
    for (chain_link *link = self->members.first, *next; link; link = next) {
        next = link->next;
        capture_point_clear(CHAIN_ITEM(link, capture_point, member));
    }
    self->members = (chain){0};
    chain_remove(&self->in_progress);
    self->target->is_capturing = false;
    if (self->made_target && !keeps_graph)
        object_withdraw(self->target);
    object_release(self->target);
    self->target = NULL;
}

void capture_leave(capture_point *point) {
    if (!point->into)
        return;
    HELD capture *self = object_retain(point->into);
    if (point == self->origin) {
        end(self, false);
        return;
    }
    chain_remove(&point->member);
    capture_point_clear(point);
}

static bool holds(const capture_point *point, CUgraphNode wanted) {
    for (size_t i = 0; i < point->nodes.count; i++)
        if (point->nodes.items[i] == wanted)
            return true;
    return false;
}

/* Every other stream's work must lead to the origin's. A node that has a dependent leads to some leaf, so
 * only the leaves need checking. */
static CUresult check_joined(const capture *self) {
    FOR_EACH_MEMBER (point, self)
        for (size_t i = 0; i < point->nodes.count; i++) {
            node *last;
            if (node_find(point->nodes.items[i], &last) == CUDA_SUCCESS && !last->dependents &&
                !holds(self->origin, point->nodes.items[i]))
                return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                               "another stream has captured work that this one has not waited for");
        }
    return CUDA_SUCCESS;
}

CUresult capture_end(capture_point *point, CUgraph *graph_handle) {
    HELD capture *self = object_retain(point->into);
    if (self->origin != point)
        return invalidate(self, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
    CUresult result = check_valid(self);
    if (self->mode != CU_STREAM_CAPTURE_MODE_RELAXED && self->thread != &this_thread)
        result = CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    if (result == CUDA_SUCCESS)
        result = check_joined(self);
    bool gives_graph = result == CUDA_SUCCESS && graph_handle;
    if (gives_graph)
        *graph_handle = self->target->base.handle;
    end(self, gives_graph);
    return result;
}

CUstreamCaptureStatus capture_status(const capture *self) {
    if (!self)
        return CU_STREAM_CAPTURE_STATUS_NONE;
    return self->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

uint64_t capture_id(const capture *self) {
    return (uintptr_t)self->base.handle;
}

CUgraph capture_graph(const capture *self) {
    return self->target->base.handle;
}
