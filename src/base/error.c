#include "base/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char no_memory[] = "out of host memory while describing an error";
static _Thread_local saved_error current;

/* The key exists only so that a thread's message is freed when the thread ends. */
static pthread_key_t exit_key;
static bool have_exit_key;

static void free_at_thread_exit(void *unused) {
    (void)unused;
    error_discard(error_save());
}

static void create_exit_key(void) {
    have_exit_key = pthread_key_create(&exit_key, free_at_thread_exit) == 0;
}

saved_error error_save(void) {
    saved_error saved = current;
    current = (saved_error){0};
    return saved;
}

void error_discard(saved_error saved) {
    if (saved.message != no_memory)
        free(saved.message);
}

void error_restore(saved_error saved) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (saved.message) {
        pthread_once(&once, create_exit_key);
        if (have_exit_key)
            pthread_setspecific(exit_key, &current);
    }
    error_discard(current);
    current = saved;
}

static void record(int code, const char *format, va_list arguments) {
    int kept_errno = errno;
    char *message;
    if (vasprintf(&message, format, arguments) < 0)
        message = no_memory;
    error_restore((saved_error){code, message});
    errno = kept_errno;
}

void error_record(int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(code, format, arguments);
    va_end(arguments);
}

void error_record_system(int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(code, format, arguments);
    va_end(arguments);
    char scratch[128];
    error_record(code, "%s: %s", current.message, strerror_r(code, scratch, sizeof scratch));
}

const char *cupric_error_message(void) {
    return current.message ? current.message : "";
}

int cupric_error_code(void) {
    return current.code;
}

const char *cupric_status_name(cupric_status status) {
#define NAME(name) #name,
    static const char *const names[] = {CUPRIC_STATUSES(NAME)};
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
