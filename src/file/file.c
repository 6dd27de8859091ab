/* The engine's face in the public C API. */
#include <cupric/file.h>

#include "base/error.h"
#include "file/engine.h"
#include "file/size_limit.h"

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

static cupric_status open_checked(cupric_file *file, unsigned wanted) {
    /* O_NONBLOCK keeps a pipe from hanging the open, and means nothing for the kinds that we accept. */
    int flags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (wanted & CUPRIC_FILE_CREATE ? O_CREAT : 0);
    flags |= !(wanted & CUPRIC_FILE_WRITE) ? O_RDONLY : wanted & CUPRIC_FILE_READ ? O_RDWR : O_WRONLY;
    struct stat status;
    if ((file->fd = (int)TEMP_FAILURE_RETRY(open(file->path, flags, 0666))) < 0 ||
        fstat(file->fd, &status) < 0)
        return FAIL_SYSTEM(errno, "%s", file->path);
    if (S_ISDIR(status.st_mode))
        return FAIL_SYSTEM(EISDIR, "%s", file->path);
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return FAIL(CUPRIC_UNSUPPORTED, "%s: not a regular file or a block device", file->path);
    return CUPRIC_OK;
}

cupric_status cupric_file_open(const char *path, unsigned flags, cupric_file **file) {
    REQUIRE(path);
    REQUIRE(file);
    unsigned beside_write = CUPRIC_FILE_READ | CUPRIC_FILE_CREATE;
    if (flags != CUPRIC_FILE_READ && (flags & ~beside_write) != CUPRIC_FILE_WRITE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: the flags %#x are not a way to open a file", path, flags);
    size_t path_size = strlen(path) + 1;
    cupric_file *opened = malloc(sizeof *opened + path_size);
    if (!opened)
        return FAIL_NO_MEMORY();
    memcpy(opened->path, path, path_size);
    cupric_status status = open_checked(opened, flags);
    if (status == CUPRIC_OK) {
        *file = opened;
    } else {
        if (opened->fd >= 0)
            close(opened->fd);
        free(opened);
    }
    return status;
}

cupric_status cupric_file_close(cupric_file *file) {
    cupric_status status =
        file && close(file->fd) < 0 && errno != EINTR ? FAIL_SYSTEM(errno, "%s", file->path) : CUPRIC_OK;
    free(file);
    return status;
}

cupric_status cupric_file_flush(cupric_file *file) {
    REQUIRE(file);
    return TEMP_FAILURE_RETRY(fsync(file->fd)) < 0 ? FAIL_SYSTEM(errno, "%s: cannot flush", file->path)
                                                   : CUPRIC_OK;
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
    bool was_muted = size_limit_mute();
    bool has_failed = TEMP_FAILURE_RETRY(ftruncate(file->fd, (off_t)size)) < 0;
    size_limit_unmute(was_muted, has_failed);
    return has_failed ? FAIL_SYSTEM(errno, "%s: cannot resize", file->path) : CUPRIC_OK;
}

static cupric_status run(cupric_file *file, bool is_write, const void *memory, size_t size, uint64_t offset,
                         size_t *count) {
    if (offset > INT64_MAX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: the offset %llu is too large", file->path,
                    (unsigned long long)offset);
    const transfer request = {.file.fd = file->fd,
                              .is_write = is_write,
                              .base = (uintptr_t)memory,
                              .size = size,
                              .offset = (off_t)offset};
    memory_place place;
    memory_locate(request.base, &place);
    cupric_status status = engine_run(&request, &place, NULL, count);
    if (status != CUPRIC_OK)
        error_record(cupric_error_code(), "%s: %s", file->path, cupric_error_message());
    return status;
}

cupric_status cupric_file_read(cupric_file *file, void *memory, size_t size, uint64_t offset, size_t *count) {
    REQUIRE(count);
    *count = 0;
    REQUIRE(file);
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
