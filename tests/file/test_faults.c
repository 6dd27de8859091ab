/* A failing disk or a changing file gives the right error or a true count. This program's own pread and
 * pwrite stand between the engine and the kernel. */
// LINK: cupric cufile
// MARKERS: faults
#include "../support/threads.h"
#include "helpers.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#define SIZE (3 * MIB)
#define TROUBLE (MIB + 8192)

static enum { HEALTHY, FAILING, TRUNCATING, STUTTERING } disk;
static char *contents;

/* Like the kernel, a call that reaches the trouble stops short, and the next one fails. */
static ssize_t access_disk(long call, int fd, void *memory, size_t size, off_t offset, int failure) {
    static _Thread_local unsigned calls;
    if (disk == FAILING && offset >= (off_t)TROUBLE && offset < (off_t)TROUBLE + 4096) {
        errno = failure;
        return -1;
    }
    if (disk == FAILING && offset < (off_t)TROUBLE)
        size = min_size(size, TROUBLE - offset);
    if (disk == TRUNCATING)
        CHECK_EQUAL(ftruncate(fd, TROUBLE + 5), 0);
    if (disk == STUTTERING && calls++ % 2) {
        errno = EINTR;
        return -1;
    }
    return syscall(call, fd, memory, disk == STUTTERING ? min_size(size, 40960) : size, offset);
}

CUPRIC_API ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    return access_disk(SYS_pread64, fd, buf, nbytes, offset, EIO);
}

CUPRIC_API ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    return access_disk(SYS_pwrite64, fd, (void *)buf, n, offset, ENOSPC);
}

static off_t size_of(int fd) {
    struct stat about;
    CHECK_EQUAL(fstat(fd, &about), 0);
    return about.st_size;
}

static void suffer(io_way way, char *memory, int flags) {
    int plain = scratch_file("", 0), fd = reopen(plain, O_RDWR | flags);
    CUfileHandle_t handle = register_file(fd);
    copy_memory(memory, contents, SIZE);
    disk = FAILING;
    CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, SIZE, 0, 0), SYSTEM_FAILURE(way, ENOSPC));
    CHECK_EQUAL(size_of(fd), TROUBLE);
    disk = STUTTERING;
    CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, SIZE, 0, 0), SIZE);
    CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, SIZE, 1, 0), SIZE - 1);
    check_memory(memory, contents + 1, SIZE - 1);
    disk = FAILING;
    CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, SIZE, 0, 0), SYSTEM_FAILURE(way, EIO));
    disk = TRUNCATING;
    CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, SIZE, 2, 0), TROUBLE + 3);
    check_memory(memory, contents + 2, TROUBLE + 3);
    disk = HEALTHY;
    cuFileHandleDeregister(handle);
    CHECK(close(fd) == 0 && close(plain) == 0);
}

/* Writers take turns along the file, so every block is shared. The last uses plain pwrite. */
enum { WRITERS = 4, STRIPE = 1500, STRIPES = 200 };
static int shared_fd;

static void write_stripes(int index) {
    CUfileHandle_t handle = register_file(reopen(shared_fd, O_WRONLY | O_DIRECT));
    for (off_t at = index * STRIPE; at < STRIPES * STRIPE; at += WRITERS * STRIPE)
        CHECK_EQUAL(index == WRITERS - 1 ? pwrite(shared_fd, contents + at, STRIPE, at)
                                         : cuFileWrite(handle, contents, STRIPE, at, at),
                    STRIPE);
}

static void unaligned_writers_side_by_side(void) {
    static char written[STRIPES * STRIPE + 1];
    shared_fd = scratch_file("", 0);
    run_together(WRITERS, write_stripes);
    CHECK_EQUAL(pread(shared_fd, written, sizeof written, 0), STRIPES * STRIPE);
    CHECK(memcmp(written, contents, STRIPES * STRIPE) == 0);
}

int main(void) {
    static _Alignas(4096) char host[SIZE];
    use_first_device();
    contents = random_bytes(SIZE, 1);
    char *device = allocate_on_device(SIZE);
    for (io_way way = 0; way < WAY_COUNT; way++)
        for (int i = 0; i < 4; i++)
            suffer(way, i / 2 ? host : device, i % 2 ? O_DIRECT : 0);
    unaligned_writers_side_by_side();
}
