#include "file/cufile/log.h"

#include "base/util.h"
#include "file/posix/size_limit.h"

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

static int days_in(int year, int month) {
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28 + is_leap : 30 + (month + month / 8) % 2;
}

/* This avoids gmtime_r, which takes a lock that another thread may have held at a fork. The child would then
 * hang. */
static void format_time(char *text, size_t size) {
    enum { DAY = 24 * 3600 };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int year = 1970, month = 1, days = (int)(now.tv_sec / DAY), second = (int)(now.tv_sec % DAY);
    for (; days >= days_in(year, month); month = month % 12 + 1) {
        days -= days_in(year, month);
        year += month == 12;
    }
    snprintf(text, size, "%d-%02d-%02dT%02d:%02d:%02d.%06ldZ", year, month, days + 1, second / 3600,
             second / 60 % 60, second % 60, now.tv_nsec / 1000);
}

/* The file is opened for each line, so that the program never finds a descriptor of ours left open. A single
 * write keeps the line from being mixed with another's. */
static void append(log_level level, const char *message) {
    char stamp[96], *line;
    format_time(stamp, sizeof stamp);
    int length = asprintf(&line, "%s %d %s %s\n", stamp, (int)getpid(), level_names[level], message);
    if (length < 0)
        return;
    int fd = open(latest->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd >= 0) {
        bool was_muted = size_limit_mute();
        size_limit_unmute(was_muted, write(fd, line, (size_t)length) < 0);
        close(fd);
    }
    free(line);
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
