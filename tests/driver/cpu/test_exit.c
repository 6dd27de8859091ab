/* Exit handlers can free things behind a kernel that never ends, and can still wait for one that does. */
// DEVICE: cpu
#include "../../support/threads.h"
#include "../helpers.h"

static CUmodule module;
static CUdeviceptr memory;

static void nap(uint64_t milliseconds) {
    module = load(PTX_HEADER ".visible .entry nap(.param .u64 milliseconds) {\n"
                             ".reg .u64 %left; .reg .pred %p; ld.param.u64 %left, [milliseconds];\n"
                             "again: nanosleep.u32 1000000; sub.u64 %left, %left, 1;\n"
                             "setp.ne.u64 %p, %left, 0; @%p bra again; }");
    memory = upload(NULL, 4);
    CHECK_OK(call_cuLaunchKernel(function_in(module, "nap"), 1, 1, 1, 1, 1, 1, 0, NULL,
                                 ARGUMENTS(&milliseconds), NULL));
}

static void clean_up(void) {
    CHECK_OK(call_cuMemFree(memory));
    CHECK_EXPLAINED(call_cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED, "because the program is exiting");
    CHECK_OK(call_cuDevicePrimaryCtxRelease(0));
}

static void save_results(void) {
    CHECK_OK(call_cuCtxSynchronize());
}

static void *call_exit(void *context) {
    CHECK_OK(call_cuCtxSetCurrent(context));
    exit(0);
}

static void handler_is_newest(void) {
    start_device();
    nap(UINT64_MAX);
    atexit(clean_up);
}

static void another_thread_exits(void) {
    atexit(clean_up);
    CUcontext context = start_device();
    nap(UINT64_MAX);
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, call_exit, context), 0);
    pthread_join(thread, NULL);
}

static void handler_asks_to_wait(void) {
    start_device();
    nap(2500);
    atexit(save_results);
}

int main(void) {
    void (*programs[])(void) = {handler_is_newest, another_thread_exits, handler_asks_to_wait};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (fork() == 0) {
            alarm(60);
            programs[i]();
            return 0;
        }
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        int status;
        CHECK(wait(&status) > 0);
        CHECK_EQUAL(status, 0);
    }
}
