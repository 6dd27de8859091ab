/* Streams. A stream is the newest task that it was given, or while it captures, a place in a graph. */
#ifndef CUPRIC_CPU_STREAM_STREAM_H
#define CUPRIC_CPU_STREAM_STREAM_H

#include "cpu/graph/capture.h"
#include "cpu/work/task.h"

typedef struct {
    object base;
    task_order order;
    int priority;
    /* Under the work lock. */
    task *tail;
    capture_place captured;
} stream;

static inline context *stream_context(const stream *self) {
    return self->base.owner;
}

/* A default stream is the current context's. Fails, too, if the context has faulted. */
CUresult stream_acquire(CUstream handle, stream **named);

/* While this is set, the calling thread's null stream is its own default stream, not the legacy one. */
void stream_use_per_thread(bool per_thread);

/* Adds work to the stream or its capture. A failure of the work itself becomes the context's fault. */
CUresult stream_submit(stream *self, action *work);

/* The rest need the work lock. */

/* Before a stream enters a capture, which it leaves when it is destroyed. */
CUresult stream_check_alive(const stream *self);

/* Adds to a stream that is not capturing. `work` and any of `after` may be null. */
CUresult stream_append(stream *self, action *work, task *const *after, size_t count);

/* Adds work that no capture may take, and perhaps waits for it. */
CUresult stream_run(stream *self, action *work, bool waits);

/* Fails, and spoils the captures concerned, unless the stream can take work that runs now. */
CUresult stream_check_not_capturing(stream *self);

#endif
