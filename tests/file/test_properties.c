/* Random transfers agree with pread and pwrite on a twin of the file, including every byte around them: by
 * each kind of call, memory and descriptor, on the working directory's file system and on tmpfs, and again as
 * a user who may only read the file. */
// LINK: cupric cufile
// MARKERS: properties slow_under_tsan
#include "../support/random.h"
#include "helpers.h"

#include <grp.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define SPAN (5 * MIB)
#define NOBODY 65534

typedef struct {
    int fd, twin;
} file_pair;

static unsigned seed = 2026;
static char *noise, *model, *ours, *theirs;
static void *kinds[6];
static size_t transfers;
static int rounds;

static bool one_in(int chances) {
    return rand_r(&seed) % chances == 0;
}

/* Sizes of every magnitude, often on a block's edge or next to it. */
static size_t pick(size_t limit) {
    size_t value = (size_t)rand_r(&seed) % (limit + 1);
    if (!one_in(3))
        value >>= rand_r(&seed) % 20;
    if (one_in(2))
        value = value / 4096 * 4096 + one_in(4);
    return min_size(value, limit);
}

static void compare_files(file_pair files) {
    ssize_t size = pread(files.twin, theirs, SPAN + 1, 0);
    CHECK_EQUAL(pread(files.fd, ours, SPAN + 1, 0), size);
    CHECK(size >= 0 && memcmp(ours, theirs, size) == 0);
}

static void transfer_once(file_pair files, CUfileOpcode_t opcode, CUfileHandle_t handle, bool may_write,
                          char *memory) {
    size_t size = pick(SPAN), offset = pick(SPAN - size), base_offset = pick(SPAN - size);
    io_way way = rand_r(&seed) % WAY_COUNT;
    memcpy(model + base_offset, noise + pick(SPAN - size), size);
    copy_memory(memory + base_offset, model + base_offset, size);
    ssize_t count = transfer_by(way, opcode, handle, memory, size, offset, base_offset);
    if (opcode == CUFILE_READ) {
        CHECK_EQUAL(count, pread(files.twin, model + base_offset, size, offset));
        copy_memory(ours, memory, SPAN);
        CHECK(memcmp(ours, model, SPAN) == 0);
    } else {
        CHECK_EQUAL(count, may_write || !size ? pwrite(files.twin, model + base_offset, size, offset)
                                              : SYSTEM_FAILURE(way, EBADF));
        compare_files(files);
    }
    transfers++;
}

static void exercise(file_pair files, char *memory, int flags, bool may_write) {
    int read_fd = reopen(files.fd, O_RDONLY | flags);
    int write_fd = reopen(files.fd, (!may_write ? O_RDONLY : one_in(2) ? O_WRONLY : O_RDWR) | flags);
    int write_flags = fcntl(write_fd, F_GETFL);
    CUfileHandle_t reader = register_file(read_fd), writer = register_file(write_fd);
    copy_memory(memory, model, SPAN);
    for (int round = 0; round < (may_write ? rounds : rounds / 2); round++) {
        bool is_write = one_in(3);
        transfer_once(files, is_write ? CUFILE_WRITE : CUFILE_READ, is_write ? writer : reader, may_write,
                      memory);
    }
    CHECK(lseek(read_fd, 0, SEEK_CUR) == 0 && lseek(write_fd, 0, SEEK_CUR) == 0);
    CHECK_EQUAL(fcntl(write_fd, F_GETFL), write_flags);
    cuFileHandleDeregister(reader);
    cuFileHandleDeregister(writer);
    CHECK(close(read_fd) == 0 && close(write_fd) == 0);
}

/* tmpfs refuses O_DIRECT before Linux 6.6. */
static int direct_flag(int fd) {
    struct statfs about;
    int direct = try_reopen(fd, O_RDONLY | O_DIRECT);
    CHECK(direct >= 0 ? close(direct) == 0 : fstatfs(fd, &about) == 0 && about.f_type == TMPFS_MAGIC);
    return direct >= 0 ? O_DIRECT : O_SYNC;
}

static void exercise_all(file_pair files, bool may_write) {
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        off_t size = (off_t)(SPAN / 4 + pick(SPAN / 2));
        CHECK(ftruncate(files.fd, size) == 0 && ftruncate(files.twin, size) == 0);
        CHECK(pwrite(files.fd, noise + i, size, 0) == size && pwrite(files.twin, noise + i, size, 0) == size);
        exercise(files, kinds[i / 2], i % 2 ? direct_flag(files.fd) : 0, may_write);
    }
}

int main(void) {
    cupric_device *device = use_first_device();
    seed += (unsigned)number_in("SEED");
    rounds = is_quick() ? 4 : 24;
    noise = random_bytes(SPAN, 1), model = random_bytes(SPAN, 2);
    ours = random_bytes(SPAN + 1, 3), theirs = random_bytes(SPAN + 1, 4);
    cupric_buffer *pooled;
    CUdeviceptr managed;
    CHECK_OK(cupric_buffer_create(device, SPAN, cupric_stream_default(), &pooled));
    CHECK_OK(call_cuMemAllocManaged(&managed, SPAN, CU_MEM_ATTACH_GLOBAL));
    CHECK_OK(cupric_device_sync(device));
    static _Alignas(4096) char plain[SPAN];
    memcpy(kinds,
           (void *[]){allocate_on_device(SPAN), allocate_on_device(SPAN), cupric_buffer_address(pooled),
                      (void *)managed, allocate_pinned(SPAN), plain},
           sizeof kinds);
    CHECK_CUFILE(cuFileBufRegister(kinds[0], SPAN, 0), CU_FILE_SUCCESS);

    const char *folders[] = {".", "/dev/shm"};
    file_pair files[COUNT_OF(folders)];
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        files[i] = (file_pair){scratch_file_in(folders[i], "", 0), scratch_file_in(folders[i], "", 0)};
        exercise_all(files[i], true);
        CHECK_EQUAL(fchmod(files[i].fd, 0444), 0);
    }
    if (getuid() == 0)
        CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        CHECK(try_reopen(files[i].fd, O_WRONLY) < 0 && errno == EACCES);
        exercise_all(files[i], false);
    }
    cupric_buffer_release(pooled);
    printf("%zu transfers agree\n", transfers);
}
