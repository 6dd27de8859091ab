#include "base/thread.h"

#include "base/error.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

/* A container sees its own cgroup at the root. 0 when there is no quota. */
static long quota_in_cores(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    if (!rest)
        return 0;
    long quota = strtol(line, &rest, 10), period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

unsigned thread_usable_cores(void) {
    static atomic_uint known;
    if (!known) {
        cpu_set_t set;
        long cores = sched_getaffinity(getpid(), sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                                        : sysconf(_SC_NPROCESSORS_ONLN);
        long quota = quota_in_cores();
        if (quota && quota < cores)
            cores = quota;
        known = cores > 1 ? (unsigned)cores : 1;
    }
    return known;
}
