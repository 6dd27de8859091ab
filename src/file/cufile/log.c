#include "file/cufile/log.h"

#include "base/util.h"
#include "file/size_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAME(name) #name,
static const char *const level_names[] = {LOG_LEVELS(NAME)};
#undef NAME

/* Another thread may be writing to the previous destination, so none is ever freed. */
typedef struct destination {
    struct destination *previous;
    char *path;
} destination;

static _Atomic(destination *) latest;
static atomic_int threshold = -1;

bool log_level_named(const char *name, log_level *level) {
    for (*level = 0; *level < COUNT_OF(level_names); (*level)++)
        if (strcasecmp(name, level_names[*level]) == 0)
            return true;
    return false;
}

static bool move_to(char *path) {
    if (latest && strcmp(latest->path, path) == 0) {
        free(path);
        return true;
    }
    destination *made = malloc(sizeof *made);
    if (!made) {
        free(path);
        return false;
    }
    *made = (destination){latest, path};
    latest = made;
    return true;
}

void log_configure(const char *file, const char *folder, log_level level) {
    char *path;
    bool is_on = (*file || *folder) &&
                 (*file ? asprintf(&path, "%s", file) : asprintf(&path, "%s/cufile.log", folder)) >= 0 &&
                 move_to(path);
    threshold = is_on ? (int)level : -1;
}

/* The file is open only meanwhile, so the process never finds a descriptor of ours among its own. */
static void append(log_level level, const char *message) {
    struct timespec now;
    struct tm parts;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    int fd = open(latest->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0)
        return;
    bool was_muted = size_limit_mute();
    int count = dprintf(fd, "%s.%06ldZ %d %s %s\n", stamp, now.tv_nsec / 1000, (int)getpid(),
                        level_names[level], message);
    size_limit_unmute(was_muted, count < 0);
    close(fd);
}

void log_line(log_level level, const char *format, ...) {
    if ((int)level > threshold)
        return;
    int kept_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) >= 0) {
        append(level, message);
        free(message);
    }
    va_end(arguments);
    pthread_setcancelstate(cancel_state, NULL);
    errno = kept_errno;
}

void log_failure(int code) {
    log_line(LEVEL_ERROR, "%d: %s", code, cupric_error_message());
}
