/* The runtime API, on top of the driver's. As there, defining cpu_cudaName implements cudaName. The two share
 * their handles and the numbers of their errors. */
#ifndef CUPRIC_RUNTIME_RUNTIME_H
#define CUPRIC_RUNTIME_RUNTIME_H

#include "cpu/api/entry.h"
#include "generated/runtime_api.h"

#include <stdbool.h>

RUNTIME_FUNCTIONS(DECLARE_ENTRY)

/* Null for a name that the runtime does not have. */
CUPRIC_API void *cupric_cpu_get_runtime_function(const char *name, bool has_per_thread_stream);

/* Makes the primary context current, unless the thread has a living one. */
CUresult runtime_start(void);

#define RT_FAIL(code, ...) CU_FAIL((CUresult)(code), __VA_ARGS__)

/* Define a call by an expression that gives a CUresult. The first needs no context. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` brings its own. */
#define DEFINE_CALL(start, name, parameters, expression)                          \
    cudaError_t cpu_##name parameters {                                           \
        CUresult started_ = (start);                                              \
        return (cudaError_t)(started_ == CUDA_SUCCESS ? (expression) : started_); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define DEVICE_CALL(name, parameters, expression) DEFINE_CALL(cpu_cuInit(0), name, parameters, expression)
#define CONTEXT_CALL(name, parameters, expression) DEFINE_CALL(runtime_start(), name, parameters, expression)

#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))

#endif
