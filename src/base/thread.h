/* Threads that are good guests in somebody else's process. */
#ifndef CUPRIC_BASE_THREAD_H
#define CUPRIC_BASE_THREAD_H

#include <cupric/status.h>
#include <pthread.h>

/* Starts a joinable thread that never receives the process's signals. `name` has at most 15 characters. */
cupric_status thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *thread);

/* The cores that the process may use, by its affinity mask and its cgroup's quota. At least 1. */
unsigned thread_usable_cores(void);

#endif
