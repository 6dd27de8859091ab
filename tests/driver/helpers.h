/* What the driver, PTX and CPU device tests share. */
#ifndef CUPRIC_TESTS_DRIVER_HELPERS_H
#define CUPRIC_TESTS_DRIVER_HELPERS_H

#include "../support/check.h"
#include "base/util.h"
#include "loader/calls.h"

#include <stdarg.h>
#include <stdint.h>

#define PTX_HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"

#define CHECK_RESULT(call, code)                                                           \
    do {                                                                                   \
        if ((call) == CUPRIC_OK)                                                           \
            FAIL_TEST("%s succeeded, and should give %s", #call, #code);                   \
        if (cupric_error_code() != (int)(code))                                            \
            FAIL_TEST("%s should give %s, not: %s", #call, #code, cupric_error_message()); \
    } while (0)

/* Only for the CPU device, whose wording is ours. */
#define CHECK_EXPLAINED(call, code, part)             \
    do {                                              \
        CHECK_RESULT(call, code);                     \
        CHECK_CONTAINS(cupric_error_message(), part); \
    } while (0)

/* Makes the primary context current. */
static inline CUcontext start_device(void) {
    CUcontext context;
    CHECK_OK(call_cuInit(0));
    CHECK_OK(call_cuDevicePrimaryCtxRetain(&context, 0));
    CHECK_OK(call_cuCtxSetCurrent(context));
    return context;
}

/* The result lasts for the next few calls. */
PRINTF_LIKE(1) static inline const char *format(const char *pattern, ...) {
    static char texts[8][4096];
    static unsigned next;
    char *text = texts[next++ % COUNT_OF(texts)];
    va_list arguments;
    va_start(arguments, pattern);
    int length = vsnprintf(text, sizeof *texts, pattern, arguments);
    va_end(arguments);
    CHECK(length < (int)sizeof *texts);
    return text;
}

static inline void *allocate(size_t size) {
    void *bytes = calloc(size, 1);
    CHECK(bytes);
    return bytes;
}

static inline uint64_t next_random(void) {
    static uint64_t state = 88172645463325252;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

/* With null `bytes`, the memory is zeroed. */
static inline CUdeviceptr upload(const void *bytes, size_t size) {
    CUdeviceptr address;
    CHECK_OK(call_cuMemAlloc(&address, size));
    CHECK_OK(bytes ? call_cuMemcpyHtoD(address, bytes, size) : call_cuMemsetD8(address, 0, size));
    return address;
}

static inline void download_and_free(void *bytes, CUdeviceptr address, size_t size) {
    CHECK_OK(call_cuMemcpyDtoH(bytes, address, size));
    CHECK_OK(call_cuMemFree(address));
}

/* CUDA C++ to a cubin for the device in use, or to PTX. The caller frees the result. */
static inline char *compile(const char *source, bool to_cubin) {
    int major, minor;
    CHECK_OK(call_cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    CHECK_OK(call_cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    const char *option = format("-arch=%s_%d%d", to_cubin ? "sm" : "compute", major, minor);
    nvrtcProgram program;
    size_t size;
    CHECK_OK(call_nvrtcCreateProgram(&program, source, "test.cu", 0, NULL, NULL));
    if (call_nvrtcCompileProgram(program, 1, &option) != CUPRIC_OK) {
        CHECK_OK(call_nvrtcGetProgramLogSize(program, &size));
        char *log = allocate(size);
        CHECK_OK(call_nvrtcGetProgramLog(program, log));
        FAIL_TEST("%s", log);
    }
    CHECK_OK(to_cubin ? call_nvrtcGetCUBINSize(program, &size) : call_nvrtcGetPTXSize(program, &size));
    char *code = allocate(size);
    CHECK_OK(to_cubin ? call_nvrtcGetCUBIN(program, code) : call_nvrtcGetPTX(program, code));
    CHECK_OK(call_nvrtcDestroyProgram(&program));
    return code;
}

static inline CUmodule load(const char *image) {
    CUmodule module;
    CHECK_OK(call_cuModuleLoadData(&module, image));
    return module;
}

static inline CUfunction function_in(CUmodule module, const char *name) {
    CUfunction function;
    CHECK_OK(call_cuModuleGetFunction(&function, module, name));
    return function;
}

#define ARGUMENTS(...) ((void *[]){__VA_ARGS__})

static inline void run(CUfunction function, unsigned blocks, unsigned threads, void **arguments) {
    CHECK_OK(call_cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL));
    CHECK_OK(call_cuCtxSynchronize());
}

#endif
