#include "cpu/graph/capture.h"

#include "cpu/api/entry.h"
#include "cpu/graph/graph.h"
#include "cpu/stream/stream.h"

#include <stdlib.h>

struct capture {
    object base;
    graph *target; /* null once the capture has ended */
    bool made_target, spoilt;
    CUstreamCaptureMode mode;
    const void *thread;
    const context *where;
    capture_place *origin;
    chain members; /* the streams' places */
    chain_link in_progress;
};

static const object_type capture_type = {.name = "capture", .size = sizeof(capture)};

static chain captures;
static _Thread_local CUstreamCaptureMode thread_mode; /* its address also names the thread */

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared. */
#define FOR_EACH_CAPTURE(each)                                                   \
    for (capture *each = CHAIN_ITEM(captures.first, capture, in_progress); each; \
         each = CHAIN_ITEM(each->in_progress.next, capture, in_progress))
#define FOR_EACH_MEMBER(each, self)                                                            \
    for (capture_place *each = CHAIN_ITEM((self)->members.first, capture_place, member); each; \
         each = CHAIN_ITEM(each->member.next, capture_place, member))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Refusals */

static CUresult check_sound(const capture *self) {
    if (self->spoilt)
        return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoilt the capture; end it");
    return CUDA_SUCCESS;
}

static CUresult spoil(capture *self, CUresult code, const char *why) {
    self->spoilt = true;
    return CU_FAIL(code, "%s", why);
}

CUresult capture_refuse(capture *self, const char *why) {
    return spoil(self, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, why);
}

CUresult capture_refuse_outside_work(capture *self) {
    return spoil(self, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                 "a capture cannot wait for work that is outside it");
}

CUresult capture_refuse_event(capture *self) {
    if (!self->target)
        return CU_INVALID("the event was last recorded in a capture that has ended");
    return spoil(self, CUDA_ERROR_CAPTURED_EVENT,
                 "the event was recorded in a capture, so it stands for no work");
}

CUresult capture_check_unsafe_call(void) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each) {
        CUstreamCaptureMode loosest = each->thread == &thread_mode ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
                                                                   : CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (each->mode <= loosest && thread_mode <= loosest)
            result = capture_refuse(each, "a stream is capturing, in a mode that forbids this call");
    }
    return result;
}

CUresult capture_guard_unsafe_call(void) {
    WORK_LOCKED;
    return capture_check_unsafe_call();
}

CUresult capture_check_context_wait(const context *where) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each)
        if (each->where == where)
            result = capture_refuse(each, "one of the context's streams is capturing");
    return result;
}

static bool blocks_legacy(const capture *self, const context *where) {
    FOR_EACH_MEMBER (place, self)
        if (place->blocks_legacy_of == where)
            return true;
    return false;
}

static CUresult check_legacy(const context *where, bool spoils) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE (each)
        if (blocks_legacy(each, where)) {
            each->spoilt |= spoils;
            result = CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                             "the legacy stream would wait for a blocking stream that is capturing");
        }
    return result;
}

CUresult capture_check_legacy_use(const context *where) {
    return check_legacy(where, true);
}

/* Places */

/* `data` may be null. */
static CUresult add_nodes(capture_place *place, const CUgraphNode *nodes, const CUgraphEdgeData *data,
                          size_t count) {
    CU_TRY_ALLOCATE(LIST_RESERVE(place->nodes, count));
    CU_TRY_ALLOCATE(LIST_RESERVE(place->data, count));
    for (size_t i = 0; i < count; i++) {
        size_t index = 0;
        while (index < place->nodes.count && place->nodes.items[index] != nodes[i])
            index++;
        place->nodes.items[index] = nodes[i];
        place->data.items[index] = data ? data[i] : (CUgraphEdgeData){0};
        place->nodes.count = place->data.count = max_size(place->nodes.count, index + 1);
    }
    return CUDA_SUCCESS;
}

static CUresult check_nodes(const graph *home, const CUgraphNode *nodes, size_t count) {
    if (count)
        CU_REQUIRE(nodes);
    for (size_t i = 0; i < count; i++)
        CU_TRY(graph_find_node(home, nodes[i], &(node *){0}));
    return CUDA_SUCCESS;
}

