#include "file/posix/positioned.h"

#include "base/error.h"
#include "file/posix/size_limit.h"

#include <errno.h>
#include <unistd.h>

cupric_status read_step(int fd, char *memory, size_t size, off_t offset, size_t *moved) {
    ssize_t count;
    while ((count = pread(fd, memory, size, offset)) < 0)
        if (errno != EINTR)
            return FAIL_SYSTEM(errno, "cannot read at offset %lld", (long long)offset);
    *moved = (size_t)count;
    return CUPRIC_OK;
}

static ssize_t pwrite_without_signal(int fd, const char *memory, size_t size, off_t offset) {
    bool was_muted = size_limit_mute();
    ssize_t count = pwrite(fd, memory, size, offset);
    size_limit_unmute(was_muted, count < 0 && errno == EFBIG);
    return count;
}

cupric_status write_step(int fd, const char *memory, size_t size, off_t offset, size_t *moved) {
    ssize_t count;
    while ((count = pwrite_without_signal(fd, memory, size, offset)) <= 0)
        if (count == 0 || errno != EINTR)
            return FAIL_SYSTEM(count ? errno : EIO, "cannot write at offset %lld", (long long)offset);
    *moved = (size_t)count;
    return CUPRIC_OK;
}
