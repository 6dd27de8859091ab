#include "file/durable.h"

#include "base/util.h"

#include <fcntl.h>
#include <unistd.h>

#define STEP ((off_t)(8 * MIB))

/* A failure of the disk is reported only once, so fsync would no longer see it. */
static cupric_status send_range(int fd, off_t start, off_t size, unsigned flags) {
    bool has_failed =
        sync_file_range(fd, start, size, flags) < 0 && errno != ENOSYS && errno != EINVAL && errno != ENOTSUP;
    return has_failed ? FAIL_SYSTEM(errno, "cannot flush") : CUPRIC_OK;
}

static cupric_status send_in_steps(int fd, off_t start, off_t end, unsigned flags,
                                   interruption *interruption) {
    for (off_t at = start; end - at > STEP; at += STEP) {
        TRY(interruption_check(interruption));
        TRY(send_range(fd, at, STEP, flags));
    }
    return CUPRIC_OK;
}

cupric_status durable_begin(int fd) {
    return send_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

cupric_status durable_send(int fd, off_t start, off_t end, bool waits, interruption *interruption) {
    TRY(send_in_steps(fd, start, end, SYNC_FILE_RANGE_WRITE, interruption));
    return waits ? send_in_steps(fd, start, end, SYNC_FILE_RANGE_WAIT_AFTER, interruption) : CUPRIC_OK;
}

cupric_status durable_file(int fd) {
    return TEMP_FAILURE_RETRY(fsync(fd)) < 0 ? FAIL_SYSTEM(errno, "cannot flush") : CUPRIC_OK;
}

cupric_status durable_folder(int at, const char *path) {
    int folder = (int)TEMP_FAILURE_RETRY(openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    /* A folder that we may not list, or that has moved, can only be flushed with everything else. */
    if (folder < 0 && (errno == EACCES || errno == ENOENT)) {
        sync();
        return CUPRIC_OK;
    }
    /* EINVAL is from a file system that has no way to flush a folder. */
    bool has_failed = folder < 0 || (TEMP_FAILURE_RETRY(fsync(folder)) < 0 && errno != EINVAL);
    cupric_status status = has_failed ? FAIL_SYSTEM(errno, "cannot flush its folder") : CUPRIC_OK;
    if (folder >= 0)
        close(folder);
    return status;
}
