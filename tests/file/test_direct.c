/* O_DIRECT on a disk with large blocks, and what an unaligned write does to the program's descriptors. This
 * program's own statx, pread and pwrite stand between the engine and the kernel. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define SIZE (3 * MIB)

static char *contents;
static uint32_t alignment[2] = {512, 512}; /* of memory, and of offsets */
static atomic_int buffered_writes;
static void (*during_buffered_write)(void);

CUPRIC_API int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf) {
    int result = (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
    buf->stx_mask |= mask & 0x2000;
    memcpy((char *)buf + 0x98, alignment, sizeof alignment);
    return result;
}

static ssize_t access_disk(long call, int fd, uintptr_t memory, size_t size, off_t offset) {
    bool is_direct = syscall(SYS_fcntl, fd, F_GETFL) & O_DIRECT;
    if (is_direct && (memory % alignment[0] || size % alignment[1] || offset % alignment[1])) {
        errno = EINVAL;
        return -1;
    }
    buffered_writes += !is_direct && call == SYS_pwrite64;
    if (!is_direct && during_buffered_write)
        during_buffered_write();
    return syscall(call, fd, memory, size, offset);
}

CUPRIC_API ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    return access_disk(SYS_pread64, fd, (uintptr_t)buf, nbytes, offset);
}

CUPRIC_API ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    return access_disk(SYS_pwrite64, fd, (uintptr_t)buf, n, offset);
}

static void large_blocks(void) {
    const uint32_t disks[][2] = {{512, 16384}, {65536, 65536}, {512, 3 * 4096}};
    use_first_device();
    char *kinds[] = {allocate_on_device(SIZE), malloc(SIZE)};
    unsigned seed = 1;
    for (size_t trial = 0; trial < COUNT_OF(disks) * COUNT_OF(kinds) * WAY_COUNT; trial++) {
        memcpy(alignment, disks[trial % COUNT_OF(disks)], sizeof alignment);
        char *memory = kinds[trial / COUNT_OF(disks) % COUNT_OF(kinds)];
        io_way way = trial / COUNT_OF(disks) / COUNT_OF(kinds);
        size_t size = SIZE / 4 + rand_r(&seed) % (SIZE / 2), offset = 4096 + rand_r(&seed) % 100000;
        CUfileHandle_t handle = register_file(reopen(scratch_file("", 0), O_RDWR | O_DIRECT));
        copy_memory(memory, contents, size);
        buffered_writes = 0;
        CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, size, offset, 0), size);
        CHECK(buffered_writes <= 2 || alignment[1] == 3 * 4096); /* only the two ends */
        CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, size, offset + 5, 1), size - 5);
        check_memory(memory + 1, contents + 5, size - 5);
    }
    free(kinds[1]);
}

static int locked, pipe_ends[2];
static sem_t is_writing, may_go_on;

static void pause_the_write(void) {
    sem_post(&is_writing);
    sem_wait(&may_go_on);
}

static void write_or_close(int index) {
    if (index) {
        CUfileHandle_t handle = register_file(reopen(scratch_file("", 0), O_RDWR | O_DIRECT));
        CHECK_EQUAL(cuFileWrite(handle, contents, 100, 7, 0), 100);
        return;
    }
    sem_wait(&is_writing);
    int again = reopen(locked, O_RDWR);
    CHECK(close(locked) == 0 && close(pipe_ends[1]) == 0);
    CHECK_EQUAL(flock(again, LOCK_EX | LOCK_NB), 0);
    struct pollfd reader = {.fd = pipe_ends[0]};
    CHECK(poll(&reader, 1, 0) == 1 && reader.revents & POLLHUP);
    sem_post(&may_go_on);
}

static void closing_takes_effect_during_an_unaligned_write(void) {
    locked = scratch_file("", 0);
    CHECK(flock(locked, LOCK_EX) == 0 && pipe(pipe_ends) == 0);
    CHECK(sem_init(&is_writing, 0, 0) == 0 && sem_init(&may_go_on, 0, 0) == 0);
    during_buffered_write = pause_the_write;
    run_together(2, write_or_close);
}

static void likewise_before_linux_5_9(void) {
    struct sock_filter no_close_range[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                      &(struct sock_fprog){COUNT_OF(no_close_range), no_close_range}),
                0);
    closing_takes_effect_during_an_unaligned_write();
}

int main(void) {
    alarm(120);
    contents = random_bytes(SIZE, 1);
    run_in_child(closing_takes_effect_during_an_unaligned_write);
    run_in_child(likewise_before_linux_5_9);
    large_blocks();
}
