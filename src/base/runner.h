/* Threads for work that outlives the call that asked for it. Unlike the pool's, such work never waits for a
 * thread to come free, since what occupies the others may be waiting for it. Idle ones sleep. Survives fork.
 */
#ifndef CUPRIC_BASE_RUNNER_H
#define CUPRIC_BASE_RUNNER_H

#include <cupric/status.h>

/* Starts `run` on an idle thread or a new one. */
cupric_status runner_start(void (*run)(void *), void *argument);

#endif
