/* Transfers long enough for threads to claim runs of chunks, and for a write to be flushed as it goes. */
// LINK: cupric cufile
// MARKERS: slow_under_asan slow_under_tsan
#include "helpers.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define SIZE (72 * MIB + 4321)
#define OFFSET 777

static char *contents, *memory;

static void write_and_read_back(void) {
    int fd = scratch_file("", 0);
    CUfileHandle_t handle = register_file(fd);
    CHECK_EQUAL(cuFileWrite(handle, memory, SIZE, OFFSET, 0), SIZE);
    struct stat status;
    CHECK(fsync(fd) == 0 && fstat(fd, &status) == 0);
    CHECK_EQUAL(status.st_size, OFFSET + SIZE);
    CHECK((size_t)status.st_blocks * 512 < SIZE + MIB);

    /* The file ends in the middle of a run, and no byte beyond that may change. */
    const size_t kept = 27 * MIB + 5;
    char *spare = allocate_on_device(SIZE);
    for (size_t length = SIZE;; length = kept) {
        CHECK(ftruncate(fd, OFFSET + (off_t)length) == 0);
        CHECK_EQUAL(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
        CHECK_OK(call_cuMemsetD8((CUdeviceptr)spare, 0, SIZE));
        CHECK_OK(call_cuCtxSynchronize());
        CHECK_EQUAL(cuFileRead(handle, spare, SIZE, OFFSET, 0), length);
        memset(contents + length, 0, SIZE - length);
        check_memory(spare, contents, SIZE);
        if (length == kept)
            break;
    }
    CHECK_OK(call_cuMemFree((CUdeviceptr)spare));
    cuFileHandleDeregister(handle);
    close(fd);
}

static void a_failed_write_adds_no_bytes(void) {
    int fd = scratch_file("", 0);
    CUfileHandle_t handle = register_file(fd);
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3 * MIB, before.rlim_max}) == 0);
    CHECK_IO_FAILS(cuFileWrite(handle, memory, SIZE, 0, 0), EFBIG);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    struct stat status;
    CHECK(fstat(fd, &status) == 0);
    CHECK_EQUAL(status.st_size, 3 * MIB);
    CHECK((size_t)status.st_blocks * 512 < SIZE);
    cuFileHandleDeregister(handle);
    close(fd);
}

int main(int argc, char **argv) {
    use_first_device();
    contents = random_bytes(SIZE, 1);
    memory = allocate_on_device(SIZE);
    copy_memory(memory, contents, SIZE);
    CASE(write_and_read_back);
    CASE(a_failed_write_adds_no_bytes);
    free(contents);
    return 0;
}
