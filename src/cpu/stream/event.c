#include "cpu/stream/event.h"

#include "cpu/process/thread_state.h"

static void clear_event(void *self) {
    event *cleared = self;
    object_release(cleared->recorded);
    capture_point_clear(&cleared->captured);
}

const object_type event_type = {"event", sizeof(event), CUDA_ERROR_INVALID_HANDLE, NULL, clear_event};

CUresult event_create(context *ctx, unsigned flags, CUevent *handle) {
    HELD event *created = object_create(&event_type);
    if (!created)
        return CU_NO_MEMORY();
    created->flags = flags;
    CU_TRY(object_publish(created, ctx));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult event_acquire(CUevent handle, event **named) {
    ALLOWED_IN_CALLBACKS;
    CU_TRY(object_acquire(&event_type, handle, named));
    return context_check((*named)->base.owner);
}

void event_set(event *self, task *recorded) {
    task *before = self->recorded;
    self->recorded = recorded ? object_retain(recorded) : NULL;
    object_release(before);
    capture_point_clear(&self->captured);
}

CUresult event_record(event *self, stream *queue) {
    if (queue->captured.into) {
        event_set(self, NULL);
        return capture_record_event(&self->captured, &queue->captured);
    }
    CU_TRY(stream_run(queue, NULL, false));
    event_set(self, queue->tail);
    return CUDA_SUCCESS;
}

CUresult event_make_stream_wait(const event *self, stream *queue) {
    CU_TRY(stream_check_alive(queue));
    if (self->captured.into)
        return capture_join(&queue->captured, &self->captured, stream_context(queue), queue->order);
    if (queue->captured.into)
        return self->recorded ? capture_refuse_outside_work(queue->captured.into) : CUDA_SUCCESS;
    CU_TRY(stream_check_not_capturing(queue));
    return stream_append(queue, NULL, &self->recorded, 1);
}
