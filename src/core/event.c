#include "core/objects.h"

#include <stdlib.h>

struct cupric_event {
    refcount references;
    CUevent handle;
    CUcontext context;
    cupric_device *device;
    unsigned flags;
};

/* Records it too, unless `stream` is null. */
static cupric_status create_in_current_context(cupric_event *event, const cupric_stream *stream) {
    unsigned flags = (event->flags & CUPRIC_EVENT_TIMING ? 0 : CU_EVENT_DISABLE_TIMING) |
                     (event->flags & CUPRIC_EVENT_BLOCKING_SYNC ? CU_EVENT_BLOCKING_SYNC : 0);
    TRY(call_cuEventCreate(&event->handle, flags));
    return stream ? call_cuEventRecord(event->handle, stream->handle) : CUPRIC_OK;
}

static cupric_status create(CUcontext context, cupric_device *device, unsigned flags,
                            const cupric_stream *stream, cupric_event **event) {
    REQUIRE(event);
    if (flags & ~(unsigned)(CUPRIC_EVENT_TIMING | CUPRIC_EVENT_BLOCKING_SYNC))
        return FAIL(CUPRIC_UNSUPPORTED, "unknown event flags %#x", flags);
    cupric_event *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_event){.references = 1, .context = context, .device = device, .flags = flags};
    context_guard in_context;
    cupric_status status = context_guard_begin(context, &in_context);
    if (status == CUPRIC_OK)
        status = context_guard_end(in_context, create_in_current_context(made, stream));
    if (status == CUPRIC_OK)
        *event = made;
    else
        cupric_event_release(made);
    return status;
}

cupric_status cupric_event_create(cupric_device *device, unsigned flags, cupric_event **event) {
    void *context;
    TRY(cupric_device_context(device, &context));
    return create(context, device, flags, NULL, event);
}

cupric_status cupric_stream_mark(cupric_stream *stream, unsigned flags, cupric_event **event) {
    void *context;
    cupric_device *device;
    TRY(cupric_stream_context(stream, &context, &device));
    return create(context, device, flags, stream, event);
}

cupric_status cupric_stream_record(cupric_stream *stream, cupric_event *event) {
    REQUIRE(stream);
    REQUIRE(event);
    if (stream->device && stream->device != event->device)
        return FAIL(CUPRIC_INVALID_ARGUMENT,
                    "an event of device %d cannot be recorded on a stream of device %d",
                    event->device->ordinal, stream->device->ordinal);
    RETURN_ON_STREAM(stream, call_cuEventRecord(event->handle, stream->handle));
}

cupric_status cupric_stream_wait(cupric_stream *stream, cupric_event *event) {
    REQUIRE(stream);
    REQUIRE(event);
    RETURN_ON_STREAM(stream, call_cuStreamWaitEvent(stream->handle, event->handle, 0));
}

cupric_event *cupric_event_retain(cupric_event *event) {
    refcount_retain(&event->references);
    return event;
}

void cupric_event_release(cupric_event *event) {
    if (!event || !refcount_release(&event->references))
        return;
    if (event->handle)
        RELEASE_IN(event->context, call_cuEventDestroy(event->handle));
    free(event);
}

cupric_status cupric_event_sync(cupric_event *event) {
    REQUIRE(event);
    RETURN_IN(event->context, call_cuEventSynchronize(event->handle));
}

cupric_status cupric_event_is_done(cupric_event *event, bool *is_done) {
    REQUIRE(event);
    REQUIRE(is_done);
    context_guard in_context;
    TRY(context_guard_begin(event->context, &in_context));
    cupric_status status = context_guard_end(in_context, call_cuEventQuery(event->handle));
    if (!driver_gave(status, CUDA_ERROR_NOT_READY))
        TRY(status);
    *is_done = status == CUPRIC_OK;
    return CUPRIC_OK;
}

cupric_status cupric_event_elapsed(cupric_event *start, cupric_event *end, float *milliseconds) {
    REQUIRE(start);
    REQUIRE(end);
    REQUIRE(milliseconds);
    if (!(start->flags & end->flags & CUPRIC_EVENT_TIMING))
        return FAIL(CUPRIC_INVALID_STATE, "only events that were created with timing enabled can be timed");
    context_guard in_context;
    TRY(context_guard_begin(end->context, &in_context));
    cupric_status status =
        context_guard_end(in_context, call_cuEventElapsedTime(milliseconds, start->handle, end->handle));
    if (driver_gave(status, CUDA_ERROR_INVALID_HANDLE))
        return FAIL(CUPRIC_INVALID_STATE,
                    "events must be recorded, in one context, before they can be timed");
    if (driver_gave(status, CUDA_ERROR_NOT_READY))
        return FAIL(CUPRIC_INVALID_STATE, "an event has not completed; wait for it before timing it");
    return status;
}

unsigned cupric_event_flags(const cupric_event *event) {
    return event->flags;
}

cupric_device *cupric_event_device(const cupric_event *event) {
    return event->device;
}

void *cupric_event_context(const cupric_event *event) {
    return event->context;
}

void *cupric_event_handle(const cupric_event *event) {
    return event->handle;
}
