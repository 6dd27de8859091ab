#include "runtime/runtime.h"

#include "base/util.h"
#include "runtime/entry.h"

#include <string.h>

static cudaError_t refuse(const char *name) {
    return RT_FAIL(cudaErrorNotSupported, "%s does not implement %s", driver_name(), name);
}

static cudaError_t keep_as_last_error(cudaError_t status) {
    if (status != cudaSuccess && status != cudaErrorNotReady)
        last_error = status;
    return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define X(result, name, version, parameters, arguments, library)                              \
    static cudaError_t legacy_##name parameters {                                             \
        return keep_as_last_error(runtime_##name ? runtime_##name arguments : refuse(#name)); \
    }                                                                                         \
    static cudaError_t per_thread_##name parameters {                                         \
        driver_uses_per_thread_stream = true;                                                 \
        cudaError_t status_ = legacy_##name arguments;                                        \
        driver_uses_per_thread_stream = false;                                                \
        return status_;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
RUNTIME_STATUS_FUNCTIONS(X)
#undef X

typedef struct {
    const char *name;
    void (*legacy)(void), (*per_thread)(void);
} entry_point;

#define UNWRAPPED(name) {#name, (void (*)(void))runtime_##name, (void (*)(void))runtime_##name},
#define X(result, name, ...) {#name, (void (*)(void))legacy_##name, (void (*)(void))per_thread_##name},
/* The first four must not set the last error. Where a name comes twice, the first is found. */
static const entry_point entry_points[] = {UNWRAPPED(cudaGetLastError) UNWRAPPED(cudaGetErrorName) UNWRAPPED(
    cudaGetErrorString) UNWRAPPED(cudaCreateChannelDesc) RUNTIME_STATUS_FUNCTIONS(X)};
#undef X

void *runtime_find_function(const char *name, bool has_per_thread_stream) {
    for (const entry_point *entry = entry_points; entry < entry_points + COUNT_OF(entry_points); entry++)
        if (strcmp(entry->name, name) == 0)
            return (void *)(has_per_thread_stream ? entry->per_thread : entry->legacy);
    return NULL;
}
