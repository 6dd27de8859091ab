#include "loader/libraries/mapped.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int has_prefix(struct dl_phdr_info *info, size_t size, void *prefix) {
    (void)size;
    return strncmp(basename(info->dlpi_name), prefix, strlen(prefix)) == 0;
}

/* A child that is forked during dl_iterate_phdr inherits the C library's lock held, so forks wait for ours.
 */
static pthread_mutex_t scanning = PTHREAD_MUTEX_INITIALIZER;

static void begin_scan(void) {
    pthread_mutex_lock(&scanning);
}

static void end_scan(void) {
    pthread_mutex_unlock(&scanning);
}

static void watch_fork(void) {
    pthread_atfork(begin_scan, end_scan, end_scan);
}

static bool scan(int (*matches)(struct dl_phdr_info *, size_t, void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    begin_scan();
    bool is_found = dl_iterate_phdr(matches, argument) != 0;
    end_scan();
    return is_found;
}

bool mapped_has(const char *prefix) {
    return scan(has_prefix, (void *)prefix);
}

static int copy_load_count(struct dl_phdr_info *info, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

unsigned long long mapped_load_count(void) {
    unsigned long long count = 0;
    scan(copy_load_count, &count);
    return count;
}

typedef struct {
    size_t to_skip;
    char *path;
} path_request;

static int copy_path(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    path_request *request = argument;
    return request->to_skip-- == 0 && snprintf(request->path, PATH_MAX, "%s", info->dlpi_name) >= 0;
}

bool mapped_path(size_t index, char path[PATH_MAX]) {
    return scan(copy_path, &(path_request){index, path});
}
