/* Events. An event is the task that it last recorded, or a place in a capture. */
#ifndef CUPRIC_CPU_STREAM_EVENT_H
#define CUPRIC_CPU_STREAM_EVENT_H

#include "cpu/graph/capture.h"
#include "cpu/work/task.h"

typedef struct {
    object base;
    unsigned flags;
    /* Under the work lock. At most one is set. */
    task *recorded;
    capture_place captured;
} event;

/* Fails, too, if the event's context has faulted. */
CUresult event_acquire(CUevent handle, event **named);

/* Needs the work lock. */
void event_set(event *self, task *recorded);

#endif
