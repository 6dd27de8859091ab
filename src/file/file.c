/* The engine's face in the public C API. */
#include <cupric/file.h>

#include "base/error.h"
#include "file/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct cupric_file {
    int fd;
    char path[];
};

static cupric_status open_checked(cupric_file *file, cupric_file_mode mode) {
    /* O_NONBLOCK keeps a pipe from hanging the open, and means nothing for the kinds that we accept. */
    int flags =
        O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (mode == CUPRIC_FILE_WRITE ? O_WRONLY | O_CREAT : O_RDONLY);
    struct stat status;
    if ((file->fd = open(file->path, flags, 0666)) < 0 || fstat(file->fd, &status) < 0)
        return FAIL_SYSTEM(errno, "%s", file->path);
    if (S_ISDIR(status.st_mode))
        return FAIL_SYSTEM(EISDIR, "%s", file->path);
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return FAIL(CUPRIC_UNSUPPORTED, "%s: not a regular file or a block device", file->path);
    return CUPRIC_OK;
}

cupric_status cupric_file_open(const char *path, cupric_file_mode mode, cupric_file **file) {
    REQUIRE(path);
    REQUIRE(file);
    if (mode != CUPRIC_FILE_READ && mode != CUPRIC_FILE_WRITE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: there is no mode %d", __func__, (int)mode);
    size_t path_size = strlen(path) + 1;
    cupric_file *opened = malloc(sizeof *opened + path_size);
    if (!opened)
        return FAIL_NO_MEMORY();
    memcpy(opened->path, path, path_size);
    cupric_status status = open_checked(opened, mode);
    if (status == CUPRIC_OK)
        *file = opened;
    else
        cupric_file_close(opened);
    return status;
}

void cupric_file_close(cupric_file *file) {
    if (file && file->fd >= 0)
        close(file->fd);
    free(file);
}

cupric_status cupric_file_size(const cupric_file *file, uint64_t *size) {
    REQUIRE(file);
    REQUIRE(size);
    struct stat status;
    if (fstat(file->fd, &status) < 0 ||
        (S_ISBLK(status.st_mode) && (status.st_size = lseek(file->fd, 0, SEEK_END)) < 0))
        return FAIL_SYSTEM(errno, "%s", file->path);
    *size = (uint64_t)status.st_size;
    return CUPRIC_OK;
}

cupric_status cupric_file_resize(cupric_file *file, uint64_t size) {
    REQUIRE(file);
    if (ftruncate(file->fd, (off_t)size) < 0)
        return FAIL_SYSTEM(errno, "%s: cannot resize", file->path);
    return CUPRIC_OK;
}

static cupric_status run(cupric_file *file, bool is_write, const void *memory, size_t size, uint64_t offset,
                         size_t *count) {
    cupric_status status =
        engine_run(&(transfer){file->fd, is_write, (uintptr_t)memory, 0, size, (off_t)offset}, count);
    if (status != CUPRIC_OK)
        error_record(cupric_error_code(), "%s: %s", file->path, cupric_error_message());
    return status;
}

cupric_status cupric_file_read(cupric_file *file, void *memory, size_t size, uint64_t offset, size_t *count) {
    REQUIRE(file);
    REQUIRE(count);
    if (size)
        REQUIRE(memory);
    return run(file, false, memory, size, offset, count);
}

cupric_status cupric_file_write(cupric_file *file, const void *memory, size_t size, uint64_t offset) {
    REQUIRE(file);
    if (size)
        REQUIRE(memory);
    size_t count;
    return run(file, true, memory, size, offset, &count);
}
