#include "file/posix/size_limit.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>

static sigset_t the_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

bool size_limit_mute(void) {
    sigset_t too_large = the_signal(), before;
    pthread_sigmask(SIG_BLOCK, &too_large, &before);
    return sigismember(&before, SIGXFSZ);
}

void size_limit_unmute(bool was_muted, bool has_failed) {
    if (was_muted)
        return;
    int code = errno;
    sigset_t too_large = the_signal();
    if (has_failed)
        sigtimedwait(&too_large, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &too_large, NULL);
    errno = code;
}
