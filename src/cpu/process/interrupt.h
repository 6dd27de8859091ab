/* Lets Ctrl-C stop long-running work. A program with no SIGINT handler dies of it anyway. But a handler such
 * as Python's only sets a flag, which nothing reads while the program waits for the device. */
#ifndef CUPRIC_CPU_PROCESS_INTERRUPT_H
#define CUPRIC_CPU_PROCESS_INTERRUPT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define INTERRUPT_REASON "by Ctrl-C"

/* One for each running kernel, and each wait. It starts as zeros. */
typedef struct {
    _Atomic int64_t first_poll, deadline;
    atomic_bool listening;
    atomic_uint earlier_signals;
} interrupt_watch;

/* Whether the work should stop. Once the work has lasted a while, this installs a handler in front of the
 * program's. Safe from any thread. */
bool interrupt_poll(interrupt_watch *self);

/* Whether SIGINT has arrived more than once during the watch. */
bool interrupt_was_repeated(const interrupt_watch *self);

/* Call it after the last poll. The last watch to end restores the program's handler. */
void interrupt_end(interrupt_watch *self);

#endif
