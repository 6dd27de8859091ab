/* Transfers on drivers with a watchdog, with no PTX compiler or that cannot register memory, and beside
 * contexts that are being destroyed. test_limited_drivers.py runs other programs on such drivers. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"
#include "limited_driver.h"

#define SIZE (3 * MIB + 77)

static char *contents;
static driver_watch *watch;

static void read_in_every_way(CUfileHandle_t handle, size_t size) {
    for (io_way way = 0; way < WAY_COUNT; way++) {
        char *memory = allocate_on_device(size);
        CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, size, way, 0), size);
        check_memory(memory, contents + way, size);
        CHECK_OK(call_cuMemFree((CUdeviceptr)memory));
    }
}

/* This file answers only while no kernel is running, so a kernel that waits for it hangs the test. */
static char stored[SIZE];

static ssize_t read_when_idle(const void *object, char *memory, size_t size, loff_t offset,
                              const cufileRDMAInfo_t *rdma) {
    (void)object, (void)rdma;
    while (watch->running_kernels)
        usleep(100);
    memcpy(memory, stored + offset, size);
    return (ssize_t)size;
}

static ssize_t write_when_idle(const void *object, const char *memory, size_t size, loff_t offset,
                               const cufileRDMAInfo_t *rdma) {
    (void)object, (void)rdma;
    while (watch->running_kernels)
        usleep(100);
    memcpy(stored + offset, memory, size);
    return (ssize_t)size;
}

static void watchdog_has_no_kernel_wait_for_the_file(void) {
    watch = use_limited_driver("watchdog watched");
    use_first_device();
    CUfileHandle_t handle =
        register_callbacks(stored, &(CUfileFSOps_t){.read = read_when_idle, .write = write_when_idle});
    char *kinds[] = {allocate_on_device(SIZE), allocate_pinned(SIZE)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        memset(stored, 0, SIZE);
        copy_memory(kinds[i], contents, SIZE);
        CHECK_EQUAL(transfer_by(IN_STREAM, CUFILE_WRITE, handle, kinds[i], SIZE, 0, 0), SIZE);
        CHECK_EQUAL(transfer_by(IN_STREAM, CUFILE_READ, handle, kinds[i], SIZE - 9, 9, 0), SIZE - 9);
        check_memory(kinds[i], contents + 9, SIZE - 9);
    }
    CHECK_EQUAL(transfer_by(IN_STREAM, CUFILE_READ, handle, kinds[0], (size_t)1 << 60, 0, 0), -5016);
}

static CUfileHandle_t shared_handle;
static CUstream shared_stream;

static void read_on_shared_stream(int index) {
    use_first_device();
    const size_t size = 600 * KIB;
    char *memory = allocate_on_device(size);
    late_arguments late = {size, 1000 * index, 0, 0};
    QUEUE(CUFILE_READ, shared_handle, memory, &late, shared_stream);
    CHECK_OK(call_cuStreamSynchronize(shared_stream));
    CHECK_EQUAL(late.result, size);
    check_memory(memory, contents + late.offset, size);
}

static void watchdog_lets_threads_share_a_stream(void) {
    use_limited_driver("watchdog");
    use_first_device();
    shared_handle = register_file(scratch_file(contents, SIZE));
    shared_stream = create_stream();
    run_together(8, read_on_shared_stream);
}

static void linker_stands_in_for_the_ptx_compiler(void) {
    use_limited_driver("no-jit");
    use_first_device();
    read_in_every_way(register_file(scratch_file(contents, SIZE)), 100000);
}

static void no_compiler_at_all_names_the_remedy(void) {
    use_limited_driver("no-jit");
    setenv("CUPRIC_NVJITLINK_LIBRARY", "/nowhere/libnvJitLink.so", 1);
    use_first_device();
    CUfileHandle_t handle = register_file(scratch_file(contents, 100));
    char *memory = allocate_on_device(100);
    late_arguments late = {100, 0, 0, 0};
    CUfileError_t result = try_queue(CUFILE_READ, handle, memory, &late, create_stream());
    CHECK_CUFILE(result, CU_FILE_CUDA_DRIVER_ERROR);
    CHECK_EQUAL(result.cu_err, CUDA_ERROR_JIT_COMPILATION_DISABLED);
    CHECK_CONTAINS(cupric_error_message(),
                   "Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT, or install nvJitLink");
    CHECK_EQUAL(cuFileRead(handle, memory, 100, 0, 0), 100);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}

static void open_with_least_staging(void) {
    CHECK_CUFILE(cuFileSetParameterSizeT(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB, 4 * KIB), 0);
    shared_handle = register_file(scratch_file(contents, SIZE));
}

static void other_contexts_are_left_alone(void) {
    watch = use_limited_driver("watched");
    use_first_device();
    open_with_least_staging();
    CUcontext other;
    CHECK_OK(call_cuCtxCreate(&other, NULL, 0, 0));
    read_in_every_way(shared_handle, 20000);
    CHECK_OK(call_cuCtxPopCurrent(&other));
    watch->forbidden_context = other;
    read_in_every_way(shared_handle, 20000);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}

static atomic_bool is_over;

static void read_or_destroy(int index) {
    use_first_device();
    for (int round = 0; index == 0 && round < 5; round++) {
        CUcontext context;
        CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
        read_in_every_way(shared_handle, 20000);
        CHECK_OK(call_cuCtxDestroy(context));
    }
    while (index && !is_over)
        read_in_every_way(shared_handle, 20000);
    is_over = true;
}

static void contexts_are_destroyed_during_transfers(void) {
    use_first_device();
    open_with_least_staging();
    run_together(3, read_or_destroy);
}

int main(void) {
    contents = random_bytes(SIZE, 1);
    run_in_child(watchdog_has_no_kernel_wait_for_the_file);
    run_in_child(watchdog_lets_threads_share_a_stream);
    run_in_child(linker_stands_in_for_the_ptx_compiler);
    run_in_child(no_compiler_at_all_names_the_remedy);
    run_in_child(other_contexts_are_left_alone);
    run_in_child(contexts_are_destroyed_during_transfers);
}
