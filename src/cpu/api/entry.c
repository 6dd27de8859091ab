#include "cpu/api/entry.h"

#include "base/util.h"
#include "cpu/api/exports.h"
#include "cpu/process/thread_state.h"
#include "runtime/runtime.h"

#include <string.h>

/* The newest CUDA whose PTX the tests have run. */
enum { DRIVER_VERSION = 13050 };

static CUresult refuse(const char *name) {
    return CU_UNSUPPORTED("the CPU device does not implement %s", name);
}

/* Each call has a form for either meaning of the null stream, even a call that is not implemented. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define X(result, name, version, parameters, arguments, library)  \
    static CUresult legacy_##name parameters {                    \
        return cpu_##name ? cpu_##name arguments : refuse(#name); \
    }                                                             \
    static CUresult per_thread_##name parameters {                \
        this_thread.null_stream_is_per_thread = true;             \
        CUresult result_ = legacy_##name arguments;               \
        this_thread.null_stream_is_per_thread = false;            \
        return result_;                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DRIVER_FUNCTIONS(X)
#undef X

typedef struct {
    const char *name;
    int version;
    void (*legacy)(void), (*per_thread)(void);
} entry_point;

#define X(result, name, version, ...) \
    {#name, version, (void (*)(void))legacy_##name, (void (*)(void))per_thread_##name},
static const entry_point entry_points[] = {DRIVER_FUNCTIONS(X)};
#undef X

/* The name cuFoo stands for cuFoo_v2 from the version that brought that, and the table has them in that
 * order. If every form is too new, this gives the first. */
static const entry_point *find(const char *name, int version) {
    const entry_point *found = NULL;
    for (const entry_point *entry = entry_points; entry < entry_points + COUNT_OF(entry_points); entry++) {
        size_t stem = strcspn(entry->name, "_");
        if (strncmp(entry->name, name, stem) == 0 && !name[stem] && (!found || entry->version <= version))
            found = entry;
    }
    return found;
}

CUresult cupric_cpu_get_proc_address(const char *name, void **function, int version, cuuint64_t flags,
                                     CUdriverProcAddressQueryResult *found) {
    CU_REQUIRE(name);
    CU_REQUIRE(function);
    *function = NULL;
    if (flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CU_INVALID("unknown flags 0x%llx", (unsigned long long)flags);
    if (version > DRIVER_VERSION)
        return CU_INVALID("version %d is newer than the CPU device's, %d", version, DRIVER_VERSION);
    const entry_point *entry = find(name, version);
    CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SUCCESS;
    if (!entry)
        outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    else if (version < entry->version)
        outcome = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    else
        memcpy(function,
               flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? &entry->per_thread : &entry->legacy,
               sizeof *function);
    if (found)
        *found = outcome;
    return CUDA_SUCCESS;
}

void *cupric_cpu_get_runtime_function(const char *name, bool has_per_thread_stream) {
    static const runtime_driver cpu_device = {"the CPU device", cupric_cpu_get_proc_address};
    runtime_use_driver(&cpu_device);
    return runtime_find_function(name, has_per_thread_stream);
}

CUresult cpu_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                              CUdriverProcAddressQueryResult *found) {
    return cupric_cpu_get_proc_address(name, function, version, flags, found);
}

CUresult cpu_cuDriverGetVersion(int *version) {
    CU_REQUIRE(version);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}
