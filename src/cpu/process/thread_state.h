/* The modes of the calling thread, which change what a call may do. */
#ifndef CUPRIC_CPU_PROCESS_THREAD_STATE_H
#define CUPRIC_CPU_PROCESS_THREAD_STATE_H

#include "cpu/result.h"

typedef struct {
    bool in_callback;                 /* it is running a host function or a stream callback */
    bool null_stream_is_per_thread;   /* it is inside the per-thread form of an entry point */
    CUstreamCaptureMode capture_mode; /* from cuThreadExchangeStreamCaptureMode */
} thread_state;

/* Its address also identifies the thread. */
extern _Thread_local thread_state this_thread;

/* Lifts the ban on calls from a host function until the end of the scope. NVIDIA's driver lets a host
 * function use a stream or an event by its handle. */
#define ALLOWED_IN_CALLBACKS                                                                   \
    __attribute__((cleanup(thread_restore_callback_ban), unused)) const bool was_in_callback = \
        thread_lift_callback_ban()

static inline bool thread_lift_callback_ban(void) {
    bool was_in_callback = this_thread.in_callback;
    this_thread.in_callback = false;
    return was_in_callback;
}

static inline void thread_restore_callback_ban(const bool *was_in_callback) {
    this_thread.in_callback = *was_in_callback;
}

#endif
