/* Streams: queues of work that runs in order. Threads may share one. */
#ifndef CUPRIC_STREAM_H
#define CUPRIC_STREAM_H

#include <cupric/device.h>

typedef struct cupric_stream cupric_stream;

enum { CUPRIC_STREAM_BLOCKING = 1 /* takes turns with the default stream */ };

typedef struct {
    size_t struct_size;
    int priority; /* lower runs first; must be in the device's range */
    unsigned flags;
} cupric_stream_options;

/* `options` may be null. The stream belongs to the current context if that is on `device`, and otherwise to
 * the device's primary context. */
CUPRIC_API cupric_status cupric_stream_create(cupric_device *device, const cupric_stream_options *options,
                                              cupric_stream **stream);

/* Borrows a CUstream or a cudaStream_t, which must outlive the result. Null is a default stream. */
CUPRIC_API cupric_status cupric_stream_wrap(void *handle, cupric_stream **stream);

/* The legacy and the per-thread default stream of whichever context is current when they are used. Never
 * null, and never freed. */
CUPRIC_API cupric_stream *cupric_stream_default(void);
CUPRIC_API cupric_stream *cupric_stream_per_thread(void);

CUPRIC_API cupric_stream *cupric_stream_retain(cupric_stream *stream);
/* Work that is already queued still runs. */
CUPRIC_API void cupric_stream_release(cupric_stream *stream);

/* Blocks until the queued work has finished, and reports a kernel's fault. */
CUPRIC_API cupric_status cupric_stream_sync(cupric_stream *stream);

/* Makes later work on `stream` wait for what is now queued on `other`. Does not block. */
CUPRIC_API cupric_status cupric_stream_follow(cupric_stream *stream, cupric_stream *other);

/* Lends the CUcontext, and its device. For a default stream they are the current ones. */
CUPRIC_API cupric_status cupric_stream_context(cupric_stream *stream, void **context, cupric_device **device);

CUPRIC_API cupric_status cupric_stream_priority(cupric_stream *stream, int *priority);
CUPRIC_API cupric_status cupric_stream_flags(cupric_stream *stream, unsigned *flags);

/* Whether work on the stream goes into a graph instead of running. */
CUPRIC_API cupric_status cupric_stream_is_capturing(cupric_stream *stream, bool *is_capturing);

/* The CUstream. */
CUPRIC_API void *cupric_stream_handle(const cupric_stream *stream);

#endif
