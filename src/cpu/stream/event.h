/* Events. An event is just the task that it last recorded, or a point in a capture. */
#ifndef CUPRIC_CPU_STREAM_EVENT_H
#define CUPRIC_CPU_STREAM_EVENT_H

#include "cpu/stream/stream.h"

typedef struct {
    object base;
    unsigned flags;
    /* Under the work lock. At most one is set. */
    task *recorded;
    capture_point captured;
} event;

extern const object_type event_type;

/* The caller has checked the flags. */
CUresult event_create(context *ctx, unsigned flags, CUevent *handle);

/* Fails, too, if the event's context has faulted. */
CUresult event_acquire(CUevent handle, event **named);

/* The rest need the work lock. */

/* `recorded` may be null. */
void event_set(event *self, task *recorded);

CUresult event_record(event *self, stream *queue);

/* Makes the stream's later work wait for what the event has recorded. */
CUresult event_make_stream_wait(const event *self, stream *queue);

#endif
