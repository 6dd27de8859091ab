#include "core/objects.h"
#include "core/options.h"
#include "loader/context.h"

#include <stdlib.h>

static cupric_stream default_stream = {.handle = CU_STREAM_LEGACY};

static cupric_status create_in_current_context(const cupric_stream_options *options, CUstream *handle) {
    /* The driver would clamp a wrong priority without a word. */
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
    TRY(device_push_context(stream->device, &stream->context));
    return context_pop_after(create_in_current_context(options, &stream->handle));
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
    *made = (cupric_stream){.references = 1, .device = device};
    cupric_status status = set_up(made, &known);
    if (status == CUPRIC_OK)
        *stream = made;
    else
        free(made);
    return status;
}

cupric_stream *cupric_stream_default(void) {
    return &default_stream;
}

cupric_stream *cupric_stream_retain(cupric_stream *stream) {
    refcount_retain(&stream->references);
    return stream;
}

void cupric_stream_release(cupric_stream *stream) {
    if (!stream || stream == &default_stream || !refcount_release(&stream->references))
        return;
    CLEAN_UP_IN(stream->context, call_cuStreamDestroy(stream->handle));
    free(stream);
}

cupric_status cupric_stream_sync(cupric_stream *stream) {
    REQUIRE(stream);
    return call_cuStreamSynchronize(stream->handle);
}

void *cupric_stream_handle(const cupric_stream *stream) {
    return stream->handle;
}
