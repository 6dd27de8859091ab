/* Reaching the driver: starting it, refusing a forked child, and working in a context. */
#ifndef CUPRIC_CORE_DRIVER_H
#define CUPRIC_CORE_DRIVER_H

#include "loader/context.h"

#include <stdatomic.h>

/* Set once the driver has started, and cleared for good in a forked child. */
extern atomic_bool driver_is_ready;

cupric_status driver_start(void);

/* Every function that calls the driver begins with this. */
static inline cupric_status driver_use(void) {
    return atomic_load_explicit(&driver_is_ready, memory_order_acquire) ? CUPRIC_OK : driver_start();
}

static inline bool driver_said(cupric_status status, CUresult result) {
    return status == CUPRIC_DRIVER_ERROR && cupric_error_code() == (int)result;
}

/* A stay in a context that leaves the thread's own as it was. Asking is much cheaper than pushing. */
typedef struct {
    bool has_pushed;
} visit;

static inline cupric_status visit_begin(CUcontext context, visit *made) {
    CUcontext current;
    TRY(driver_use());
    TRY(call_cuCtxGetCurrent(&current));
    made->has_pushed = current != context;
    return made->has_pushed ? call_cuCtxPushCurrent(context) : CUPRIC_OK;
}

/* Passes on the status of the work that was done there. */
static inline cupric_status visit_end(visit made, cupric_status status) {
    CUcontext popped;
    if (made.has_pushed)
        call_cuCtxPopCurrent(&popped);
    return status;
}

/* Evaluates a call in a context, and returns its status from the enclosing function. */
#define RETURN_IN(context, call)            \
    do {                                    \
        visit visit_;                       \
        TRY(visit_begin(context, &visit_)); \
        return visit_end(visit_, call);     \
    } while (0)

/* Evaluates a call under a capture_guard, and returns its status from the enclosing function. */
#define RETURN_OUTSIDE_CAPTURE(call)            \
    do {                                        \
        capture_guard guard_;                   \
        capture_guard_begin(&guard_);           \
        return capture_guard_end(guard_, call); \
    } while (0)

/* Runs a release's driver calls in a context, unless this is a forked child. The error record survives. */
#define RELEASE_IN(context, ...)                                     \
    do {                                                             \
        saved_error saved_ = error_save();                           \
        visit visit_;                                                \
        if (visit_begin(context, &visit_) == CUPRIC_OK) {            \
            capture_guard guard_;                                    \
            capture_guard_begin(&guard_);                            \
            __VA_ARGS__;                                             \
            visit_end(visit_, capture_guard_end(guard_, CUPRIC_OK)); \
        }                                                            \
        error_restore(saved_);                                       \
    } while (0)

/* Likewise, for calls that need no context. */
#define RELEASE(...)                              \
    do {                                          \
        saved_error saved_ = error_save();        \
        if (driver_is_ready) {                    \
            capture_guard guard_;                 \
            capture_guard_begin(&guard_);         \
            __VA_ARGS__;                          \
            capture_guard_end(guard_, CUPRIC_OK); \
        }                                         \
        error_restore(saved_);                    \
    } while (0)

#endif
