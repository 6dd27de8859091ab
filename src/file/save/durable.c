#include "file/save/durable.h"

#include "file/save/slow_call.h"

#include <fcntl.h>
#include <unistd.h>

static int start_writing_back(int fd) {
    return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

cupric_status durable_begin(int fd, interruption *interruption) {
    int error = slow_call(start_writing_back, fd, interruption);
    bool is_unsupported = error == ENOSYS || error == EINVAL || error == ENOTSUP;
    return error && !is_unsupported ? FAIL_SYSTEM(error, "cannot be written") : CUPRIC_OK;
}

cupric_status durable_file(int fd, interruption *interruption) {
    int error = slow_call(fsync, fd, interruption);
    return error ? FAIL_SYSTEM(error, "cannot flush") : CUPRIC_OK;
}

cupric_status durable_folder(int at, const char *path) {
    int folder = (int)TEMP_FAILURE_RETRY(openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    /* A folder that we may not read, or that has been moved, cannot be opened. Only a sync of everything can
     * flush it. */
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
