/* Making driver calls without changing the caller's current context, or invalidating a stream capture. */
#ifndef CUPRIC_LOADER_CONTEXT_H
#define CUPRIC_LOADER_CONTEXT_H

#include "loader/calls.h"

/* Undoes a successful call_cuCtxPushCurrent. */
static inline void context_pop(void) {
    CUcontext popped;
    call_cuCtxPopCurrent(&popped);
}

/* As context_pop, passing on the status of the work done in the context. */
static inline cupric_status context_pop_after(cupric_status status) {
    context_pop();
    return status;
}

/* While any thread captures a graph, the driver by default refuses the calls that a graph would not replay,
 * and invalidates the capture. Some of our calls have nothing to do with the captured work: allocating or
 * pinning memory, blocking transfers, and releases, which a garbage collector makes at any time. They go
 * between capture_guard_begin and capture_guard_end, which relax the capture mode for this thread. */
typedef struct {
    bool is_relaxed;
    CUstreamCaptureMode before;
} capture_guard;

static inline cupric_status capture_guard_begin(capture_guard *guard) {
    guard->before = CU_STREAM_CAPTURE_MODE_RELAXED;
    cupric_status status = call_cuThreadExchangeStreamCaptureMode(&guard->before);
    guard->is_relaxed = status == CUPRIC_OK;
    return status;
}

/* Passes on the status of the work. It also takes a guard that is zeroed, or that has failed to begin. */
static inline cupric_status capture_guard_end(capture_guard guard, cupric_status status) {
    if (guard.is_relaxed)
        call_cuThreadExchangeStreamCaptureMode(&guard.before);
    return status;
}

#endif
