/* The engine leaves its host process as it found it. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"
#include "resource_usage.h"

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

static void direct_read_stops_at_the_end_of_the_file(void) {
    static _Alignas(4096) char memory[4 * 4096];
    memcpy(memory, contents + 1, sizeof memory);
    CUfileHandle_t direct = register_file(reopen(scratch_file(contents, 5000), O_RDONLY | O_DIRECT));
    CHECK_EQUAL(cuFileRead(direct, memory, sizeof memory, 0, 0), 5000);
    CHECK(memcmp(memory, contents, 5000) == 0);
    CHECK(memcmp(memory + 5000, contents + 5001, sizeof memory - 5000) == 0);
}

static void *read_until_cancelled(void *size) {
    static char memory[SIZE];
    for (;;) {
        CHECK_EQUAL(cuFileRead(handle, memory, (size_t)size, 0, 0), (size_t)size);
        pthread_testcancel();
    }
}

static void read_a_little(void) {
    char byte;
    CHECK_EQUAL(cuFileRead(handle, &byte, 1, 0, 0), 1);
}

static void forks_and_cancellation_during_reads(void) {
    const size_t sizes[] = {1, SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        pthread_t reader;
        CHECK_EQUAL(pthread_create(&reader, NULL, read_until_cancelled, (void *)sizes[i]), 0);
        for (int forks = 0; forks < 40; forks++)
            run_in_child(read_a_little);
        pthread_cancel(reader);
        pthread_join(reader, NULL);
        read_into_host();
    }
}

static void workers_start_once(void) {
    size_t before = thread_count();
    read_a_little();
    CHECK_EQUAL(thread_count(), before);
    read_into_host();
    size_t after = thread_count();
    CHECK(after > before || has_one_core());
    read_into_host();
    CHECK_EQUAL(thread_count(), after);
}

static void idle_workers_sleep(void) {
    read_into_host();
    CHECK_EQUAL(transfer_by(IN_BATCH, CUFILE_READ, handle, &(char){0}, 1, 0, 0), 1);
    usleep(100000);
    clock_t before = clock();
    usleep(200000);
    CHECK(clock() - before < CLOCKS_PER_SEC / 100);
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

static void last_close_frees_staging(void) {
    size_t before = status_kib("VmSize:");
    CHECK_CUFILE(cuFileDriverClose_v2(), CU_FILE_SUCCESS);
    CHECK(status_kib("VmSize:") + 2 * KIB <= before);
}

int main(void) {
    contents = random_bytes(SIZE, 1);
    handle = register_file(fd = scratch_file(contents, SIZE));
    workers_start_once();
    idle_workers_sleep();
    direct_read_stops_at_the_end_of_the_file();
    forks_and_cancellation_during_reads();
    CHECK(!dl_iterate_phdr(is_driver, NULL));
    run_in_child(read_into_host);
    unaligned_direct_write_keeps_locks();

    use_first_device();
    offsets_beyond_4_gib();
    run_in_child(read_into_host);
    last_close_frees_staging();
}
