/* Ctrl-C for work that goes on and on. It ends a program that has no handler anyway. A handler such as
 * Python's only makes a note, which nobody reads while the program waits for the device. */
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

/* Whether the work should stop. Once it has gone on for a while, this puts a handler in front of the
 * program's. Safe from any thread. */
bool interrupt_poll(interrupt_watch *self);

/* Whether it has seen more than one. */
bool interrupt_was_repeated(const interrupt_watch *self);

/* After the last poll. The last watch to end gives the program its handler back. */
void interrupt_end(interrupt_watch *self);

#endif
