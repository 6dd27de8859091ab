/* Changes the file system as the words of FILE_SYSTEM say. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static bool has(const char *word) {
    const char *words = getenv("FILE_SYSTEM");
    return words && strstr(words, word);
}

static int fail(int code) {
    errno = code;
    return -1;
}

/* With "slow-NAME" each such call takes 5 ms and prints a dot, and the third gets the signal of Ctrl-C. */
static void slow_down(const char *word) {
    static atomic_int calls;
    if (!has(word))
        return;
    if (++calls == 3)
        kill(getpid(), has("kill") ? SIGKILL : SIGINT);
    syscall(SYS_write, STDOUT_FILENO, ".", 1);
    usleep(5000);
}

EXPORTED ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    slow_down("slow-read");
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

EXPORTED ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    slow_down("slow-write");
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

EXPORTED int openat(int fd, const char *file, int oflag, ...) {
    bool is_nameless = (oflag & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = oflag & O_CREAT || is_nameless ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return is_nameless && has("no-tmpfile") ? fail(EOPNOTSUPP)
                                            : (int)syscall(SYS_openat, fd, file, oflag, mode);
}

EXPORTED int fsync(int fd) {
    struct stat facts;
    for (int i = 0; i < 512 && has("slow-flush"); i++)
        slow_down("slow-flush");
    if (has("logged") && fstat(fd, &facts) == 0)
        dprintf(STDOUT_FILENO, "fsync %ju\n", (uintmax_t)facts.st_ino);
    return (int)syscall(SYS_fsync, fd);
}

EXPORTED int renameat(int oldfd, const char *old, int newfd, const char *new) {
    if (has("logged"))
        dprintf(STDOUT_FILENO, "rename\n");
    return has("mount-point") ? fail(EBUSY) : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}
