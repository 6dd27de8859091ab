#include "file/last_close.h"

#include "base/thread.h"
#include "base/util.h"

#include <sys/stat.h>
#include <unistd.h>

static void *close_descriptor(void *fd) {
    close((int)(intptr_t)fd);
    return NULL;
}

static bool is_large(int fd) {
    struct stat facts;
    return fstat(fd, &facts) == 0 && (size_t)facts.st_size > 16 * MIB;
}

void last_close(int fd, interruption *interruption) {
    saved_error saved = error_save();
    pthread_t thread;
    if (!interruption || !is_large(fd) ||
        thread_start("cupric-delete", close_descriptor, (void *)(intptr_t)fd, &thread) != CUPRIC_OK) {
        close(fd);
    } else {
        bool has_ended;
        do
            usleep(1000);
        while (!(has_ended = pthread_tryjoin_np(thread, NULL) == 0) &&
               interruption_check(interruption) == CUPRIC_OK);
        if (!has_ended)
            pthread_detach(thread);
    }
    error_restore(saved);
}
