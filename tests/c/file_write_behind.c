/* A large write is started on its way to the disk by another thread, and only where it has been written. */
#include "check.h"

#include <cupric/file.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20, SIZE = 40 * MEBIBYTE, OFFSET = 12345 };

static _Atomic off_t started = OFFSET;
static bool waits_for_a_step;

__attribute__((visibility("default"))) int sync_file_range(int fd, off_t offset, off_t count,
                                                           unsigned flags) {
    struct stat status;
    CHECK(fstat(fd, &status) == 0 && offset + count <= status.st_size);
    CHECK(syscall(SYS_gettid) != getpid());
    CHECK_EQUAL(flags, SYNC_FILE_RANGE_WRITE); /* a flag that waits would take fsync's errors */
    CHECK_EQUAL(offset, started);
    started = offset + count;
    return -1; /* which the write must not mind */
}

__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    for (int i = 0; waits_for_a_step && offset > SIZE / 2 && started == OFFSET && i < 30000; i++)
        usleep(1000);
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int main(void) {
    static unsigned char data[SIZE], found[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (unsigned char)(i % 251);
    char path[] = "/tmp/cupric-behind-XXXXXX";
    int fd = mkstemp(path);
    cupric_file *file;
    CHECK_OK(cupric_file_open(path, CUPRIC_FILE_WRITE, &file));
    unlink(path);

    CHECK_OK(cupric_file_write(file, data, SIZE / 2, OFFSET));
    CHECK_EQUAL(started, OFFSET);
    CHECK_OK(cupric_file_resize(file, 0));

    waits_for_a_step = true;
    CHECK_OK(cupric_file_write(file, data, SIZE, OFFSET));
    CHECK(started > OFFSET);
    CHECK(pread(fd, found, SIZE, OFFSET) == SIZE && memcmp(found, data, SIZE) == 0);
    CHECK_OK(cupric_file_close(file));
    return 0;
}
