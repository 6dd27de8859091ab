/* Working in a context without disturbing the caller's. */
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

/* Runs clean-up statements with `context` current. The thread's error record survives them. */
#define CLEAN_UP_IN(context, ...)                          \
    do {                                                   \
        saved_error saved_ = error_save();                 \
        if (call_cuCtxPushCurrent(context) == CUPRIC_OK) { \
            __VA_ARGS__;                                   \
            context_pop();                                 \
        }                                                  \
        error_restore(saved_);                             \
    } while (0)

#endif
