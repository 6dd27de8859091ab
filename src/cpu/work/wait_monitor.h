/* When a call that waits for queued work gives that work up: at Ctrl-C, and in clean-up at exit. Giving up
 * ends the context, so it is kept for programs that will not go on to use their results. */
#ifndef CUPRIC_CPU_WORK_WAIT_MONITOR_H
#define CUPRIC_CPU_WORK_WAIT_MONITOR_H

#include "cpu/process/interrupt.h"

#include <stddef.h>

/* One for each waiting call. The rest starts as zeros. */
typedef struct {
    bool is_for_freeing;
    interrupt_watch interrupts;
    bool has_asked_about_ctrl_c, has_asked_about_exit, is_exiting;
    size_t least_unfinished;
    int64_t stalled_since;
} patience;

/* Why to give up, or null. Call it every few milliseconds, with no lock, and with the number of the device's
 * unfinished tasks. */
const char *patience_poll(patience *self, size_t unfinished);

void patience_end(patience *self);

#endif
