/* A kernel that goes wrong stops with the GPU's error code, says where, and harms nothing. */
// DEVICE: cpu
// MARKERS: faults
#include "../driver/helpers.h"

#include <pthread.h>

/* The body is line 10. %a is the argument, and %mine is 4 times the thread's number beyond it. */
static CUfunction kernel_with(const char *body) {
    static const char before[] = PTX_HEADER ".const .u32 fixed = 1;\n"
                                            ".visible .entry victim(.param .u64 argument) {\n"
                                            ".reg .b32 %r, %t, %b; .reg .b64 %a, %mine; .reg .pred %p;\n"
                                            ".shared .align 4 .b8 ours[16]; .local .align 8 .b8 own[8];\n"
                                            "mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;\n"
                                            "ld.param.u64 %a, [argument]; mad.wide.u32 %mine, %t, 4, %a;\n";
    return function_in(load(format("%s%s\n}", before, body)), "victim");
}

static void restart(void) {
    CHECK_OK(call_cuDevicePrimaryCtxReset(0));
    start_device();
}

static void expect_fault(const char *body, CUdeviceptr argument, unsigned blocks, CUresult code,
                         const char *part) {
    CHECK_OK(
        call_cuLaunchKernel(kernel_with(body), blocks, 1, 1, 64, 1, 1, 0, NULL, ARGUMENTS(&argument), NULL));
    CHECK_EXPLAINED(call_cuCtxSynchronize(), code, part);
    CHECK_EXPLAINED(call_cuMemAlloc(&argument, 1), code, "kernel victim, block (");
    CHECK_CONTAINS(cupric_error_message(), "PTX line 10:");
    restart();
}