static void enter(capture *self, capture_place *place, context *where, task_order order) {
    place->into = object_retain(self);
    place->blocks_legacy_of = order == ORDER_BLOCKING ? where : NULL;
    chain_append(&self->members, &place->member);
}

void capture_forget(capture_place *recorded) {
    object_release(recorded->into);
    free(recorded->nodes.items);
    free(recorded->data.items);
    *recorded = (capture_place){0};
}

CUresult capture_remember(capture_place *recorded, const capture_place *place) {
    CU_TRY(check_sound(place->into));
    recorded->into = object_retain(place->into);
    return add_nodes(recorded, place->nodes.items, place->data.items, place->nodes.count);
}

CUresult capture_add(capture_place *place, action *work) {
    node *added;
    CU_TRY(check_sound(place->into));
    CU_TRY_ALLOCATE(LIST_RESERVE(place->nodes, 1));
    CU_TRY_ALLOCATE(LIST_RESERVE(place->data, 1));
    CU_TRY(graph_add(place->into->target, work, place->nodes.items, place->data.items, place->nodes.count,
                     &added));
    place->nodes.count = place->data.count = 0;
    return add_nodes(place, &(CUgraphNode){added->base.handle}, NULL, 1);
}

CUresult capture_join(capture_place *place, const capture_place *recorded, context *where, task_order order) {
    capture *self = recorded->into;
    if (!self->target)
        return capture_refuse_event(self);
    CU_TRY(check_sound(self));
    if (order == ORDER_LEGACY)
        return spoil(self, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
    if (place->into && place->into != self) {
        self->spoilt = true;
        return spoil(place->into, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                     "the stream and the event are in different captures");
    }
    if (!place->into)
        enter(self, place, where, order);
    return add_nodes(place, recorded->nodes.items, recorded->data.items, recorded->nodes.count);
}

/* The caller has a reference. */
static void end(capture *self, bool keeps_graph) {
    for (chain_link *link = self->members.first, *next; link; link = next) {
        next = link->next;
        capture_forget(CHAIN_ITEM(link, capture_place, member));
    }
    self->members = (chain){0};
    chain_remove(&self->in_progress);
    self->target->is_capturing = false;
    if (self->made_target && !keeps_graph)
        object_withdraw(self->target);
    object_release(self->target);
    self->target = NULL;
}

void capture_leave(capture_place *place) {
    if (!place->into)
        return;
    HELD capture *self = object_retain(place->into);
    if (place == self->origin) {
        end(self, false);
        return;
    }
    chain_remove(&place->member);
    capture_forget(place);
}

/* Entry points */

static CUresult check_mode(CUstreamCaptureMode mode) {
    return (unsigned)mode > CU_STREAM_CAPTURE_MODE_RELAXED ? CU_INVALID("%d is not a capture mode", (int)mode)
                                                           : CUDA_SUCCESS;
}

/* A null `target` asks for a new graph. */
static CUresult begin(stream *queue, graph *target, CUstreamCaptureMode mode) {
    CU_TRY(check_mode(mode));
    if (queue->order == ORDER_LEGACY)
        return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot capture");
    if (queue->captured.into || (target && target->is_capturing))
        return CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "the stream or the graph is in a capture already");
    CU_TRY(stream_check_alive(queue));
    HELD capture *self = object_create(&capture_type);
    if (!self)
        return CU_NO_MEMORY();
    self->made_target = !target;
    if (!target)
        CU_TRY(graph_create(NULL, &target));
    target->is_capturing = true;
    self->target = object_retain(target);
    self->mode = mode;
    self->thread = &thread_mode;
    self->where = stream_context(queue);
    self->origin = &queue->captured;
    enter(self, self->origin, stream_context(queue), queue->order);
    chain_append(&captures, &self->in_progress);
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    WORK_LOCKED;
    return begin(queue, NULL, mode);
}

