/* The engine's own work in somebody's context. */
#ifndef CUPRIC_FILE_RELAXED_H
#define CUPRIC_FILE_RELAXED_H

#include "loader/context.h"

/* While any thread captures a graph, waiting or pinning would spoil the capture unless this thread's mode is
 * relaxed. `*mode` keeps the thread's own until relaxed_leave. */
static inline cupric_status relaxed_enter(CUcontext context, CUstreamCaptureMode *mode) {
    *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(call_cuCtxPushCurrent(context));
    cupric_status status = call_cuThreadExchangeStreamCaptureMode(mode);
    return status == CUPRIC_OK ? status : context_pop_after(status);
}

/* Passes on the status of the work. */
static inline cupric_status relaxed_leave(CUstreamCaptureMode mode, cupric_status status) {
    call_cuThreadExchangeStreamCaptureMode(&mode);
    return context_pop_after(status);
}

#endif