static void test_faults_in_device_memory(void) {
    static const struct {
        const char *body;
        CUresult code;
        const char *part;
    } cases[] = {
        {"st.global.u32 [%mine], 1;", CUDA_ERROR_ILLEGAL_ADDRESS,
         "thread (40,0,0), PTX line 10: 4-byte write at global"},
        {"ld.u32 %r, [%mine];", CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: offset 160 in 162 bytes"},
        {"ld.u8 %r, [%a+162];", CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: offset 162 in 162 bytes"},
        {"ld.u8 %r, [%a+-1];", CUDA_ERROR_ILLEGAL_ADDRESS, "outside every allocation"},
        {"red.add.u32 [%mine], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "4-byte atomic update"},
        {"ld.u32 %r, [%a+2];", CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned"},
        {"ld.v2.u32 {%r, %t}, [%mine];", CUDA_ERROR_MISALIGNED_ADDRESS,
         "thread (1,0,0), PTX line 10: 8-byte read"},
        {"mov.u32 %r, ours; add.u32 %r, %r, %t; st.shared.u8 [%r], 1;", CUDA_ERROR_ILLEGAL_ADDRESS,
         "shared address 0x10, which is out of bounds"},
        {"st.shared.u32 [ours+-4], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "shared address 0xfffffffc"},
        {"cvta.local.u64 %a, own; st.u32 [%a+8], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "offset 8 in 8 bytes"},
        {"cvta.local.u64 %a, own; red.add.u32 [%a], 1;", CUDA_ERROR_INVALID_ADDRESS_SPACE, "local address"},
        {"cvta.shared.u64 %a, ours; ld.global.u32 %r, [%a];", CUDA_ERROR_ILLEGAL_ADDRESS, "global address"},
        {"ld.param.u32 %r, [argument+8];", CUDA_ERROR_ILLEGAL_ADDRESS, "parameter address 0x8"},
        {"cvta.const.u64 %a, fixed; st.u32 [%a], 2;", CUDA_ERROR_ILLEGAL_ADDRESS, "read-only"},
        {"setp.eq.u32 %p, %t, 37; @%p trap;", CUDA_ERROR_LAUNCH_FAILED,
         "thread (37,0,0), PTX line 10: executed trap"},
        {"setp.lt.u32 %p, %t, 32; @%p bar.sync 0; @!%p bar.sync 1;", CUDA_ERROR_LAUNCH_FAILED,
         "can never complete"},
        {"setp.lt.u32 %p, %t, 16; @%p barrier.sync 0; @!%p barrier.sync 1;", CUDA_ERROR_LAUNCH_FAILED,
         "barrier 0 can never complete: other threads wait at barrier 1"},
        {"mov.u32 %r, 16; bar.sync %r;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "there are 16 barriers"},
        {"bar.sync 0, 33;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "barrier 0 for 33 threads"},
        {"cp.async.ca.shared.global [ours], [%a], 4, 5;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "5 bytes into 4"},
        {"cp.async.ca.shared.global [ours], [%a+160], 4;", CUDA_ERROR_ILLEGAL_ADDRESS, "offset 160 in 162"},
        {"cp.async.ca.shared.global [ours+16], [%a], 4;", CUDA_ERROR_ILLEGAL_ADDRESS, "offset 16 in 16"},
        {"mbarrier.init.shared.b64 [ours+16], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "offset 16 in 16"},
        {"stacksave.u64 %a; add.u64 %a, %a, 8; stackrestore.u64 %a;", CUDA_ERROR_ILLEGAL_ADDRESS,
         "stackrestore"},
        {"table: .branchtargets end, end; brx.idx %t, table; end:", CUDA_ERROR_INVALID_PC,
         "thread (2,0,0), PTX line 10: jump to entry 2 of a table of 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_fault(cases[i].body, upload(NULL, 162), 1, cases[i].code, cases[i].part);
    expect_fault("setp.eq.u32 %p, %b, 77; @%p trap;", 0, 100, CUDA_ERROR_LAUNCH_FAILED, "block (77,0,0)");
    expect_fault("setp.eq.u32 %p, %t, 63; @%p trap; spin: bra spin;", 0, 4, CUDA_ERROR_LAUNCH_FAILED, "trap");
}

static void test_freed_memory(void) {
    CUdeviceptr address = upload(NULL, 256);
    CHECK_OK(call_cuMemFree(address));
    CHECK(upload(NULL, 256) != address);
    expect_fault("ld.u32 %r, [%mine];", address, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "256 bytes that was freed");
}

static void test_host_memory_is_safe(void) {
    static unsigned words[64];
    const char *store = "st.u32 [%mine], 1;";
    expect_fault(store, (uintptr_t)words, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "outside every allocation");
    CHECK_OK(call_cuMemHostRegister(words, sizeof words, CU_MEMHOSTREGISTER_READ_ONLY));
    expect_fault(store, (uintptr_t)words, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "read-only");
    CHECK_EQUAL(words[0], 0);
    CHECK_OK(call_cuMemHostRegister(words, 40 * sizeof *words, 0));
    expect_fault(store, (uintptr_t)words, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "thread (40,0,0)");
    CHECK(words[0] == 1 && words[40] == 0);
}

static void test_lanes_in_many_allocations(void) {
    CUdeviceptr cells[256];
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        cells[i] = upload(NULL, 4);
    CUdeviceptr table = upload(cells, sizeof cells);
    run(kernel_with("mad.wide.u32 %a, %t, 8, %a; ld.u64 %a, [%a]; st.u32 [%a], %t;"), 1, 256,
        ARGUMENTS(&table));
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        unsigned value;
        download_and_free(&value, cells[i], sizeof value);
        CHECK_EQUAL(value, i);
    }
}

static void test_fault_stops_the_contexts_other_kernels(void) {
    static atomic_uint is_running;
    void *argument = &is_running;
    CUstream streams[2];
    CHECK_OK(call_cuMemHostRegister(argument, sizeof is_running, 0));
    CUfunction kernels[] = {kernel_with("st.release.sys.u32 [%a], 1; spin: bra spin;"), kernel_with("trap;")};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        CHECK_OK(call_cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
        CHECK_OK(
            call_cuLaunchKernel(kernels[i], 1, 1, 1, 1, 1, 1, 0, streams[i], ARGUMENTS(&argument), NULL));
        while (!is_running)
            sched_yield();
    }
    CHECK_EXPLAINED(call_cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED, "executed trap");
    restart();
}

static atomic_uint signals[2];

static void *destroy_once_running(void *context) {
    while (!signals[0])
        sched_yield();
    signals[1] = 1;
    CHECK_OK(call_cuCtxDestroy(context));
    return NULL;
}

static void test_context_destroyed_under_a_kernel(void) {
    CUcontext context;
    pthread_t thread;
    CHECK_OK(call_cuMemHostRegister(signals, sizeof signals, 0));
    CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
    CUfunction waiter =
        kernel_with("ld.const.u32 %b, [fixed]; st.release.sys.u32 [%a], %b;"
                    "wait: ld.acquire.sys.u32 %r, [%a+4]; setp.eq.u32 %p, %r, 0; @%p bra wait;"
                    "ld.const.u32 %b, [fixed]; red.add.u32 [%a], %b;");
    CHECK_EQUAL(pthread_create(&thread, NULL, destroy_once_running, context), 0);
    void *argument = signals;
    CHECK_OK(call_cuLaunchKernel(waiter, 1, 1, 1, 1, 1, 1, 0, NULL, ARGUMENTS(&argument), NULL));
    pthread_join(thread, NULL);
    CHECK_EQUAL(signals[0], 2);
    CHECK_RESULT(call_cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

int main(void) {
    start_device();
    test_faults_in_device_memory();
    test_freed_memory();
    test_host_memory_is_safe();
    test_lanes_in_many_allocations();
    test_fault_stops_the_contexts_other_kernels();
    test_context_destroyed_under_a_kernel();
    return 0;
}
