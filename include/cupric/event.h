/* Events: points in a stream's work, to wait for and to time. Threads may share one. */
#ifndef CUPRIC_EVENT_H
#define CUPRIC_EVENT_H

#include <cupric/stream.h>

typedef struct cupric_event cupric_event;

enum {
    CUPRIC_EVENT_TIMING = 1,
    CUPRIC_EVENT_BLOCKING_SYNC = 2 /* a thread that waits for it sleeps instead of spinning */
};

/* An event that was never recorded counts as done. */
CUPRIC_API cupric_status cupric_event_create(cupric_device *device, unsigned flags, cupric_event **event);

/* A new event, recorded after the work that is now queued. */
CUPRIC_API cupric_status cupric_stream_mark(cupric_stream *stream, unsigned flags, cupric_event **event);

/* Moves the event there. */
CUPRIC_API cupric_status cupric_stream_record(cupric_stream *stream, cupric_event *event);

/* Makes later work wait for the point that the event now marks. Does not block. */
CUPRIC_API cupric_status cupric_stream_wait(cupric_stream *stream, cupric_event *event);

CUPRIC_API cupric_event *cupric_event_retain(cupric_event *event);
CUPRIC_API void cupric_event_release(cupric_event *event);

/* Blocks until the work before the event has finished. */
CUPRIC_API cupric_status cupric_event_sync(cupric_event *event);
CUPRIC_API cupric_status cupric_event_is_done(cupric_event *event, bool *is_done);

/* CUPRIC_INVALID_STATE unless both have CUPRIC_EVENT_TIMING, were recorded, and are done. */
CUPRIC_API cupric_status cupric_event_elapsed(cupric_event *start, cupric_event *end, float *milliseconds);

CUPRIC_API unsigned cupric_event_flags(const cupric_event *event);
CUPRIC_API cupric_device *cupric_event_device(const cupric_event *event);
/* The CUcontext, and the CUevent. */
CUPRIC_API void *cupric_event_context(const cupric_event *event);
CUPRIC_API void *cupric_event_handle(const cupric_event *event);

#endif
