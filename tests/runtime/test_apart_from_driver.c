/* The runtime works when it is linked apart from its driver, and has only a cuGetProcAddress to go by. */
// LINK: cupric_base cupric_cpu
// SOURCES: ../../src/runtime/*.c
// DEVICE: cpu
#include "../support/check.h"
#include "cpu/api/exports.h"
#include "generated/runtime_api.h"
#include "runtime/runtime.h"

#define CALL(name, ...) ((PFN_##name)runtime_find_function(#name, false))(__VA_ARGS__)
#define CALL_PER_THREAD(name, ...) ((PFN_##name)runtime_find_function(#name, true))(__VA_ARGS__)

#define CHECK_EXPLAINED(call, status, part)                     \
    do {                                                        \
        CHECK_EQUAL(call, status);                              \
        CHECK_CONTAINS(CALL(cudaGetErrorString, status), part); \
    } while (0)

/* The CPU device, as if it were too old for one function. */
static CUresult look_up(const char *name, void **function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *found) {
    return cupric_cpu_get_proc_address(strcmp(name, "cuMemGetInfo") ? name : "absent", function, version,
                                       flags, found);
}

static void bytes_make_a_round_trip(void) {
    char text[6] = "";
    void *memory;
    CHECK_EQUAL(CALL(cudaMalloc, &memory, sizeof text), cudaSuccess);
    CHECK_EQUAL(CALL(cudaMemcpy, memory, "hello", sizeof text, cudaMemcpyHostToDevice), cudaSuccess);
    CHECK_EQUAL(CALL(cudaMemset, memory, 'j', 1), cudaSuccess);
    CHECK_EQUAL(CALL(cudaMemcpy, text, memory, sizeof text, cudaMemcpyDeviceToHost), cudaSuccess);
    CHECK_EQUAL(strcmp(text, "jello"), 0);
    CHECK_EQUAL(CALL(cudaFree, memory), cudaSuccess);
}

static void each_form_has_its_own_null_stream(void) {
    unsigned long long legacy, per_thread, null;
    CHECK_EQUAL(CALL(cudaStreamGetId, CU_STREAM_LEGACY, &legacy), cudaSuccess);
    CHECK_EQUAL(CALL(cudaStreamGetId, CU_STREAM_PER_THREAD, &per_thread), cudaSuccess);
    CHECK(legacy != per_thread);
    CHECK_EQUAL(CALL_PER_THREAD(cudaStreamGetId, NULL, &null), cudaSuccess);
    CHECK_EQUAL(null, per_thread);
    CHECK_EQUAL(CALL(cudaStreamGetId, NULL, &null), cudaSuccess);
    CHECK_EQUAL(null, legacy);
}

/* Here the runtime and the driver each have an error record. */
static void the_latest_failure_is_explained(void) {
    CHECK_EXPLAINED(CALL(cudaMalloc, NULL, 1), cudaErrorInvalidValue, "argument `pointer` is null");
    CHECK_EXPLAINED(CALL(cudaFree, (void *)16), cudaErrorInvalidValue, "cannot release 0x10");
    CHECK_EXPLAINED(CALL(cudaMemcpy3D, NULL), cudaErrorInvalidValue, "argument `given` is null");
    CHECK_EXPLAINED(CALL(cudaMemGetInfo, NULL, NULL), cudaErrorCallRequiresNewerDriver,
                    "the test's driver has no cuMemGetInfo");
}

static void only_the_primary_context_is_brought_back(void) {
    PFN_cuCtxCreate create;
    PFN_cuCtxDestroy destroy;
    PFN_cuCtxPushCurrent push;
    look_up("cuCtxCreate", (void **)&create, CUDA_VERSION, 0, NULL);
    look_up("cuCtxDestroy", (void **)&destroy, CUDA_VERSION, 0, NULL);
    look_up("cuCtxPushCurrent", (void **)&push, CUDA_VERSION, 0, NULL);
    CHECK_EQUAL(CALL(cudaDeviceReset), cudaSuccess);
    CHECK_EQUAL(CALL(cudaDeviceSynchronize), cudaSuccess);

    CUcontext own;
    CHECK_EQUAL(create(&own, NULL, 0, 0), CUDA_SUCCESS);
    CHECK_EQUAL(push(own), CUDA_SUCCESS); /* so that it is still current when destroying has popped it once */
    CHECK_EQUAL(destroy(own), CUDA_SUCCESS);
    CHECK_EXPLAINED(CALL(cudaDeviceSynchronize), cudaErrorContextIsDestroyed, "was destroyed or reset");
}

int main(void) {
    static const runtime_driver driver = {"the test's driver", look_up};
    runtime_use_driver(&driver);
    bytes_make_a_round_trip();
    each_form_has_its_own_null_stream();
    the_latest_failure_is_explained();
    only_the_primary_context_is_brought_back();
}
