#include "base/options.h"
#include "core/objects.h"

#include <stdlib.h>

static cupric_stream legacy = {.handle = CU_STREAM_LEGACY};
static cupric_stream per_thread = {.handle = CU_STREAM_PER_THREAD};

static cupric_status find_current(CUcontext *context, cupric_device **device) {
    TRY(device_find_current(context, device));
    if (*context)
        return CUPRIC_OK;
    return FAIL_WITH_CODE(
        CUPRIC_DRIVER_ERROR, CUDA_ERROR_INVALID_CONTEXT,
        "CUDA_ERROR_INVALID_CONTEXT: no context is current; make a device current on this thread");
}

cupric_status stream_find_context(const cupric_stream *stream, cupric_device *fallback, CUcontext *context) {
    cupric_device *current;
    if ((*context = stream->context))
        return CUPRIC_OK;
    return fallback ? cupric_device_context(fallback, (void **)context) : find_current(context, &current);
}

cupric_status stream_guard_begin(const cupric_stream *stream, context_guard *guard) {
    CUcontext context;
    TRY(stream_find_context(stream, NULL, &context));
    return context_guard_begin(context, guard);
}

static cupric_status create_in_current_context(const cupric_stream_options *options, CUstream *handle) {
    /* The driver would silently clamp a wrong priority. */
    int least = 0, greatest = 0;
    if (options->priority)
        TRY(call_cuCtxGetStreamPriorityRange(&least, &greatest));
    if (options->priority > least || options->priority < greatest)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the stream priority %d is outside the device's range, %d to %d",
                    options->priority, greatest, least);
    return call_cuStreamCreateWithPriority(
        handle, options->flags & CUPRIC_STREAM_BLOCKING ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING,
        options->priority);
}

static cupric_status set_up(cupric_stream *stream, const cupric_stream_options *options) {
    TRY(cupric_device_context(stream->device, (void **)&stream->context));
    RETURN_IN(stream->context, create_in_current_context(options, &stream->handle));
}

cupric_status cupric_stream_create(cupric_device *device, const cupric_stream_options *options,
                                   cupric_stream **stream) {
    REQUIRE(device);
    REQUIRE(stream);
    cupric_stream_options known;
    TRY(READ_OPTIONS(cupric_stream_options, options, &known));
    if (known.flags & ~(unsigned)CUPRIC_STREAM_BLOCKING)
        return FAIL(CUPRIC_UNSUPPORTED, "unknown stream flags %#x", known.flags);
    cupric_stream *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_stream){.references = 1, .device = device, .is_owned = true};
    cupric_status status = set_up(made, &known);
    if (status == CUPRIC_OK)
        *stream = made;
    else
        free(made);
    return status;
}

static cupric_status find_owner(CUstream handle, CUcontext *context, cupric_device **device) {
    TRY(driver_use());
    TRY(call_cuStreamGetCtx(handle, context));
    RETURN_IN(*context, device_find_current(context, device));
}

cupric_status cupric_stream_wrap(void *handle, cupric_stream **stream) {
    REQUIRE(stream);
    CUcontext context = NULL;
    cupric_device *device = NULL;
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        /* The driver would dereference any address that it is given. */
        if ((uintptr_t)handle < 4 * KIB)
            return FAIL(CUPRIC_INVALID_ARGUMENT, "%p is not the handle of a stream", handle);
        TRY(find_owner(handle, &context, &device));
    }
    cupric_stream *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_stream){.references = 1, .handle = handle, .device = device, .context = context};
    *stream = made;
    return CUPRIC_OK;
}

cupric_stream *cupric_stream_default(void) {
    return &legacy;
}

cupric_stream *cupric_stream_per_thread(void) {
    return &per_thread;
}

static bool is_static(const cupric_stream *stream) {
    return stream == &legacy || stream == &per_thread;
}

cupric_stream *cupric_stream_retain(cupric_stream *stream) {
    if (!is_static(stream))
        refcount_retain(&stream->references);
    return stream;
}

void cupric_stream_release(cupric_stream *stream) {
    if (!stream || is_static(stream) || !refcount_release(&stream->references))
        return;
    if (stream->is_owned)
        RELEASE_IN(stream->context, call_cuStreamDestroy(stream->handle));
    free(stream);
}

cupric_status cupric_stream_sync(cupric_stream *stream) {
    REQUIRE(stream);
    RETURN_ON_STREAM(stream, call_cuStreamSynchronize(stream->handle));
}

cupric_status cupric_stream_follow(cupric_stream *stream, cupric_stream *other) {
    REQUIRE(stream);
    REQUIRE(other);
    if (stream->handle == other->handle)
        return driver_use();
    cupric_event *event;
    TRY(cupric_stream_mark(other, 0, &event));
    cupric_status status = cupric_stream_wait(stream, event);
    cupric_event_release(event);
    return status;
}

cupric_status cupric_stream_context(cupric_stream *stream, void **context, cupric_device **device) {
    REQUIRE(stream);
    REQUIRE(context);
    REQUIRE(device);
    CUcontext found = stream->context;
    cupric_device *owner = stream->device;
    if (!found)
        TRY(find_current(&found, &owner));
    *context = found;
    *device = owner;
    return CUPRIC_OK;
}

cupric_status cupric_stream_priority(cupric_stream *stream, int *priority) {
    REQUIRE(stream);
    REQUIRE(priority);
    RETURN_ON_STREAM(stream, call_cuStreamGetPriority(stream->handle, priority));
}

cupric_status cupric_stream_flags(cupric_stream *stream, unsigned *flags) {
    REQUIRE(stream);
    REQUIRE(flags);
    unsigned theirs;
    context_guard in_context;
    TRY(stream_guard_begin(stream, &in_context));
    TRY(context_guard_end(in_context, call_cuStreamGetFlags(stream->handle, &theirs)));
    *flags = theirs & CU_STREAM_NON_BLOCKING ? 0 : CUPRIC_STREAM_BLOCKING;
    return CUPRIC_OK;
}

cupric_status cupric_stream_is_capturing(cupric_stream *stream, bool *is_capturing) {
    REQUIRE(stream);
    REQUIRE(is_capturing);
    CUstreamCaptureStatus capture;
    context_guard in_context;
    TRY(stream_guard_begin(stream, &in_context));
    TRY(context_guard_end(in_context, call_cuStreamIsCapturing(stream->handle, &capture)));
    *is_capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return CUPRIC_OK;
}

void *cupric_stream_handle(const cupric_stream *stream) {
    return stream->handle;
}
