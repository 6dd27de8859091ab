#include <Python.h>

#include "python/common/compiling.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int calls;

/* Not for ever: a call never ends if its thread was stopped in a callback into Python. */
static void wait_for_calls(void) {
    enum { MOST_MILLISECONDS = 30000 };
    for (int waited = 0; calls > 0 && waited < MOST_MILLISECONDS; waited++)
        usleep(1000);
}

static void reset_in_child(void) {
    calls = 0;
}

static void watch_exit(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
    Py_AtExit(wait_for_calls);
}

void compiling_begin(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
    calls++;
}

cupric_status compiling_end(cupric_status status) {
    calls--;
    return status;
}