CUresult cpu_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph_handle, const CUgraphNode *after,
                                         const CUgraphEdgeData *data, size_t count,
                                         CUstreamCaptureMode mode) {
    HELD stream *queue = NULL;
    graph *target;
    CU_TRY(stream_acquire(handle, &queue));
    WORK_LOCKED;
    CU_TRY(graph_find(graph_handle, &target));
    if (target->base.owner)
        return CU_UNSUPPORTED("the CPU device cannot capture into a child graph");
    CU_TRY(check_nodes(target, after, count));
    CU_TRY(begin(queue, target, mode));
    CUresult result = add_nodes(&queue->captured, after, data, count);
    if (result != CUDA_SUCCESS)
        capture_leave(&queue->captured);
    return result;
}

static bool holds(const capture_place *place, CUgraphNode wanted) {
    for (size_t i = 0; i < place->nodes.count; i++)
        if (place->nodes.items[i] == wanted)
            return true;
    return false;
}

/* A node that another follows leads to one that none does, so only those need looking at. */
static CUresult check_joined(const capture *self) {
    FOR_EACH_MEMBER (place, self)
        for (size_t i = 0; i < place->nodes.count; i++) {
            node *last;
            if (node_find(place->nodes.items[i], &last) == CUDA_SUCCESS && !last->followers &&
                !holds(self->origin, place->nodes.items[i]))
                return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                               "another stream has captured work that this one has not waited for");
        }
    return CUDA_SUCCESS;
}

static CUresult check_capturing(const stream *queue) {
    return queue->captured.into ? CUDA_SUCCESS
                                : CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
}

CUresult cpu_cuStreamEndCapture(CUstream handle, CUgraph *graph_handle) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (graph_handle)
        *graph_handle = NULL;
    WORK_LOCKED;
    CU_TRY(check_capturing(queue));
    HELD capture *self = object_retain(queue->captured.into);
    if (self->origin != &queue->captured)
        return spoil(self, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
    CUresult result = check_sound(self);
    if (self->mode != CU_STREAM_CAPTURE_MODE_RELAXED && self->thread != &thread_mode)
        result = CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    if (result == CUDA_SUCCESS)
        result = check_joined(self);
    bool gives_graph = result == CUDA_SUCCESS && graph_handle;
    if (gives_graph)
        *graph_handle = self->target->base.handle;
    end(self, gives_graph);
    return result;
}

#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

CUresult cpu_cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                    CUgraph *graph_handle, const CUgraphNode **nodes,
                                    const CUgraphEdgeData **data, size_t *count) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_REQUIRE(status);
    if (data && !nodes)
        return CU_INVALID("the edges' data is asked for without their nodes");
    WORK_LOCKED;
    if (queue->order == ORDER_LEGACY)
        CU_TRY(check_legacy(stream_context(queue), false));
    const capture_place *place = &queue->captured;
    *status = !place->into          ? CU_STREAM_CAPTURE_STATUS_NONE
              : place->into->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    bool active = *status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    GIVE(id, active ? (uintptr_t)place->into->base.handle : 0);
    GIVE(graph_handle, active ? place->into->target->base.handle : NULL);
    GIVE(nodes, active ? place->nodes.items : NULL);
    GIVE(data, active ? place->data.items : NULL);
    GIVE(count, active ? place->nodes.count : 0);
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    return cpu_cuStreamGetCaptureInfo(handle, status, NULL, NULL, NULL, NULL, NULL);
}

CUresult cpu_cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *nodes,
                                               const CUgraphEdgeData *data, size_t count, unsigned flags) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        return CU_INVALID("unknown flags 0x%x", flags);
    WORK_LOCKED;
    capture_place *place = &queue->captured;
    CU_TRY(check_capturing(queue));
    CU_TRY(check_sound(place->into));
    CU_TRY(check_nodes(place->into->target, nodes, count));
    /* The caller's arrays may be the stream's own, from cuStreamGetCaptureInfo. */
    capture_place given = {0};
    CUresult result = add_nodes(&given, nodes, data, count);
    if (result == CUDA_SUCCESS && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        place->nodes.count = place->data.count = 0;
    if (result == CUDA_SUCCESS)
        result = add_nodes(place, given.nodes.items, given.data.items, given.nodes.count);
    capture_forget(&given);
    return result;
}

bool capture_mode_is_relaxed(void) {
    return thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult cpu_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CU_REQUIRE(mode);
    CU_TRY(check_mode(*mode));
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
