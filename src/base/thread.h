/* Starting threads that do not disturb the program that has loaded us, and waiting briefly without
 * sleeping. */
#ifndef CUPRIC_BASE_THREAD_H
#define CUPRIC_BASE_THREAD_H

#include <cupric/status.h>
#include <pthread.h>
#include <stdbool.h>

/* Starts a joinable thread that never receives the process's signals. `name` has at most 15 characters. */
cupric_status thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *thread);

/* The cores that the process may use, by its affinity mask and its cgroups' quotas. At least 1. */
unsigned thread_usable_cores(void);

/* Polls `has_happened` for up to 0.2 ms, yielding in between, and gives false if it never held. Call it
 * before going to sleep: waking a thread takes longer than much of our work does. */
bool thread_linger(bool (*has_happened)(void *), void *argument);

/* As pthread_mutex_lock, but it polls with thread_linger before it sleeps. */
void thread_lock(pthread_mutex_t *mutex);

#endif
