/* Streams. A stream is just the newest task that it was given, or while it captures, a point in a capture. */
#ifndef CUPRIC_CPU_STREAM_STREAM_H
#define CUPRIC_CPU_STREAM_STREAM_H

#include "cpu/graph/capture.h"

typedef struct {
    object base;
    task_order order;
    int priority;
    /* Under the work lock. */
    task *tail;
    capture_point captured;
} stream;

static inline context *stream_context(const stream *self) {
    return self->base.owner;
}

extern const object_type stream_type;

/* Gives a reference even after a failure. */
CUresult stream_create(context *ctx, task_order order, int priority, stream **made);

/* A default stream is the current context's. Fails, too, if the context has faulted. */
CUresult stream_acquire(CUstream handle, stream **named);

/* Adds work to the stream or its capture. A failure of the work itself becomes the context's fault. */
CUresult stream_submit(stream *self, action *work);

/* The rest need the work lock. */

/* Call it before the stream enters a capture. A stream leaves its capture when it is destroyed, so one that
 * is destroyed already would never leave. */
CUresult stream_check_alive(const stream *self);

/* Adds to a stream that is not capturing. `work` and any of `after` may be null. */
CUresult stream_append(stream *self, action *work, task *const *after, size_t count);

/* Adds work that cannot be captured, and with `waits`, waits for it. */
CUresult stream_run(stream *self, action *work, bool waits);

/* Fails, and invalidates the captures concerned, unless the stream can take work that runs now. */
CUresult stream_check_not_capturing(stream *self);

#endif
