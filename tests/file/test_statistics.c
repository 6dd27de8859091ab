/* Statistics count exactly, at each level and from any number of threads. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#define SIZE (64 * KIB)

static CUfileHandle_t handle;
static char *memory;
static CUfileStatsLevel3_t all;
static const CUfileStatsLevel1_t *const basic = &all.detailed.basic;

#define CHECK_COUNTER(counter, good, bad) CHECK(basic->counter.ok == (good) && basic->counter.err == (bad))

static void start_at(int level) {
    CHECK_CUFILE(cuFileSetStatsLevel(level), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileStatsReset(), CU_FILE_SUCCESS);
}

static void fetch(void) {
    CHECK_CUFILE(cuFileGetStatsL3(&all), CU_FILE_SUCCESS);
}

static void closed_driver(void) {
    size_t size;
    CHECK_CUFILE(cuFileStatsStart(), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileStatsStop(), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileStatsReset(), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileGetStatsL3(&all), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileGetBARSizeInKB(0, &size), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileSetStatsLevel(4), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileSetStatsLevel(-1), CU_FILE_INVALID_VALUE);
}

static void each_level_adds_its_own(void) {
    for (int level = 0; level <= 3; level++) {
        start_at(level);
        CHECK_EQUAL(cuFileRead(handle, memory, 10, 0, 0), 10);
        CHECK_CUFILE(cuFileGetStatsL1(&all.detailed.basic), level < 1 ? CU_FILE_INVALID_VALUE : 0);
        CHECK_CUFILE(cuFileGetStatsL2(&all.detailed), level < 2 ? CU_FILE_INVALID_VALUE : 0);
        CHECK_CUFILE(cuFileGetStatsL3(&all), level < 3 ? CU_FILE_INVALID_VALUE : 0);
        CHECK_CUFILE(cuFileSetStatsLevel(3), CU_FILE_SUCCESS);
        fetch();
        CHECK_EQUAL(basic->read_ops.ok, level >= 1);
        CHECK_EQUAL(all.detailed.read_size_kb_hist[0], level >= 2);
        CHECK_EQUAL(all.per_gpu_stats[0].n_total_reads, level >= 3);
    }
}

static void transfers(void) {
    char host[100];
    start_at(3);
    CHECK_EQUAL(cuFileRead(handle, memory, 4096, 0, 0), 4096);
    CHECK_EQUAL(cuFileRead(handle, memory, SIZE, SIZE - 8192, 0), 8192);
    CHECK_EQUAL(transfer_by(IN_STREAM, CUFILE_READ, handle, memory, 8191, 0, 0), 8191);
    CHECK_EQUAL(cuFileRead(handle, host, 100, 0, 0), 100);
    CHECK_EQUAL(cuFileRead(handle, memory, 1, -1, 0), -1);
    CHECK_EQUAL(cuFileWrite(handle, memory, SIZE, 0, 0), SIZE);
    CHECK_EQUAL(cuFileWrite(NULL, memory, 1, 0, 0), -1);
    CHECK_CUFILE(cuFileStatsStop(), CU_FILE_SUCCESS);
    CHECK_EQUAL(cuFileRead(handle, memory, 1, 0, 0), 1);
    CHECK_CUFILE(cuFileStatsStart(), CU_FILE_SUCCESS);

    fetch();
    CHECK_COUNTER(read_ops, 4, 1);
    CHECK_COUNTER(write_ops, 1, 1);
    CHECK(basic->read_bytes == 4096 + 8192 + 8191 + 100 && basic->write_bytes == SIZE);
    CHECK(basic->read_lat_sum_us > 0 && basic->read_lat_avg_us == basic->read_lat_sum_us / 4);
    const uint64_t reads[32] = {1, 2, 1}, writes[32] = {[5] = 1};
    CHECK(memcmp(all.detailed.read_size_kb_hist, reads, sizeof reads) == 0);
    CHECK(memcmp(all.detailed.write_size_kb_hist, writes, sizeof writes) == 0);

    const CUfilePerGpuStats_t *gpu = &all.per_gpu_stats[0];
    CUuuid uuid;
    CHECK_OK(call_cuDeviceGetUuid(&uuid, 0));
    CHECK(all.num_gpus >= 1 && memcmp(gpu->uuid, &uuid, sizeof uuid) == 0);
    CHECK(gpu->n_total_reads == 3 && gpu->n_posix_reads == 3 && gpu->n_reads_err == 1 &&
          gpu->n_nvfs_reads == 0);
    CHECK_EQUAL(gpu->n_unaligned_reads, (uintptr_t)memory % 4096 ? 3 : 1);
    CHECK(gpu->read_bytes == 4096 + 8192 + 8191 && gpu->writes_bytes == SIZE && gpu->n_total_writes == 1);
}

static void registrations(void) {
    CUfileHandle_t other;
    start_at(3);
    cuFileHandleDeregister(register_file(scratch_file("", 0)));
    cuFileHandleDeregister(NULL);
    CHECK_CUFILE(try_register(-1, &other), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBufRegister(memory, 1000, 0), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBufRegister(memory + 1000, 500, 0), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBufRegister(memory, 1000, 0), CU_FILE_MEMORY_ALREADY_REGISTERED);
    CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);
    fetch();
    CHECK_COUNTER(hdl_register_ops, 1, 1);
    CHECK_COUNTER(hdl_deregister_ops, 1, 1);
    CHECK_COUNTER(buf_register_ops, 2, 1);
    CHECK_COUNTER(buf_deregister_ops, 1, 0);
    CHECK_EQUAL(all.per_gpu_stats[0].reg_bytes, 500);
}

static void batches(void) {
    start_at(3);
    CUfileIOParams_t entries[] = {batch_entry(CUFILE_READ, handle, memory, 100, 0, 0, 0),
                                  batch_entry(CUFILE_WRITE, handle, memory, 30, 200, 200, 0),
                                  batch_entry(CUFILE_READ, handle, memory, 1, -1, 0, 0)};
    CUfileBatchHandle_t batch = create_batch(3);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 0, entries, 0), CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 3, entries, 0), CU_FILE_SUCCESS);
    cuFileBatchIODestroy(batch);
    fetch();
    CHECK_COUNTER(batch_setup_ops, 1, 0);
    CHECK_COUNTER(batch_submit_ops, 1, 1);
    CHECK_COUNTER(batch_enqueued_ops, 3, 0);
    CHECK_COUNTER(batch_processed_ops, 2, 1);
    CHECK_COUNTER(batch_complete_ops, 1, 0);
    CHECK_COUNTER(batch_destroy_ops, 1, 0);
    CHECK_COUNTER(read_ops, 0, 0);
    CHECK(basic->batch_read_bytes == 100 && basic->batch_write_bytes == 30);
}

static void read_often(int index) {
    char host[8];
    for (int i = 0; i < 2000; i++)
        CHECK_EQUAL(cuFileRead(handle, host, index + 1, 0, 0), index + 1);
}

static void many_threads(void) {
    start_at(3);
    run_together(8, read_often);
    fetch();
    CHECK_COUNTER(read_ops, 16000, 0);
    CHECK_EQUAL(basic->read_bytes, 2000 * 36);
}

static void bar_size(void) {
    size_t size = 0;
    CHECK_CUFILE(cuFileGetBARSizeInKB(0, &size), CU_FILE_SUCCESS);
    CHECK(size >= 1024);
    printf("BAR: %zu KiB\n", size);
    CHECK_CUFILE(cuFileGetBARSizeInKB(99, &size), CU_FILE_INVALID_VALUE);
}

int main(void) {
    closed_driver();
    use_first_device();
    char *contents = random_bytes(SIZE, 1);
    handle = register_file(scratch_file(contents, SIZE));
    free(contents);
    memory = allocate_on_device(SIZE);
    each_level_adds_its_own();
    transfers();
    registrations();
    batches();
    many_threads();
    bar_size();
}
