/* Threads that are good guests in somebody else's process. */
#ifndef CUPRIC_BASE_THREAD_H
#define CUPRIC_BASE_THREAD_H

#include <cupric/status.h>
#include <pthread.h>
#include <stdbool.h>

/* Starts a joinable thread that never receives the process's signals. `name` has at most 15 characters. */
cupric_status thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *thread);

/* The cores that the process may use, by its affinity mask and its cgroups' quotas. At least 1. */
unsigned thread_usable_cores(void);

/* Polls for a moment, and gives false if `has_happened` never held. Waking a thread that sleeps takes longer
 * than much of our work does, so this comes before going to sleep. */
bool thread_linger(bool (*has_happened)(void *), void *argument);

/* pthread_mutex_lock, lingering first. */
void thread_lock(pthread_mutex_t *mutex);

#endif
