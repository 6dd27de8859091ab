/* The engine leaves its host process as it found it. */
#include "file_support.h"
#include "threads.h"

#include <link.h>

#define SIZE (4 * MIB)

static char *contents;
static int fd;
static CUfileHandle_t handle;

static void read_into_host(void) {
    static char memory[SIZE];
    memset(memory, 0, SIZE);
    CHECK_EQUAL(cuFileRead(handle, memory, SIZE, 0, 0), SIZE);
    CHECK(memcmp(memory, contents, SIZE) == 0);
}

static int is_driver(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(info->dlpi_name, "libcuda.so") || strstr(info->dlpi_name, "libcupric_cpu");
}

static void sees_parents_lock(void) {
    struct flock probe = {.l_type = F_WRLCK};
    CHECK_EQUAL(fcntl(fd, F_GETLK, &probe), 0);
    CHECK_EQUAL(probe.l_type, F_WRLCK);
}

static void unaligned_direct_write_keeps_locks(void) {
    CUfileHandle_t direct = register_file(reopen(fd, O_WRONLY | O_DIRECT));
    CHECK_EQUAL(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    CHECK_EQUAL(cuFileWrite(direct, contents, 10000, 77, 77), 10000);
    run_in_child(sees_parents_lock);
}

static void offsets_beyond_4_gib(void) {
    const off_t far = ((off_t)5 << 30) + 1;
    char *memory = allocate_on_device(SIZE);
    CUfileHandle_t sparse = register_file(scratch_file("", 0));
    CHECK_EQUAL(cuFileWrite(sparse, contents, SIZE, far, 0), SIZE);
    CHECK_EQUAL(cuFileRead(sparse, memory, SIZE, far + 9, 0), SIZE - 9);
    check_memory(memory, contents + 9, SIZE - 9);
}

static size_t mapped_pages(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line, NULL, 10);
}

static void last_close_frees_staging(void) {
    size_t before = mapped_pages();
    CHECK_CUFILE(cuFileDriverClose_v2(), CU_FILE_SUCCESS);
    CHECK(mapped_pages() + 2 * MIB / (size_t)getpagesize() <= before);
}

int main(void) {
    contents = random_bytes(SIZE, 1);
    handle = register_file(fd = scratch_file(contents, SIZE));
    read_into_host();
    CHECK(!dl_iterate_phdr(is_driver, NULL));
    run_in_child(read_into_host);
    unaligned_direct_write_keeps_locks();

    use_first_device();
    offsets_beyond_4_gib();
    run_in_child(read_into_host);
    last_close_frees_staging();
}
