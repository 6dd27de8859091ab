/* Looking up the runtime's entry points, and its errors. */
#include "cpu/api/errors.h"
#include "cpu/stream/stream.h"
#include "runtime/runtime.h"

#include <string.h>

static _Thread_local cudaError_t last_error;

static cudaError_t note(cudaError_t status) {
    if (status != cudaSuccess && status != cudaErrorNotReady)
        last_error = status;
    return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define X(result, name, version, parameters, arguments, library)                           \
    static cudaError_t legacy_##name parameters {                                          \
        return note(cpu_##name ? cpu_##name arguments : (cudaError_t)entry_refuse(#name)); \
    }                                                                                      \
    DEFINE_PER_THREAD_ENTRY(result, name, parameters, arguments)
/* NOLINTEND(bugprone-macro-parentheses) */
RUNTIME_STATUS_FUNCTIONS(X)
#undef X

typedef struct {
    const char *name;
    void (*legacy)(void), (*per_thread)(void);
} entry_point;

#define AS_IS(name) {#name, (void (*)(void))cpu_##name, (void (*)(void))cpu_##name},
#define X(result, name, ...) {#name, (void (*)(void))legacy_##name, (void (*)(void))per_thread_##name},
/* The first of a name counts. */
static const entry_point entry_points[] = {AS_IS(cudaGetLastError) AS_IS(cudaGetErrorName) AS_IS(
    cudaGetErrorString) AS_IS(cudaCreateChannelDesc) RUNTIME_STATUS_FUNCTIONS(X)};
#undef X

void *cupric_cpu_get_runtime_function(const char *name, bool has_per_thread_stream) {
    for (const entry_point *entry = entry_points; entry < entry_points + COUNT_OF(entry_points); entry++)
        if (strcmp(entry->name, name) == 0)
            return (void *)(has_per_thread_stream ? entry->per_thread : entry->legacy);
    return NULL;
}

cudaError_t cpu_cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t cpu_cudaGetLastError(void) {
    cudaError_t status = last_error;
    last_error = cudaSuccess;
    return status;
}

static const char unknown_status[] = "not a status of the runtime";

const char *cpu_cudaGetErrorName(cudaError_t status) {
#define X(name) status == (name) ? #name:
    return cudaError_VALUES(X) unknown_status;
#undef X
}

const char *cpu_cudaGetErrorString(cudaError_t status) {
    return cpu_cudaGetErrorName(status) == unknown_status ? unknown_status : result_text((CUresult)status);
}
