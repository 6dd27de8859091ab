/* The engine follows memory to its context, leaves the caller's context alone, and outlives contexts. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#define SIZE (3 * MIB + 5)

static char *contents;
static CUfileHandle_t handle;
static void *target;

static CUcontext current_context(void) {
    CUcontext context;
    CHECK_OK(call_cuCtxGetCurrent(&context));
    return context;
}

static void read_and_check(void) {
    void *memory = allocate_on_device(SIZE);
    CUcontext before = current_context();
    CHECK_EQUAL(cuFileRead(handle, memory, SIZE, 0, 0), SIZE);
    CHECK(current_context() == before);
    check_memory(memory, contents, SIZE);
    CHECK_OK(call_cuMemFree((CUdeviceptr)memory));
}

static void read_without_context(int index) {
    (void)index;
    CHECK_EQUAL(cuFileRead(handle, target, SIZE, 0, 0), SIZE);
    CHECK(current_context() == NULL);
}

static void read_at_once(int index) {
    use_first_device();
    void *memory = allocate_on_device(SIZE);
    for (int round = is_quick() ? 2 : 0; round < 3; round++) {
        size_t offset = (size_t)index * 1001 + round;
        CHECK_EQUAL(cuFileRead(handle, memory, SIZE, offset, 0), SIZE - offset);
        check_memory(memory, contents + offset, SIZE - offset);
    }
    CHECK_OK(call_cuMemFree((CUdeviceptr)memory));
}

int main(void) {
    cupric_device *device = use_first_device();
    contents = random_bytes(SIZE, 1);
    handle = register_file(scratch_file(contents, SIZE));

    cupric_buffer *pooled;
    CHECK_OK(cupric_buffer_create(device, SIZE, cupric_stream_default(), &pooled));
    CHECK_OK(cupric_device_sync(device));
    void *kinds[] = {allocate_on_device(SIZE), cupric_buffer_address(pooled)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        target = kinds[i];
        run_together(1, read_without_context);
        check_memory(target, contents, SIZE);
    }
    cupric_buffer_release(pooled);

    run_together(48, read_at_once); /* more threads than there are staging buffers */

    for (int round = 0; round < 3; round++) {
        CUcontext context;
        CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
        read_and_check();
        CHECK_OK(call_cuCtxDestroy(context));
        read_and_check();
        CHECK_OK(call_cuDevicePrimaryCtxReset(0));
        CHECK_OK(cupric_device_set_current(device));
        read_and_check();
    }
    CHECK_OK(call_cuDevicePrimaryCtxReset(0));
    CHECK_CUFILE(cuFileDriverClose_v2(), CU_FILE_SUCCESS);
}
