/* The engine keeps to its limits on threads, system calls and pinned memory, and has none on size. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define SIZE (8 * MIB)

static char *memory;
static int fd;

/* A record of the calls that reach the kernel. The pause gives every thread the time to join in. */
static atomic_int inside, most_inside, pause_us;
static atomic_size_t longest;

CUPRIC_API ssize_t pread(int from, void *buf, size_t nbytes, off_t offset) {
    int now = ++inside;
    for (int most = most_inside; now > most && !atomic_compare_exchange_weak(&most_inside, &most, now);) {
    }
    for (size_t most = longest; nbytes > most && !atomic_compare_exchange_weak(&longest, &most, nbytes);) {
    }
    if (pause_us)
        usleep(pause_us);
    inside--;
    return syscall(SYS_pread64, from, buf, nbytes, offset);
}

static CUfileHandle_t handle;

/* -1 is for no setting. */
static void open_with(int parameter, size_t value) {
    if (cuFileUseCount())
        CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    if (parameter >= 0)
        CHECK_CUFILE(cuFileSetParameterSizeT(parameter, value), CU_FILE_SUCCESS);
    handle = register_file(fd);
    most_inside = 0;
    longest = 0;
    pause_us = 10000;
}

static int threads_of_a_read(void) {
    CHECK_EQUAL(cuFileRead(handle, memory, SIZE, 0, 0), SIZE);
    return most_inside;
}

static void threads_and_chunks(void) {
    open_with(-1, 0);
    CHECK_EQUAL(threads_of_a_read() > 1, !has_one_core());
    CHECK(most_inside <= sysconf(_SC_NPROCESSORS_ONLN) && longest > 128 * KIB);
    open_with(CUFILE_PARAM_EXECUTION_MAX_REQUEST_PARALLELISM, 1);
    CHECK_EQUAL(threads_of_a_read(), 1);
    open_with(CUFILE_PARAM_EXECUTION_MIN_IO_THRESHOLD_SIZE_KB, SIZE / KIB);
    CHECK_EQUAL(threads_of_a_read(), 1);
    open_with(CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB, 128);
    threads_of_a_read();
    CHECK_EQUAL(longest, 128 * KIB);

    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileSetParameterBool(CUFILE_PARAM_EXECUTION_PARALLEL_IO, false), CU_FILE_SUCCESS);
    open_with(-1, 0);
    CHECK_EQUAL(threads_of_a_read(), 1);
}

static void batch_threads_and_size(void) {
    enum { ENTRIES = 32 };
    CUfileIOParams_t entries[ENTRIES];
    open_with(CUFILE_PARAM_EXECUTION_MAX_IO_THREADS, 3);
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] = batch_entry(CUFILE_READ, handle, memory, 100, 0, 100 * i, i);
    CUfileBatchHandle_t batch = create_batch(ENTRIES);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, ENTRIES, entries, 0), CU_FILE_SUCCESS);
    cuFileBatchIODestroy(batch);
    CHECK_EQUAL(most_inside, 3);

    open_with(CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, 200);
    cuFileBatchIODestroy(create_batch(200));
    CHECK_CUFILE(cuFileBatchIOSetUp(&batch, 201), CU_FILE_INVALID_VALUE);
}

/* The engine's pinned mappings are the ones that a fork leaves out and that ask for huge pages. */
static size_t marked_bytes(void) {
    bool has_huge_pages = access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0;
    FILE *file = fopen("/proc/self/smaps", "r");
    CHECK(file);
    size_t total = 0, size = 0;
    for (char line[512]; fgets(line, sizeof line, file);) {
        if (strncmp(line, "Size:", 5) == 0)
            size = strtoul(line + 5, NULL, 10) * KIB;
        if (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " dc") &&
            (strstr(line, " hg") || !has_huge_pages))
            total += size;
    }
    fclose(file);
    return total;
}

static void read_in_two_ways(int index) {
    use_first_device();
    CHECK_EQUAL(
        transfer_by(index % 8 ? BLOCKING : IN_STREAM, CUFILE_READ, handle, memory, 100, 0, 100 * index), 100);
}

static void read_blocking(int index) {
    CHECK_EQUAL(cuFileRead(handle, memory, 100, 0, 100 * index), 100);
}

static void pinned_memory(void) {
    open_with(-1, 0);
    size_t before = marked_bytes();
    pause_us = 200000;
    run_together(96, read_in_two_ways);
    size_t pinned = marked_bytes() - before;
    CHECK(pinned >= 32 * MIB && pinned < 256 * MIB);

    open_with(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB, 8 * KIB);
    before = marked_bytes();
    run_together(16, read_blocking);
    pinned = marked_bytes() - before;
    CHECK(pinned > 0 && pinned <= 8 * MIB);
}

/* The file is nearly all hole, and most of the buffer is one window mapped again and again. */
static void beyond_4_gib_in_one_call(void) {
    const size_t window = 16 * MIB, repeated = (size_t)4 << 30, size = repeated + 12345;
    int sparse = memfd_create("sparse", 0), backing = memfd_create("window", 0);
    CHECK(ftruncate(backing, window) == 0 && pwrite(sparse, "end", 3, size - 3) == 3);
    char *buffer =
        mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(buffer != MAP_FAILED);
    for (size_t at = 0; at < repeated; at += window)
        CHECK(mmap(buffer + at, window, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                   backing, 0) != MAP_FAILED);
    open_with(-1, 0);
    pause_us = 0;
    CHECK_EQUAL(cuFileRead(register_file(sparse), buffer, size + 1, 0, 0), size);
    CHECK(strcmp(buffer + size - 3, "end") == 0);
    munmap(buffer, size + 1);
}

int main(int argc, char **argv) {
    alarm(120);
    use_first_device();
    memory = allocate_on_device(SIZE);
    char *contents = random_bytes(SIZE, 1);
    fd = scratch_file(contents, SIZE);
    free(contents);
    CASE(threads_and_chunks);
    CASE(batch_threads_and_size);
    CASE(pinned_memory);
    CASE(beyond_4_gib_in_one_call);
}
