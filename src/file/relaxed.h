/* Making the engine's own driver calls in one of the program's contexts, in the relaxed capture mode, so that
 * they do not spoil a graph that some thread is capturing. */
#ifndef CUPRIC_FILE_RELAXED_H
#define CUPRIC_FILE_RELAXED_H

#include "loader/context.h"

/* Makes the context current, and relaxes the thread's capture mode. */
static inline cupric_status relaxed_enter(CUcontext context, capture_guard *guard) {
    TRY(call_cuCtxPushCurrent(context));
    cupric_status status = capture_guard_begin(guard);
    return status == CUPRIC_OK ? status : context_pop_after(status);
}

/* Undoes a successful relaxed_enter, and returns `status`. */
static inline cupric_status relaxed_leave(capture_guard guard, cupric_status status) {
    return context_pop_after(capture_guard_end(guard, status));
}

#endif
