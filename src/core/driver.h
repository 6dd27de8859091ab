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

static inline bool driver_gave(cupric_status status, CUresult result) {
    return status == CUPRIC_DRIVER_ERROR && cupric_error_code() == (int)result;
}

/* Makes a context current for some calls, and then restores the thread's own. It pushes only if another is
 * current, since asking is much cheaper than pushing. */
typedef struct {
    bool has_pushed;
} context_guard;

static inline cupric_status context_guard_begin(CUcontext context, context_guard *guard) {
    CUcontext current;
    TRY(driver_use());
    TRY(call_cuCtxGetCurrent(&current));
    guard->has_pushed = current != context;
    return guard->has_pushed ? call_cuCtxPushCurrent(context) : CUPRIC_OK;
}

/* Passes on the status of the work that was done there. */
static inline cupric_status context_guard_end(context_guard guard, cupric_status status) {
    CUcontext popped;
    if (guard.has_pushed)
        call_cuCtxPopCurrent(&popped);
    return status;
}

/* Evaluates a call in a context, and returns its status from the enclosing function. */
#define RETURN_IN(context, call)                         \
    do {                                                 \
        context_guard in_context_;                       \
        TRY(context_guard_begin(context, &in_context_)); \
        return context_guard_end(in_context_, call);     \
    } while (0)

/* Evaluates a call under a capture_guard, and returns its status from the enclosing function. */
#define RETURN_OUTSIDE_CAPTURE(call)            \
    do {                                        \
        capture_guard guard_;                   \
        capture_guard_begin(&guard_);           \
        return capture_guard_end(guard_, call); \
    } while (0)

/* Runs a release's driver calls in a context, unless this is a forked child. The error record survives. */
#define RELEASE_IN(context, ...)                                                  \
    do {                                                                          \
        saved_error saved_ = error_save();                                        \
        context_guard in_context_;                                                \
        if (context_guard_begin(context, &in_context_) == CUPRIC_OK) {            \
            capture_guard guard_;                                                 \
            capture_guard_begin(&guard_);                                         \
            __VA_ARGS__;                                                          \
            context_guard_end(in_context_, capture_guard_end(guard_, CUPRIC_OK)); \
        }                                                                         \
        error_restore(saved_);                                                    \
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
