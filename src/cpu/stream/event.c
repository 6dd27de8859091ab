#include "cpu/stream/event.h"

#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/stream/stream.h"

static void clear_event(void *self) {
    event *cleared = self;
    object_release(cleared->recorded);
    capture_forget(&cleared->captured);
}

static const object_type event_type = {"event", sizeof(event), CUDA_ERROR_INVALID_HANDLE, NULL, clear_event};

CUresult event_acquire(CUevent handle, event **named) {
    ALLOWED_IN_CALLBACKS;
    CU_TRY(object_acquire(&event_type, handle, named));
    return context_check((*named)->base.owner);
}

void event_set(event *self, task *recorded) {
    task *before = self->recorded;
    self->recorded = recorded ? object_retain(recorded) : NULL;
    object_release(before);
    capture_forget(&self->captured);
}

CUresult cpu_cuEventCreate(CUevent *handle, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
        return CU_INVALID("unknown event flags 0x%x", flags);
    if (flags & CU_EVENT_INTERPROCESS)
        return flags & CU_EVENT_DISABLE_TIMING
                   ? CU_UNSUPPORTED("the CPU device has no events between processes")
                   : CU_INVALID("CU_EVENT_INTERPROCESS needs CU_EVENT_DISABLE_TIMING");
    HELD event *created = object_create(&event_type);
    if (!created)
        return CU_NO_MEMORY();
    created->flags = flags;
    CU_TRY(object_publish(created, current));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuEventDestroy(CUevent handle) {
    return object_destroy(&event_type, handle);
}

/* With the external flag, a record or a wait becomes a node of its own. */
static CUresult capture_node(stream *queue, const CUgraphNodeParams *described) {
    if (!queue->captured.into)
        return CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "the external flag needs a stream that is capturing");
    HELD action *marker = NULL;
    CU_TRY(marker_action(described, &marker));
    return capture_add(&queue->captured, marker);
}

CUresult cpu_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags) {
    HELD event *named = NULL;
    HELD stream *queue = NULL;
    CU_TRY(event_acquire(handle, &named));
    CU_TRY(stream_acquire(stream_handle, &queue));
    if (flags > CU_EVENT_RECORD_EXTERNAL)
        return CU_INVALID("unknown record flags 0x%x", flags);
    if (named->base.owner != stream_context(queue))
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    WORK_LOCKED;
    if (flags)
        return capture_node(queue,
                            &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {handle}});
    if (queue->captured.into) {
        event_set(named, NULL);
        return capture_remember(&named->captured, &queue->captured);
    }
    CU_TRY(stream_run(queue, NULL, false));
    event_set(named, queue->tail);
    return CUDA_SUCCESS;
}

CUresult cpu_cuEventRecord(CUevent handle, CUstream stream_handle) {
    return cpu_cuEventRecordWithFlags(handle, stream_handle, CU_EVENT_RECORD_DEFAULT);
}

CUresult cpu_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
    HELD stream *queue = NULL;
    HELD event *named = NULL;
    CU_TRY(stream_acquire(stream_handle, &queue));
    if (flags > CU_EVENT_WAIT_EXTERNAL)
        return CU_INVALID("unknown wait flags 0x%x", flags);
    CU_TRY(event_acquire(handle, &named));
    WORK_LOCKED;
    if (flags)
        return capture_node(queue,
                            &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {handle}});
    CU_TRY(stream_check_alive(queue));
    if (named->captured.into)
        return capture_join(&queue->captured, &named->captured, stream_context(queue), queue->order);
    if (queue->captured.into)
        return named->recorded ? capture_refuse_outside_work(queue->captured.into) : CUDA_SUCCESS;
    CU_TRY(stream_check_not_capturing(queue));
    return stream_append(queue, NULL, &named->recorded, 1);
}

static CUresult check_not_captured(const event *self) {
    return self->captured.into ? capture_refuse_event(self->captured.into) : CUDA_SUCCESS;
}

CUresult cpu_cuEventQuery(CUevent handle) {
    HELD event *named = NULL;
    CU_TRY(event_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(check_not_captured(named));
    CU_TRY(capture_check_unsafe_call());
    return task_poll(named->recorded) ? context_check(named->base.owner) : CUDA_ERROR_NOT_READY;
}

CUresult cpu_cuEventSynchronize(CUevent handle) {
    HELD event *named = NULL;
    CU_TRY(event_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(check_not_captured(named));
    CU_TRY(capture_check_unsafe_call());
    task_wait(named->recorded);
    return context_check(named->base.owner);
}

static CUresult check_timed(const event *self) {
    CU_TRY(check_not_captured(self));
    if (self->flags & CU_EVENT_DISABLE_TIMING)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event was created with timing disabled");
    return self->recorded ? CUDA_SUCCESS
                          : CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event has not been recorded");
}

CUresult cpu_cuEventElapsedTime(float *milliseconds, CUevent start_handle, CUevent end_handle) {
    HELD event *start = NULL;
    HELD event *end = NULL;
    CU_TRY(event_acquire(start_handle, &start));
    CU_TRY(event_acquire(end_handle, &end));
    CU_REQUIRE(milliseconds);
    WORK_LOCKED;
    CU_TRY(check_timed(start));
    CU_TRY(check_timed(end));
    bool started = task_poll(start->recorded);
    if (!task_poll(end->recorded) || !started)
        return CUDA_ERROR_NOT_READY;
    *milliseconds =
        (float)((double)(task_nanoseconds(end->recorded) - task_nanoseconds(start->recorded)) / 1e6);
    return CUDA_SUCCESS;
}
