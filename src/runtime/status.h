/* How the runtime's functions fail. A failure of the runtime's own is explained in the thread's error record,
 * and a driver's failure by that driver. */
#ifndef CUPRIC_RUNTIME_STATUS_H
#define CUPRIC_RUNTIME_STATUS_H

#include "base/error.h"
#include "generated/runtime_api.h"

#define RT_FAIL(status, ...) FAIL_WITH_CODE(status_of_own_failure(status), status, __VA_ARGS__)
#define RT_INVALID(...) RT_FAIL(cudaErrorInvalidValue, __VA_ARGS__)

#define RT_TRY(call)                 \
    do {                             \
        cudaError_t tried_ = (call); \
        if (tried_ != cudaSuccess)   \
            return tried_;           \
    } while (0)

#define RT_REQUIRE(argument)                                       \
    do {                                                           \
        if (!(argument))                                           \
            return RT_INVALID("argument `%s` is null", #argument); \
    } while (0)

/* Whether the calling thread's latest failure was the runtime's own, and not the driver's. */
extern _Thread_local bool latest_failure_is_own;

/* The calling thread's, for cudaGetLastError. */
extern _Thread_local cudaError_t last_error;

static inline cudaError_t status_of_own_failure(cudaError_t status) {
    latest_failure_is_own = true;
    return status;
}

/* The two APIs number their errors alike. */
static inline cudaError_t status_from_driver(CUresult result) {
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        latest_failure_is_own = false;
    return (cudaError_t)result;
}

#endif
