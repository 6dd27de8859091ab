/* The engine's own work in somebody's context. */
#ifndef CUPRIC_FILE_RELAXED_H
#define CUPRIC_FILE_RELAXED_H

#include "loader/context.h"

/* Makes the context current, and begins the guard. */
static inline cupric_status relaxed_enter(CUcontext context, capture_guard *guard) {
    TRY(call_cuCtxPushCurrent(context));
    cupric_status status = capture_guard_begin(guard);
    return status == CUPRIC_OK ? status : context_pop_after(status);
}

/* Passes on the status of the work. */
static inline cupric_status relaxed_leave(capture_guard guard, cupric_status status) {
    return context_pop_after(capture_guard_end(guard, status));
}

#endif
