/* Inside the CPU device, functions return a CUresult and explain it in the thread's error record. */
#ifndef CUPRIC_CPU_RESULT_H
#define CUPRIC_CPU_RESULT_H

#include "base/error.h"
#include "generated/driver_api.h"

#define CU_FAIL(code, ...) FAIL_WITH_CODE(code, code, __VA_ARGS__)
#define CU_INVALID(...) CU_FAIL(CUDA_ERROR_INVALID_VALUE, __VA_ARGS__)
#define CU_UNSUPPORTED(...) CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, __VA_ARGS__)
#define CU_NO_MEMORY() CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "the CPU device is out of host memory")

#define CU_TRY(call)                \
    do {                            \
        CUresult tried_ = (call);   \
        if (tried_ != CUDA_SUCCESS) \
            return tried_;          \
    } while (0)

/* As CU_TRY, for a function of src/base that can fail only for lack of memory. */
#define CU_TRY_ALLOCATE(call)      \
    do {                           \
        if ((call) != CUPRIC_OK)   \
            return CU_NO_MEMORY(); \
    } while (0)

#define CU_REQUIRE(argument)                                       \
    do {                                                           \
        if (!(argument))                                           \
            return CU_INVALID("argument `%s` is null", #argument); \
    } while (0)

#define CU_REQUIRE_ZERO(argument)                                             \
    do {                                                                      \
        if (argument)                                                         \
            return CU_INVALID("argument `%s` must be 0, not %llu", #argument, \
                              (unsigned long long)(argument));                \
    } while (0)

#endif
