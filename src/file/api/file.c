/* The public C API's calls on an open file. */
#include "file/api/file.h"

#include "file/blocking/transfer.h"
#include "file/own_mapping.h"
#include "file/posix/size_limit.h"
#include "file/save/durable.h"
#include "file/save/replacement.h"
#include "file/save/slow_call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct cupric_file {
    int fd; /* -1 after a commit */
    unsigned flags;
    replacement *replacement; /* null for a block device */
    char *folder;             /* the absolute path of its folder if the open may have created it; or null */
    atomic_bool has_failed_write;
    char path[];
};

/* Returns `status`. If that is a failure, it puts the file's name before the message. */
static cupric_status with_path(const cupric_file *file, cupric_status status) {
    if (status != CUPRIC_OK)
        error_record(cupric_error_code(), "%s: %s", file->path, cupric_error_message());
    return status;
}

static cupric_status require_open(const cupric_file *file) {
    REQUIRE(file);
    return file->fd < 0 ? FAIL(CUPRIC_INVALID_STATE, "%s: after a commit it can only be closed", file->path)
                        : CUPRIC_OK;
}

static cupric_status check_kind(const cupric_file *file, mode_t mode) {
    if (S_ISDIR(mode))
        return FAIL_SYSTEM(EISDIR, "%s", file->path);
    if (!S_ISREG(mode) && !S_ISBLK(mode))
        return FAIL(CUPRIC_UNSUPPORTED, "%s: not a regular file or a block device", file->path);
    return CUPRIC_OK;
}

/* Finds the folder at the open, because the working directory may have changed by the time of a flush. A file
 * that has been deleted has none, which is no failure. */
static cupric_status remember_folder(cupric_file *file) {
    if (!(file->folder = realpath(file->path, NULL)))
        return errno == ENOMEM ? FAIL_NO_MEMORY() : CUPRIC_OK;
    strrchr(file->folder, '/')[1] = '\0';
    return CUPRIC_OK;
}

static cupric_status open_in_place(cupric_file *file, int flags) {
    /* O_NONBLOCK keeps a pipe from hanging the open, and means nothing for the kinds that we accept. */
    flags |= O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    struct stat status;
    if ((file->fd = (int)TEMP_FAILURE_RETRY(open(file->path, flags, 0666))) < 0 ||
        fstat(file->fd, &status) < 0)
        return FAIL_SYSTEM(errno, "%s", file->path);
    TRY(check_kind(file, status.st_mode));
    return flags & O_CREAT && S_ISREG(status.st_mode) ? remember_folder(file) : CUPRIC_OK;
}

static cupric_status open_replacement(cupric_file *file, int access) {
    /* The stat also applies Linux's own rules for symbolic links, which refuse another user's link in /tmp.
     * replacement_create follows links by itself, and would not. */
    struct stat old = {.st_mode = S_IFREG};
    if (stat(file->path, &old) < 0 && errno != ENOENT)
        return FAIL_SYSTEM(errno, "%s", file->path);
    TRY(check_kind(file, old.st_mode));
    if (S_ISBLK(old.st_mode))
        return open_in_place(file, access);
    return with_path(file, replacement_create(file->path, access, &file->replacement, &file->fd));
}

static cupric_status open_as_asked(cupric_file *file) {
    if (!(file->flags & CUPRIC_FILE_WRITE))
        return open_in_place(file, O_RDONLY);
    int access = file->flags & CUPRIC_FILE_READ ? O_RDWR : O_WRONLY;
    if (file->flags & CUPRIC_FILE_REPLACE)
        return open_replacement(file, access);
    return open_in_place(file, file->flags & CUPRIC_FILE_CREATE ? access | O_CREAT : access);
}

static void destroy(cupric_file *file, interruption *interruption) {
    replacement_destroy(file->replacement);
    if (file->fd >= 0)
        slow_close(file->fd, interruption);
    free(file->folder);
    free(file);
}

