#include "cpu/process/exiting.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's means to destroy C++'s thread_local objects. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_bool exit_was_called;

static void note_exit(void) {
    exit_was_called = true;
}

static void note_main_thread_exit(void *unused) {
    (void)unused;
    note_exit();
}

void exiting_configure(void) {
    atexit(note_exit);
}

/* Exit handlers that are newer than ours run before it. The main thread's destructors run before all of them,
 * and only in `exit`. */
void exiting_watch_thread(void) {
    static _Thread_local bool is_known;
    if (!is_known && __cxa_thread_atexit_impl && gettid() == getpid())
        __cxa_thread_atexit_impl(note_main_thread_exit, NULL, &__dso_handle);
    is_known = true;
}

bool exiting_process(void) {
    return exit_was_called;
}
