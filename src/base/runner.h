/* A thread at once, for work that may block or that outlives the call that asked for it. Such work never
 * waits for a thread to come free, since what occupies the others may be waiting for it. Threads are reused,
 * and idle ones sleep. Survives fork. For a parallel loop, use pool.h. */
#ifndef CUPRIC_BASE_RUNNER_H
#define CUPRIC_BASE_RUNNER_H

#include <cupric/status.h>

/* Starts `run` on an idle thread or a new one. Fails only if a new one is needed and cannot be started. */
cupric_status runner_start(void (*run)(void *), void *argument);

/* After runner_start's work, the thread spins for a moment in case more comes. That saves a wake-up on an
 * idle machine, but on a busy one a spinning thread loses its core for a whole time slice, while a sleeping
 * one is woken at once. After this one's work, the thread goes straight to sleep. */
cupric_status runner_start_without_spinning(void (*run)(void *), void *argument);

#endif
