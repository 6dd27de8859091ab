#include "cpu/exiting.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's means to destroy C++'s thread_local objects. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_bool exit_was_called;
static int (*python_is_finalizing)(void);
static void *(*python_thread_state)(void);

static void note_exit(void) {
    exit_was_called = true;
}

static void note_main_thread_exit(void *unused) {
    (void)unused;
    note_exit();
}

void exiting_configure(void) {
    void *thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    void *is_finalizing = dlsym(RTLD_DEFAULT, "Py_IsFinalizing");
    if (!is_finalizing) /* before 3.13 */
        is_finalizing = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
    dlerror();
    memcpy(&python_thread_state, &thread_state, sizeof thread_state);
    memcpy(&python_is_finalizing, &is_finalizing, sizeof is_finalizing);
    atexit(note_exit);
}

/* Exit handlers that are newer than ours run before it. The main thread's destructors run before all of them,
 * and only in `exit`. */
void exiting_watch_thread(void) {
    static _Thread_local bool is_known;
    if (!is_known && __cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit_impl(note_main_thread_exit, NULL, &__dso_handle);
    is_known = true;
}

bool exiting_process(void) {
    return exit_was_called;
}

/* A program that embeds Python may go on afterwards. The flag then stays set, but no thread has a state. */
bool exiting_python(void) {
    return python_is_finalizing && python_thread_state && python_is_finalizing() && python_thread_state();
}