cupric_status cupric_file_open(const char *path, unsigned flags, cupric_file **file) {
    REQUIRE(path);
    REQUIRE(file);
    unsigned beside_write = CUPRIC_FILE_READ | CUPRIC_FILE_CREATE | CUPRIC_FILE_REPLACE;
    if (flags != CUPRIC_FILE_READ && (flags & ~beside_write) != CUPRIC_FILE_WRITE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: the flags %#x are not a way to open a file", path, flags);
    size_t path_size = strlen(path) + 1;
    cupric_file *opened = malloc(sizeof *opened + path_size);
    if (!opened)
        return FAIL_NO_MEMORY();
    *opened = (cupric_file){.fd = -1, .flags = flags};
    memcpy(opened->path, path, path_size);
    cupric_status status = open_as_asked(opened);
    if (status == CUPRIC_OK)
        *file = opened;
    else
        destroy(opened, NULL);
    return status;
}

static cupric_status close_descriptor(cupric_file *file) {
    int fd = file->fd;
    file->fd = -1;
    return fd >= 0 && close(fd) < 0 && errno != EINTR ? FAIL_SYSTEM(errno, "%s", file->path) : CUPRIC_OK;
}

cupric_status file_close(cupric_file *file, interruption *interruption) {
    /* A replacement that is still open is being discarded, so a late failure of its writes does not
     * matter. */
    cupric_status status = file->replacement ? CUPRIC_OK : close_descriptor(file);
    destroy(file, interruption);
    return status;
}

cupric_status cupric_file_close(cupric_file *file) {
    return file ? file_close(file, NULL) : CUPRIC_OK;
}

const char *file_path(const cupric_file *file) {
    return file->path;
}

static cupric_status note_write(cupric_file *file, cupric_status status) {
    if (status != CUPRIC_OK)
        file->has_failed_write = true;
    return status;
}

static cupric_status flush(cupric_file *file, interruption *interruption) {
    TRY(durable_file(file->fd, interruption));
    return file->folder ? durable_folder(AT_FDCWD, file->folder) : CUPRIC_OK;
}

cupric_status file_flush(cupric_file *file, interruption *interruption) {
    return with_path(file, note_write(file, flush(file, interruption)));
}

cupric_status cupric_file_flush(cupric_file *file) {
    TRY(require_open(file));
    return file_flush(file, NULL);
}

static cupric_status prepare_commit(cupric_file *file, bool flushes, interruption *interruption) {
    if (file->has_failed_write)
        return FAIL(CUPRIC_INVALID_STATE, "a write has failed, so there is nothing whole to commit");
    if (flushes) {
        TRY(flush(file, interruption));
    } else if (file->replacement && replacement_has_old_file(file->replacement)) {
        /* Start writing the contents to the disk before the rename. Otherwise a power cut in the next half
         * minute could lose both the old file and the new one. This does not wait for them. */
        TRY(durable_begin(file->fd, interruption));
    }
    return interruption_check(interruption);
}

cupric_status file_commit(cupric_file *file, bool flushes, interruption *interruption) {
    TRY(with_path(file, note_write(file, prepare_commit(file, flushes, interruption))));
    if (!file->replacement)
        return close_descriptor(file);
    int fd = file->fd;
    file->fd = -1;
    return with_path(file, replacement_commit(file->replacement, fd, flushes, interruption));
}

cupric_status cupric_file_commit(cupric_file *file, unsigned flags) {
    TRY(require_open(file));
    if (!(file->flags & CUPRIC_FILE_REPLACE))
        return FAIL(CUPRIC_INVALID_STATE, "%s: it was not opened with CUPRIC_FILE_REPLACE", file->path);
    if (flags & ~(unsigned)CUPRIC_COMMIT_FLUSH)
        return FAIL(CUPRIC_UNSUPPORTED, "%s: unknown commit flags %#x", file->path, flags);
    return file_commit(file, flags & CUPRIC_COMMIT_FLUSH, NULL);
}

cupric_status cupric_file_size(const cupric_file *file, uint64_t *size) {
    TRY(require_open(file));
    REQUIRE(size);
    struct stat status;
    if (fstat(file->fd, &status) < 0 ||
        (S_ISBLK(status.st_mode) && (status.st_size = lseek(file->fd, 0, SEEK_END)) < 0))
        return FAIL_SYSTEM(errno, "%s", file->path);
    *size = (uint64_t)status.st_size;
    return CUPRIC_OK;
}

cupric_status cupric_file_resize(cupric_file *file, uint64_t size) {
    TRY(require_open(file));
    bool was_muted = size_limit_mute();
    bool has_failed = TEMP_FAILURE_RETRY(ftruncate(file->fd, (off_t)size)) < 0;
    size_limit_unmute(was_muted, has_failed);
    return note_write(file, has_failed ? FAIL_SYSTEM(errno, "%s: cannot resize", file->path) : CUPRIC_OK);
}

static cupric_status run(cupric_file *file, bool is_write, extent bytes, interruption *interruption,
                         size_t *count) {
    if (bytes.offset > INT64_MAX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: the offset %llu is too large", file->path,
                    (unsigned long long)bytes.offset);
    const transfer request = {.file.fd = file->fd,
                              .is_write = is_write,
                              .base = (uintptr_t)bytes.address,
                              .size = bytes.size,
                              .offset = (off_t)bytes.offset,
                              .interruption = interruption};
    memory_info memory;
    engine_locate(&request, &memory);
    return with_path(file, blocking_transfer(&request, &memory, count));
}

cupric_status file_read(cupric_file *file, extent bytes, interruption *interruption, size_t *count) {
    return run(file, false, bytes, interruption, count);
}

cupric_status cupric_file_read(cupric_file *file, void *memory, size_t size, uint64_t offset, size_t *count) {
    REQUIRE(count);
    *count = 0;
    TRY(require_open(file));
    if (size)
        REQUIRE(memory);
    return file_read(file, (extent){offset, size, memory}, NULL, count);
}

cupric_status file_write(cupric_file *file, extent bytes, interruption *interruption) {
    size_t count;
    return note_write(file, run(file, true, bytes, interruption, &count));
}

cupric_status cupric_file_write(cupric_file *file, const void *memory, size_t size, uint64_t offset) {
    TRY(require_open(file));
    if (size && !memory)
        return note_write(file, FAIL(CUPRIC_INVALID_ARGUMENT, "%s: memory is null", __func__));
    return file_write(file, (extent){offset, size, (char *)memory}, NULL);
}

cupric_status file_refuse_own_mapping(const cupric_file *file, bool is_write, const transfer_plan *plan) {
    return with_path(file, own_mapping_refuse(file->fd, is_write, plan->extents, plan->count));
}
