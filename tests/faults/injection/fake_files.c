/* The functions that open, examine, read and write files. */
#include "../../support/check.h"
#include "imports.h"
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

enum { MAY_FILL_DISK = 1, MAY_BE_INTERRUPTED = 2 };

/* Whether the call is to fail. If so, this sets errno. */
static bool fails(const char *name, unsigned ways, const void *caller) {
    /* A call is never interrupted twice in a row: Cupric retries, and would do so for ever. */
    static _Thread_local bool was_interrupted;
    int code = 0;
    if (plan_fires(FAULT_EIO, name, caller, false))
        code = EIO;
    else if (ways & MAY_FILL_DISK && plan_fires(FAULT_ENOSPC, name, caller, false))
        code = ENOSPC;
    else if (ways & MAY_BE_INTERRUPTED &&
             (was_interrupted = plan_fires(FAULT_EINTR, name, caller, was_interrupted)))
        code = EINTR;
    if (code)
        errno = code;
    return code;
}

/* Every read and write comes here. An offset of -1 is the descriptor's own. */
static ssize_t transfer(const char *name, bool is_write, int fd, const struct iovec *parts, int count,
                        off_t offset, int flags, const void *caller) {
    if (fails(name, MAY_BE_INTERRUPTED | (is_write ? MAY_FILL_DISK : 0), caller))
        return -1;
    /* The kernel cuts a direct transfer short only between blocks. */
    size_t unit = fcntl(fd, F_GETFL) & O_DIRECT ? 4096 : 1, units = count ? parts->iov_len / unit : 0;
    struct iovec less;
    if (units > 1 && plan_fires(FAULT_SHORT, name, caller, false)) {
        less = (struct iovec){parts->iov_base, units * 2 / 3 * unit};
        parts = &less;
        count = 1;
    }
    return (is_write ? pwritev2 : preadv2)(fd, parts, count, offset, flags);
}

#define ONE_PART &(struct iovec){(void *)memory, size}, 1

static ssize_t fake_read(int fd, void *memory, size_t size) {
    return transfer("read", false, fd, ONE_PART, -1, 0, CALLER);
}

static ssize_t fake_write(int fd, const void *memory, size_t size) {
    return transfer("write", true, fd, ONE_PART, -1, 0, CALLER);
}

static ssize_t fake_pread(int fd, void *memory, size_t size, off_t offset) {
    return transfer("pread", false, fd, ONE_PART, offset, 0, CALLER);
}

static ssize_t fake_pwrite(int fd, const void *memory, size_t size, off_t offset) {
    return transfer("pwrite", true, fd, ONE_PART, offset, 0, CALLER);
}

static ssize_t fake_preadv(int fd, const struct iovec *parts, int count, off_t offset) {
    return transfer("preadv", false, fd, parts, count, offset, 0, CALLER);
}

static ssize_t fake_pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
    return transfer("pwritev", true, fd, parts, count, offset, 0, CALLER);
}

static ssize_t fake_preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags) {
    return transfer("preadv2", false, fd, parts, count, offset, flags, CALLER);
}

static ssize_t fake_pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int flags) {
    return transfer("pwritev2", true, fd, parts, count, offset, flags, CALLER);
}

static int fake_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("open", MAY_BE_INTERRUPTED | (flags & O_CREAT ? MAY_FILL_DISK : 0), CALLER)
               ? -1
               : open(path, flags, mode);
}

static int fake_openat(int folder, const char *path, int flags, ...) {
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("openat", MAY_BE_INTERRUPTED | (creates ? MAY_FILL_DISK : 0), CALLER)
               ? -1
               : openat(folder, path, flags, mode);
}

static int fake_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return fails("linkat", MAY_FILL_DISK, CALLER) ? -1 : linkat(from_folder, from, to_folder, to, flags);
}

static int fake_renameat(int from_folder, const char *from, int to_folder, const char *to) {
    return fails("renameat", MAY_FILL_DISK, CALLER) ? -1 : renameat(from_folder, from, to_folder, to);
}

