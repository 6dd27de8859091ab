/* Reading and rewriting the whole block would race with other writers, so the file is opened a second time,
 * without O_DIRECT.
 *
 * Closing any descriptor of a file drops the POSIX record locks that were taken on it through the same
 * descriptor table. So the second open is made on a thread with a table of its own. That table starts empty:
 * a copy of the program's would keep its pipes open, and its flock locks held, after the program had closed
 * them.
 *
 * The thread cannot come from base/runner.h, because with that table it is of no use for other work. */
#include "file/posix/partial_block.h"

#include "base/error.h"
#include "base/thread.h"
#include "file/posix/positioned.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CANNOT_REOPEN "cannot reopen an O_DIRECT file for an unaligned write"

typedef struct {
    char path[96]; /* of the caller's descriptor, in /proc */
    int fd, flags;
    const char *memory;
    size_t size, moved;
    off_t offset;
    cupric_status status;
    saved_error error;
} partial_block;

/* Tools that intercept the C library, such as ThreadSanitizer, assume that a descriptor's number means the
 * same file in every thread. So this thread opens and closes its descriptors through `syscall`, which they do
 * not see. */
static bool close_every_descriptor(void) {
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return false;
    _Alignas(struct dirent64) char entries[4096];
    long length;
    while ((length = getdents64((int)folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < length; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            if (*name != '.' && strtol(name, NULL, 10) != folder)
                syscall(SYS_close, strtol(name, NULL, 10));
        }
    }
    return length == 0;
}

static bool take_empty_descriptor_table(void) {
#ifdef SYS_close_range
    /* Containers commonly forbid unshare but allow this, which came with Linux 5.9. */
    enum { UNSHARE_FIRST = 2 };
    if (syscall(SYS_close_range, 0, ~0U, UNSHARE_FIRST) == 0)
        return true;
#endif
    return unshare(CLONE_FILES) == 0 && close_every_descriptor();
}

static cupric_status reopen_and_write(partial_block *block) {
    long reopened = take_empty_descriptor_table()
                        ? TEMP_FAILURE_RETRY(syscall(SYS_openat, AT_FDCWD, block->path, block->flags))
                        : -1;
    /* Those tools do see the write, so it uses the number by which they know the file: the caller's. The
     * table is destroyed when the thread ends, so a failure leaves nothing open. */
    if (reopened < 0 || (reopened != block->fd && syscall(SYS_dup3, reopened, block->fd, 0) < 0))
        return FAIL_SYSTEM(errno, CANNOT_REOPEN);
    TRY(write_step(block->fd, block->memory, block->size, block->offset, &block->moved));
    /* A network file system may report a failed write only now. */
    if ((syscall(SYS_close, block->fd) < 0 || (reopened != block->fd && syscall(SYS_close, reopened) < 0)) &&
        errno != EINTR)
        return FAIL_SYSTEM(errno, "cannot write at offset %lld", (long long)block->offset);
    return CUPRIC_OK;
}

static void *run(void *argument) {
    partial_block *block = argument;
    block->status = reopen_and_write(block);
    block->error = error_save();
    return NULL;
}

cupric_status partial_block_write(int fd, const char *memory, size_t size, off_t offset, size_t *moved) {
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return FAIL_SYSTEM(EBADF, "cannot write at offset %lld", (long long)offset);
    partial_block block = {
        .fd = fd, .flags = O_WRONLY | (flags & O_SYNC), .memory = memory, .size = size, .offset = offset};
    char caller[48] = "";
    if (readlink("/proc/thread-self", caller, sizeof caller - 1) < 0)
        return FAIL_SYSTEM(errno, CANNOT_REOPEN ": /proc/thread-self");
    snprintf(block.path, sizeof block.path, "/proc/%s/fd/%d", caller, fd);

    pthread_t thread;
    TRY(thread_start("cupric-write", run, &block, &thread));
    pthread_join(thread, NULL);
    if (block.status != CUPRIC_OK)
        error_restore(block.error);
    *moved = block.moved;
    return block.status;
}
