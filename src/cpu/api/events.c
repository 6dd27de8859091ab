/* Creating, recording, awaiting and timing events. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/stream/event.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"

CUresult cpu_cuEventCreate(CUevent *handle, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
        return CU_INVALID("unknown event flags 0x%x", flags);
    if (flags & CU_EVENT_INTERPROCESS && !(flags & CU_EVENT_DISABLE_TIMING))
        return CU_INVALID("CU_EVENT_INTERPROCESS needs CU_EVENT_DISABLE_TIMING");
    if (flags & CU_EVENT_INTERPROCESS)
        return CU_UNSUPPORTED("the CPU device has no events between processes");
    return event_create(current, flags, handle);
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
    return event_record(named, queue);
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
    return event_make_stream_wait(named, queue);
}

static CUresult check_not_captured(const event *self) {
    return self->captured.into ? capture_refuse_event(self->captured.into) : CUDA_SUCCESS;
}

CUresult cpu_cuEventQuery(CUevent handle) {
    HELD event *named = NULL;
    CU_TRY(event_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(check_not_captured(named));
    CU_TRY(capture_check_unsafe_call_locked());
    return task_poll(named->recorded) ? context_check(named->base.owner) : CUDA_ERROR_NOT_READY;
}

CUresult cpu_cuEventSynchronize(CUevent handle) {
    HELD event *named = NULL;
    CU_TRY(event_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(check_not_captured(named));
    CU_TRY(capture_check_unsafe_call_locked());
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
        (float)((double)(task_finish_time(end->recorded) - task_finish_time(start->recorded)) / 1e6);
    return CUDA_SUCCESS;
}
