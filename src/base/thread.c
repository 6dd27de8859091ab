#include "base/thread.h"

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/util.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define LINGER_NANOSECONDS 200000

cupric_status thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *thread) {
    /* A new thread inherits its creator's mask, so there is no moment when it could take a signal. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return FAIL_SYSTEM(failure, "cannot start thread %s", name);
    pthread_setname_np(*thread, name);
    return CUPRIC_OK;
}

bool thread_linger(bool (*has_happened)(void *), void *argument) {
    for (int64_t end = 0; !has_happened(argument); sched_yield()) {
        if (!end)
            end = clock_now() + LINGER_NANOSECONDS;
        else if (clock_now() > end)
            return false;
    }
    return true;
}

static bool try_lock(void *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

void thread_lock(pthread_mutex_t *mutex) {
    if (!thread_linger(try_lock, mutex))
        pthread_mutex_lock(mutex);
}

unsigned thread_usable_cores(void) {
    static atomic_uint known;
    if (!known) {
        cpu_set_t set;
        long cores = sched_getaffinity(getpid(), sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                                        : sysconf(_SC_NPROCESSORS_ONLN);
        known = cores > 1 ? (unsigned)min_size(cores, cgroup_cores("")) : 1;
    }
    return known;
}
