/* The last error, and the names and error strings of statuses. */
#include "base/error_text.h"
#include "base/util.h"
#include "runtime/entry.h"

cudaError_t runtime_cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t runtime_cudaGetLastError(void) {
    cudaError_t status = last_error;
    last_error = cudaSuccess;
    return status;
}

static const char unknown_status[] = "not a status of the runtime";

const char *runtime_cudaGetErrorName(cudaError_t status) {
#define X(enumerator) {enumerator, #enumerator},
    static const struct {
        cudaError_t status;
        const char *name;
    } names[] = {cudaError_VALUES(X)};
#undef X
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].status == status)
            return names[i].name;
    return unknown_status;
}

/* Asking the driver about a code that it lacks would be a failure, and replace its latest message. */
static bool is_driver_result(cudaError_t status) {
#define X(enumerator) (int)status == (enumerator) ||
    return CUresult_VALUES(X) false;
#undef X
}

/* The text comes from whichever of the runtime and the driver failed last, since that has the details. */
const char *runtime_cudaGetErrorString(cudaError_t status) {
    if (runtime_cudaGetErrorName(status) == unknown_status)
        return unknown_status;
    const char *text = NULL;
    if (latest_failure_is_own)
        text = error_text_for_code(status, status == cudaErrorMemoryAllocation ? "out of memory: " : "");
    if (!text && is_driver_result(status))
        (void)driver_cuGetErrorString((CUresult)status, &text);
    return text ? text : "the call did not succeed";
}
