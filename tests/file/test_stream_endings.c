/* A process may exit, and a stream may fail, with transfers still queued. */
// LINK: cupric cufile
#include "../driver/helpers.h"
#include "../support/threads.h"
#include "helpers.h"

#define SIZE (4 * MIB)
#define QUEUED 4

static CUfileHandle_t handle;
static CUstream stream;
static late_arguments late[QUEUED];

static void start(void) {
    start_device();
    char *contents = random_bytes(SIZE, 1);
    handle = register_file(scratch_file(contents, SIZE));
    free(contents);
    stream = create_stream();
    CHECK_CUFILE(cuFileStreamRegister(stream, 0), CU_FILE_SUCCESS);
}

static void queue_reads(void) {
    void *memory = allocate_on_device(SIZE);
    for (int i = 0; i < QUEUED; i++) {
        late[i] = (late_arguments){SIZE, 0, 0, 0};
        QUEUE(CUFILE_READ, handle, memory, &late[i], stream);
    }
}

static void exit_in_the_middle(void) {
    start();
    queue_reads();
    while (__atomic_load_n(&late[0].result, __ATOMIC_ACQUIRE) == NO_RESULT)
        sched_yield();
    exit(0);
}

static void fail_first(void) {
    start();
    CUfunction trap = function_in(load(PTX_HEADER ".visible .entry stop() { trap; }"), "stop");
    atomic_uint *gate = allocate_pinned(sizeof *gate);
    CHECK_OK(call_cuStreamWaitValue32(stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_GEQ));
    CHECK_OK(call_cuLaunchKernel(trap, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    queue_reads();
    *gate = 1;
    CHECK(call_cuStreamSynchronize(stream) != CUPRIC_OK);
    /* A failed stream does not wait for its callbacks. */
    while (cuFileDriverClose().err == CU_FILE_DRIVER_CLOSING)
        sched_yield();
    CHECK_EQUAL(cuFileUseCount(), 0);
    for (int i = 0; i < QUEUED; i++)
        CHECK_EQUAL(late[i].result, NO_RESULT);
}

int main(void) {
    run_in_child(exit_in_the_middle);
    run_in_child(fail_first);
}
