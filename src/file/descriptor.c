#include "file/descriptor.h"

#include "base/error.h"
#include "base/thread.h"
#include "base/util.h"
#include "file/size_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BOUNCE_SIZE MIB

cupric_status descriptor_inspect(const file_ref *ref, bool is_write, descriptor *file) {
    if (is_write ? ref->write != NULL : ref->read != NULL) {
        *file = (descriptor){.fd = -1, .callbacks = ref};
        return CUPRIC_OK;
    }
    int fd = ref->fd, flags = fcntl(fd, F_GETFL);
    struct stat status = {0};
    if (flags < 0 || ((flags & O_DIRECT) && fstat(fd, &status) < 0))
        return FAIL_SYSTEM(errno, "descriptor %d", fd);
    *file =
        (descriptor){fd, NULL, (flags & O_DIRECT) != 0, S_ISREG(status.st_mode) ? status.st_size : INT64_MAX};
    return CUPRIC_OK;
}

/* Each step moves at least one byte, unless it fails or meets the end of the file. */

static cupric_status read_step(int fd, char *memory, size_t size, off_t offset, size_t *moved) {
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

static cupric_status write_step(int fd, const char *memory, size_t size, off_t offset, size_t *moved) {
    ssize_t count;
    while ((count = pwrite_without_signal(fd, memory, size, offset)) <= 0)
        if (count == 0 || errno != EINTR)
            return FAIL_SYSTEM(count ? errno : EIO, "cannot write at offset %lld", (long long)offset);
    *moved = (size_t)count;
    return CUPRIC_OK;
}

/* A callback reports a failure as -1 with errno set, or as a negated errno value. */
static cupric_status callback_step(const file_ref *file, bool is_write, char *memory, size_t size,
                                   off_t offset, size_t *moved) {
    static const cufileRDMAInfo_t no_rdma = {.desc_str = ""};
    const char *name = is_write ? "write" : "read";
    ssize_t count;
    int code;
    do {
        errno = 0;
        count = is_write ? file->write(file->object, memory, size, offset, &no_rdma)
                         : file->read(file->object, memory, size, offset, &no_rdma);
        code = count < -1 && count > -INT_MAX ? (int)-count : count == -1 && errno ? errno : EIO;
    } while (code == EINTR);
    if (count < 0)
        return FAIL_SYSTEM(code, "the file's %s callback failed at offset %lld", name, (long long)offset);
    if ((size_t)count > size || (is_write && count == 0))
        return FAIL_SYSTEM(EIO, "the file's %s callback gave %zd for %zu bytes", name, count, size);
    *moved = (size_t)count;
    return CUPRIC_OK;
}

static cupric_status direct_read_step(descriptor file, char *memory, size_t size, off_t offset,
                                      size_t *moved) {
    size_t skew = (size_t)offset % DIRECT_BLOCK;
    bool is_congruent = (uintptr_t)memory % DIRECT_BLOCK == skew;
    /* A direct read that meets the end of the file may zero the rest of its buffer, so that one is bounced.
     */
    size_t inside = offset < file.end ? min_size(size, (size_t)(file.end - offset)) : 0;
    if (is_congruent && skew == 0 && inside >= DIRECT_BLOCK)
        return read_step(file.fd, memory, inside - inside % DIRECT_BLOCK, offset, moved);

    size_t span = is_congruent ? DIRECT_BLOCK : min_size(round_up(skew + size, DIRECT_BLOCK), BOUNCE_SIZE),
           got = 0;
    char *bounce = aligned_alloc(DIRECT_BLOCK, span);
    if (!bounce)
        return FAIL_NO_MEMORY();
    cupric_status status = read_step(file.fd, bounce, span, offset - (off_t)skew, &got);
    *moved = got > skew ? min_size(got - skew, size) : 0;
    memcpy(memory, bounce + skew, *moved);
    free(bounce);
    return status;
}

/* Part of a block cannot be written through O_DIRECT, and rewriting the whole block would race with other
 * writers, so the file is opened a second time, buffered. Closing any descriptor drops the record locks that
 * its table holds on the file, so this happens on a thread with a descriptor table of its own. */

typedef struct {
    int fd;
    const char *memory;
    size_t size, moved;
    off_t offset;
    cupric_status status;
    saved_error error;
} partial_block;

static bool take_own_descriptor_table(int highest_needed) {
#ifdef SYS_close_range
    /* Containers commonly forbid unshare but allow this. */
    enum { UNSHARE_FIRST = 2 };
    if (syscall(SYS_close_range, highest_needed + 1, ~0U, UNSHARE_FIRST) == 0)
        return true;
#endif
    (void)highest_needed;
    return unshare(CLONE_FILES) == 0;
}

/* Whatever watches the C library's calls, as ThreadSanitizer does, takes a number to mean one file in the
 * whole process. So the twin is opened and closed behind its back, and written under the original's number.
 */
static cupric_status write_through_twin(partial_block *block) {
    int flags = fcntl(block->fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return FAIL_SYSTEM(EBADF, "cannot write at offset %lld", (long long)block->offset);
    char path[64];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", block->fd);
    long twin = take_own_descriptor_table(block->fd)
                    ? TEMP_FAILURE_RETRY(syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | (flags & O_SYNC)))
                    : -1;
    /* The table goes with the thread, so a failure leaves nothing open. */
    if (twin < 0 || syscall(SYS_dup3, twin, block->fd, 0) < 0)
        return FAIL_SYSTEM(errno, "cannot reopen an O_DIRECT file for an unaligned write");
    TRY(write_step(block->fd, block->memory, block->size, block->offset, &block->moved));
    /* A network file system may report a failed write only now. */
    if (syscall(SYS_close, twin) < 0 && errno != EINTR)
        return FAIL_SYSTEM(errno, "cannot write at offset %lld", (long long)block->offset);
    return CUPRIC_OK;
}

static void *write_partial_block(void *argument) {
    partial_block *block = argument;
    block->status = write_through_twin(block);
    block->error = error_save();
    return NULL;
}

static cupric_status direct_write_step(int fd, const char *memory, size_t size, off_t offset, size_t *moved) {
    size_t skew = (size_t)offset % DIRECT_BLOCK, whole = size - size % DIRECT_BLOCK;
    if (skew || !whole) {
        partial_block block = {
            .fd = fd, .memory = memory, .size = min_size(size, DIRECT_BLOCK - skew), .offset = offset};
        pthread_t thread;
        TRY(thread_start("cupric-write", write_partial_block, &block, &thread));
        pthread_join(thread, NULL);
        if (block.status != CUPRIC_OK)
            error_restore(block.error);
        *moved = block.moved;
        return block.status;
    }
    if ((uintptr_t)memory % DIRECT_BLOCK == 0)
        return write_step(fd, memory, whole, offset, moved);

    size_t span = min_size(whole, BOUNCE_SIZE);
    char *bounce = aligned_alloc(DIRECT_BLOCK, span);
    if (!bounce)
        return FAIL_NO_MEMORY();
    cupric_status status = write_step(fd, memcpy(bounce, memory, span), span, offset, moved);
    free(bounce);
    return status;
}

static cupric_status step(descriptor file, bool is_write, char *memory, size_t size, off_t offset,
                          size_t *moved) {
    if (file.callbacks)
        return callback_step(file.callbacks, is_write, memory, size, offset, moved);
    if (is_write)
        return (file.is_direct ? direct_write_step : write_step)(file.fd, memory, size, offset, moved);
    return file.is_direct ? direct_read_step(file, memory, size, offset, moved)
                          : read_step(file.fd, memory, size, offset, moved);
}

cupric_status descriptor_move(descriptor file, bool is_write, char *memory, size_t size, off_t offset,
                              size_t *done) {
    size_t moved = 1;
    for (*done = 0; *done < size && moved; *done += moved)
        TRY(step(file, is_write, memory + *done, size - *done, offset + (off_t)*done, &moved));
    return CUPRIC_OK;
}
