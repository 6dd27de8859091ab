/* A process exits while its threads transfer in every way. It ends with its own status, and a handler that
 * runs late, after the driver's own, can still read a handle and deregister it. */
// LINK: cupric cufile
// MARKERS: races
#include "races.h"

static int original;
static CUfileHandle_t handle;
static char *memories[WAY_COUNT];
static atomic_size_t counts[WAY_COUNT];
static atomic_bool is_exiting;

/* Nothing here is checked once the exit has begun, as NVIDIA's driver then refuses calls. */
static void *keep_writing(void *argument) {
    io_way way = (io_way)(uintptr_t)argument;
    use_first_device();
    for (late_arguments late;; counts[way]++) {
        late = (late_arguments){size_for(way), 0, 0, 0};
        if (way != IN_STREAM)
            late.result = try_transfer(way, CUFILE_WRITE, handle, memories[way], late.size, 0);
        else if (try_queue(CUFILE_WRITE, handle, memories[way], &late, CU_STREAM_PER_THREAD).err ||
                 call_cuStreamSynchronize(CU_STREAM_PER_THREAD) != CUPRIC_OK)
            break;
        if (late.result != (ssize_t)late.size)
            break;
    }
    CHECK(is_exiting);
    for (;;)
        pause();
}

static void read_and_deregister(void) {
    static char memory[FILE_SIZE];
    for (io_way way = BLOCKING; way <= IN_BATCH; way++) {
        memset(memory, 0, FILE_SIZE);
        CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, FILE_SIZE, 0, 0), FILE_SIZE);
        CHECK(memcmp(memory, contents, FILE_SIZE) == 0);
    }
    cuFileHandleDeregister(handle);
    CUfileOpError code = cuFileDriverClose().err;
    CHECK(code == CU_FILE_SUCCESS || code == CU_FILE_DRIVER_CLOSING);
}

static void start(void) {
    atexit(read_and_deregister);
    use_first_device();
    handle = register_file(original);
    for (io_way way = 0; way < WAY_COUNT; way++)
        put_bytes(memories[way] = allocate_on_device(ROOM), contents, ROOM);
}

static void exit_under_load(void) {
    start();
    for (uintptr_t way = 0; way < WAY_COUNT; way++)
        CHECK_EQUAL(pthread_create(&(pthread_t){0}, NULL, keep_writing, (void *)way), 0);
    while (!counts[BLOCKING] || !counts[IN_BATCH] || !counts[IN_STREAM])
        usleep(100);
    pause_at_random();
    is_exiting = true;
    exit(0);
}

static void exit_with_a_transfer_that_never_starts(void) {
    static late_arguments late = {ROOM, 0, 0, 0};
    start();
    CUstream stream = create_stream();
    CHECK_CUFILE(cuFileStreamRegister(stream, 0), CU_FILE_SUCCESS);
    CHECK_OK(call_cuStreamWaitValue32(stream, (CUdeviceptr)allocate_pinned(4), 1, CU_STREAM_WAIT_VALUE_GEQ));
    QUEUE(CUFILE_READ, handle, *memories, &late, stream);
    exit(0);
}

int main(void) {
    original = full_file();
    size_t exits = 0;
    for (quota left = quota_of(2, 1); quota_continues(&left); exits++) {
        below(2); /* so that each child pauses for another time */
        run_in_child(exit_under_load);
        check_file(original, contents);
    }
    run_in_child(exit_with_a_transfer_that_never_starts);
    printf("%zu exits\n", exits);
}
