#include "cpu/process/exiting.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's means to destroy C++'s thread_local objects. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_bool has_begun;

static void record_exit(void) {
    has_begun = true;
}

static void record_main_thread_exit(void *unused) {
    (void)unused;
    record_exit();
}

void exiting_configure(void) {
    atexit(record_exit);
}

/* Exit handlers that the program registers after ours run before it, and so would not see the flag. The main
 * thread's thread-local destructors run before any exit handler, and only in `exit`, so one of those sets it
 * too. */
void exiting_watch_thread(void) {
    static _Thread_local bool is_known;
    if (!is_known && __cxa_thread_atexit_impl && gettid() == getpid())
        __cxa_thread_atexit_impl(record_main_thread_exit, NULL, &__dso_handle);
    is_known = true;
}

bool exit_was_called(void) {
    return has_begun;
}
