#include "file/save/slow_call.h"

#include "base/thread.h"
#include "base/util.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int (*call)(int fd); /* may be null */
    int fd;
} task;

static int error_of(int (*call)(int fd), int fd) {
    return call && TEMP_FAILURE_RETRY(call(fd)) < 0 ? errno : 0;
}

static void *call_and_close(void *argument) {
    task own = *(task *)argument;
    free(argument);
    intptr_t error = error_of(own.call, own.fd);
    close(own.fd);
    return (void *)error;
}

static bool is_worth_a_thread(int fd, const interruption *interruption) {
    struct stat facts;
    return interruption && fstat(fd, &facts) == 0 &&
           (!S_ISREG(facts.st_mode) || (size_t)facts.st_size > 16 * MIB);
}

static int join_unless_interrupted(pthread_t thread, interruption *interruption) {
    void *error;
    for (useconds_t pause = 50; usleep(pause), pthread_tryjoin_np(thread, &error) != 0;) {
        if (interruption_check(interruption) != CUPRIC_OK) {
            pthread_detach(thread);
            return EINTR;
        }
        pause += pause < 2000 ? pause / 4 : 0;
    }
    return (int)(intptr_t)error;
}

/* Gives false if no thread can be started. Otherwise that thread closes `fd`. As in write_behind.c, it is not
 * one of base/runner.h, which would stay after the save. */
static bool call_on_thread(int (*call)(int fd), int fd, interruption *interruption, int *error) {
    task *made = malloc(sizeof *made);
    if (!made)
        return false;
    *made = (task){call, fd};
    saved_error saved = error_save();
    pthread_t thread;
    bool has_started = thread_start("cupric-disk", call_and_close, made, &thread) == CUPRIC_OK;
    if (has_started)
        *error = join_unless_interrupted(thread, interruption);
    else
        free(made);
    error_restore(saved);
    return has_started;
}

int slow_call(int (*call)(int fd), int fd, interruption *interruption) {
    int error, copy = is_worth_a_thread(fd, interruption) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0 && call_on_thread(call, copy, interruption, &error))
        return error;
    if (copy >= 0)
        close(copy);
    return error_of(call, fd);
}

void slow_close(int fd, interruption *interruption) {
    if (!is_worth_a_thread(fd, interruption) || !call_on_thread(NULL, fd, interruption, &(int){0}))
        close(fd);
}
