/* Decides when a call that waits for queued work should stop that work: at Ctrl-C, and in clean-up at exit.
 * Stopping work faults its context, so it is done only for programs that will not go on to use the results.
 */
#ifndef CUPRIC_CPU_WORK_WAIT_MONITOR_H
#define CUPRIC_CPU_WORK_WAIT_MONITOR_H

#include "cpu/process/interrupt.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One for each waiting call. All but the first member start as zeros. */
typedef struct {
    bool is_for_freeing;
    interrupt_watch interrupts;
    bool has_asked_about_ctrl_c, has_asked_about_exit, is_exiting; /* Python is asked each question once */
    size_t least_unfinished; /* the shortest that the queue has been, and since when */
    int64_t stalled_since;
} wait_monitor;

/* Gives the reason to stop the work, or null. Call it every few milliseconds, with no lock held, and with the
 * number of unfinished tasks. */
const char *wait_monitor_poll(wait_monitor *self, size_t unfinished);

void wait_monitor_end(wait_monitor *self);

#endif