static int fake_fchown(int fd, uid_t owner, gid_t group) {
    return fails("fchown", 0, CALLER) ? -1 : fchown(fd, owner, group);
}

static int fake_fchmod(int fd, mode_t mode) {
    return fails("fchmod", 0, CALLER) ? -1 : fchmod(fd, mode);
}

static int fake_statx(int fd, const char *path, int flags, unsigned wanted, struct statx *facts) {
    return fails("statx", 0, CALLER) ? -1 : statx(fd, path, flags, wanted, facts);
}

static FILE *fake_fopen(const char *path, const char *mode) {
    return fails("fopen", *mode == 'r' ? 0 : MAY_FILL_DISK, CALLER) ? NULL : fopen(path, mode);
}

/* A real failure is the only way to set the stream's error flag. */
static size_t fake_fread(void *memory, size_t size, size_t count, FILE *file) {
    if (!fails("fread", 0, CALLER))
        return fread(memory, size, count, file);
    int unreadable = open("/dev/null", O_WRONLY);
    CHECK(dup2(unreadable, fileno(file)) >= 0 && close(unreadable) == 0);
    count = fread(memory, size, count, file);
    errno = EIO;
    return count;
}

/* The descriptor is closed even when this fails. */
static int fake_close(int fd) {
    CHECK_EQUAL(close(fd), 0);
    return fails("close", MAY_FILL_DISK | MAY_BE_INTERRUPTED, CALLER) ? -1 : 0;
}

static int fake_fsync(int fd) {
    return fails("fsync", MAY_FILL_DISK | MAY_BE_INTERRUPTED, CALLER) ? -1 : fsync(fd);
}

static int fake_ftruncate(int fd, off_t size) {
    return fails("ftruncate", MAY_FILL_DISK | MAY_BE_INTERRUPTED, CALLER) ? -1 : ftruncate(fd, size);
}

static int fake_fstat(int fd, struct stat *facts) {
    return fails("fstat", 0, CALLER) ? -1 : fstat(fd, facts);
}

static int fake_fstatfs(int fd, struct statfs *facts) {
    return fails("fstatfs", 0, CALLER) ? -1 : fstatfs(fd, facts);
}

static int fake_fallocate(int fd, int mode, off_t offset, off_t size) {
    return fails("fallocate", MAY_FILL_DISK | MAY_BE_INTERRUPTED, CALLER) ? -1
                                                                          : fallocate(fd, mode, offset, size);
}

static int fake_sync_file_range(int fd, off_t offset, off_t size, unsigned flags) {
    return fails("sync_file_range", MAY_FILL_DISK, CALLER) ? -1 : sync_file_range(fd, offset, size, flags);
}

/* For those that the C library does not wrap. None has more arguments than this. */
static long fake_syscall(long number, long a, long b, long c, long d, long e) {
    return fails("syscall", 0, CALLER) ? -1 : syscall(number, a, b, c, d, e);
}

const substitute file_substitutes[] = {SUBSTITUTE(read),      SUBSTITUTE(write),
                                       SUBSTITUTE(pread),     SUBSTITUTE(pwrite),
                                       SUBSTITUTE(preadv),    SUBSTITUTE(pwritev),
                                       SUBSTITUTE(preadv2),   SUBSTITUTE(pwritev2),
                                       SUBSTITUTE(open),      SUBSTITUTE(fopen),
                                       SUBSTITUTE(fread),     SUBSTITUTE(close),
                                       SUBSTITUTE(fsync),     SUBSTITUTE(ftruncate),
                                       SUBSTITUTE(fstat),     SUBSTITUTE(fstatfs),
                                       SUBSTITUTE(fallocate), SUBSTITUTE(sync_file_range),
                                       SUBSTITUTE(syscall),   SUBSTITUTE(openat),
                                       SUBSTITUTE(linkat),    SUBSTITUTE(renameat),
                                       SUBSTITUTE(fchown),    SUBSTITUTE(fchmod),
                                       SUBSTITUTE(statx),     {0}};
