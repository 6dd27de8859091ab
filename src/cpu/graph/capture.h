/* Stream capture. Everything here needs the work lock, except capture_forget. */
#ifndef CUPRIC_CPU_GRAPH_CAPTURE_H
#define CUPRIC_CPU_GRAPH_CAPTURE_H

#include "cpu/work/task.h"

typedef struct capture capture;

/* Where a stream has got to in a capture, or where an event was recorded. Starts as zeros. */
typedef struct {
    capture *into; /* a reference, or null */
    LIST_OF(CUgraphNode) nodes;
    LIST_OF(CUgraphEdgeData) data;
    /* For a stream. */
    chain_link member;
    context *blocks_legacy_of;
} capture_place;

/* For streams. */
CUresult capture_add(capture_place *place, action *work);
CUresult capture_join(capture_place *place, const capture_place *recorded, context *where, task_order order);
void capture_leave(capture_place *place);

/* For events. */
CUresult capture_remember(capture_place *recorded, const capture_place *place);
void capture_forget(capture_place *recorded);

/* Each of these spoils the capture, and gives the error for what was tried. */
CUresult capture_refuse(capture *self, const char *why);
CUresult capture_refuse_outside_work(capture *self);
CUresult capture_refuse_event(capture *self);

/* Each of these fails if some capture forbids the call, and spoils that capture. */
CUresult capture_check_unsafe_call(void);
CUresult capture_check_legacy_use(const context *where);
CUresult capture_check_context_wait(const context *where);

/* The first of those, for a caller that does not hold the work lock. */
CUresult capture_guard_unsafe_call(void);

/* The calling thread's. Needs no lock. */
bool capture_mode_is_relaxed(void);

#endif
