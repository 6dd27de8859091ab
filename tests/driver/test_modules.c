/* Modules, libraries and launches. */
#include "helpers.h"

/* Adds `amount` to a module variable, and reports the total. */
static const char counter[] =
    PTX_HEADER ".global .u32 total = 100;\n"
               ".visible .entry count(.param .u8 amount, .param .u64 out) .maxntid 64 {\n"
               "  .reg .b32 %r<3>; .reg .b64 %out;\n"
               "  ld.param.u8 %r0, [amount]; ld.param.u64 %out, [out]; ld.global.u32 %r1, [total];\n"
               "  add.u32 %r2, %r0, %r1; st.global.u32 [total], %r2; st.u32 [%out], %r2;\n"
               "}\n"
               ".visible .entry shared_size(.param .u64 out) .reqntid 2, 3 {\n"
               "  .reg .b32 %size; .reg .b64 %out;\n"
               "  ld.param.u64 %out, [out]; mov.u32 %size, %dynamic_smem_size; st.u32 [%out], %size;\n"
               "}\n"
               ".visible .entry nothing() { ret; }\n";

/* Pinned memory, which kernels write directly. */
static unsigned *result;

static unsigned count(CUfunction function, unsigned char amount) {
    run(function, 1, 1, ARGUMENTS(&amount, &result));
    return *result;
}

static void test_bad_images(void) {
    CUmodule module;
    char log[1000] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    const char *broken = PTX_HEADER ".visible .entry k() { bra nowhere; }\n";
    CHECK_RESULT(call_cuModuleLoadDataEx(&module, broken, 2, options, values), CUDA_ERROR_INVALID_PTX);
    CHECK_CONTAINS(log, "nowhere");
    CHECK_RESULT(call_cuModuleLoadData(&module, NULL), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuModuleLoadData(&module, "this is no image of any kind"), CUDA_ERROR_INVALID_IMAGE);
}

static void test_each_module_has_its_own_variables(void) {
    CUmodule first = load(counter), second = load(counter);
    CUfunction missing;
    CHECK_EQUAL(count(function_in(first, "count"), 200), 300);
    CHECK_EQUAL(count(function_in(first, "count"), 1), 301);
    CHECK_EQUAL(count(function_in(second, "count"), 1), 101);
    CHECK_RESULT(call_cuModuleGetFunction(&missing, first, "absent"), CUDA_ERROR_NOT_FOUND);
    CHECK_OK(call_cuModuleUnload(first));
    CHECK_OK(call_cuModuleUnload(second));
}

static void test_parameter_layout(CUkernel kernel) {
    size_t offset, size;
    CHECK_OK(call_cuKernelGetParamInfo(kernel, 0, &offset, &size));
    CHECK(offset == 0 && size == 1);
    CHECK_OK(call_cuKernelGetParamInfo(kernel, 1, &offset, &size));
    CHECK(offset == 8 && size == 8);
    CHECK_RESULT(call_cuKernelGetParamInfo(kernel, 2, &offset, &size), CUDA_ERROR_INVALID_VALUE);
}

static void test_library(CUlibrary library) {
    CUkernel kernel;
    CUfunction function;
    CUcontext other;
    CHECK_RESULT(call_cuLibraryGetKernel(&kernel, library, "absent"), CUDA_ERROR_NOT_FOUND);
    CHECK_OK(call_cuLibraryGetKernel(&kernel, library, "count"));
    test_parameter_layout(kernel);
    CHECK_OK(call_cuKernelGetFunction(&function, kernel));
    CHECK_EQUAL(count(function, 5), 105);
    CHECK_EQUAL(count((CUfunction)kernel, 5), 110);
    CHECK_OK(call_cuCtxCreate(&other, NULL, 0, 0));
    CHECK_EQUAL(count((CUfunction)kernel, 1), 101);
    CHECK_OK(call_cuCtxDestroy(other));
    CHECK_EQUAL(count((CUfunction)kernel, 5), 115);
    CHECK_OK(call_cuLibraryUnload(library));
}

static void test_launch_arguments(CUmodule module) {
    CUfunction function = function_in(module, "count");
    struct {
        unsigned char amount;
        unsigned *out;
    } packed = {23, result};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    void **arguments = ARGUMENTS(&packed.amount, &packed.out);
    CHECK_OK(call_cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    CHECK_OK(call_cuCtxSynchronize());
    CHECK_EQUAL(*result, 123);
    CHECK_RESULT(call_cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, extra),
                 CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
                 CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuLaunchKernel(function, 1, 1, 1, 65, 1, 1, 0, NULL, arguments, NULL),
                 CUDA_ERROR_INVALID_VALUE);
}

static void test_launch_shapes(CUmodule module) {
    static const unsigned bad[][7] = {{0, 1, 1, 1, 1, 1, 0},   {1, 65536, 1, 1, 1, 1, 0},
                                      {1, 1, 1, 1, 0, 1, 0},   {1, 1, 1, 1, 1, 65, 0},
                                      {1, 1, 1, 33, 32, 1, 0}, {1, 1, 1, 1, 1, 1, 49153}};
    CUfunction nothing = function_in(module, "nothing"), shared_size = function_in(module, "shared_size");
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const unsigned *n = bad[i];
        CHECK_RESULT(call_cuLaunchKernel(nothing, n[0], n[1], n[2], n[3], n[4], n[5], n[6], NULL, NULL, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    }
    CHECK_OK(call_cuLaunchKernel(nothing, 1, 65535, 1, 1, 1, 64, 0, NULL, NULL, NULL));
    CHECK_RESULT(call_cuLaunchKernel(shared_size, 1, 1, 1, 4, 3, 1, 0, NULL, ARGUMENTS(&result), NULL),
                 CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuLaunchKernel(shared_size, 1, 1, 1, 2, 3, 1, 49152, NULL, ARGUMENTS(&result), NULL));
    CHECK_OK(call_cuCtxSynchronize());
    CHECK_EQUAL(*result, 49152);
}

/* Last, because a GPU may not recover within the process. */
static void test_fault_is_sticky(CUmodule module) {
    unsigned char amount = 0;
    CUdeviceptr nowhere = 64, address;
    CHECK_OK(call_cuLaunchKernel(function_in(module, "count"), 1, 1, 1, 1, 1, 1, 0, NULL,
                                 ARGUMENTS(&amount, &nowhere), NULL));
    CHECK_RESULT(call_cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_RESULT(call_cuStreamSynchronize(NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_RESULT(call_cuMemAlloc(&address, 16), CUDA_ERROR_ILLEGAL_ADDRESS);
}

int main(void) {
    CUlibrary library;
    CHECK_OK(call_cuInit(0));
    CHECK_OK(call_cuLibraryLoadData(&library, counter, NULL, NULL, 0, NULL, NULL, 0));
    start_device();
    CHECK_OK(call_cuMemHostAlloc((void **)&result, sizeof *result, CU_MEMHOSTALLOC_PORTABLE));
    test_bad_images();
    test_each_module_has_its_own_variables();
    test_library(library);
    CUmodule module = load(counter);
    test_launch_arguments(module);
    test_launch_shapes(module);
    test_fault_is_sticky(module);
    return 0;
}
