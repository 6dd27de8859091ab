/* Looking up entry points, and the words for results. */
#include "cpu/entry.h"

#include "base/util.h"

#include <stdio.h>
#include <string.h>

enum { DRIVER_VERSION = 13000 };

typedef struct {
    const char *name;
    int version;
    void (*function)(void);
} entry_point;

#define X(result, name, version, ...) {#name, version, (void (*)(void))cpu_##name},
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
    if (!entry || !entry->function)
        outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    else if (version < entry->version)
        outcome = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    else
        memcpy(function, &entry->function, sizeof *function);
    if (found)
        *found = outcome;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDriverGetVersion(int *version) {
    CU_REQUIRE(version);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGetErrorName(CUresult code, const char **name) {
#define X(enumerator) {enumerator, #enumerator},
    static const struct {
        CUresult code;
        const char *name;
    } names[] = {CUresult_VALUES(X)};
#undef X
    CU_REQUIRE(name);
    *name = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !*name; i++)
        if (names[i].code == code)
            *name = names[i].name;
    return *name ? CUDA_SUCCESS : CU_INVALID("%d is not a CUresult", (int)code);
}

static const char *general_text(CUresult code) {
    switch (code) {
    case CUDA_SUCCESS:
        return "the call succeeded";
    case CUDA_ERROR_INVALID_VALUE:
        return "an argument is not acceptable";
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "there is not enough memory";
    case CUDA_ERROR_INVALID_CONTEXT:
        return "there is no usable context";
    case CUDA_ERROR_INVALID_HANDLE:
        return "a handle names no living object";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "a kernel reached outside its memory";
    case CUDA_ERROR_NOT_SUPPORTED:
        return "the CPU device cannot do this";
    default:
        return "the call did not succeed";
    }
}

/* Callers may keep the pointer for ever, even past the end of their thread, so the text goes in a ring. */
static const char *lasting_copy(const char *message) {
    static char ring[256][768];
    static atomic_uint next;
    char *copy = ring[atomic_fetch_add(&next, 1) % COUNT_OF(ring)];
    snprintf(copy, sizeof *ring, "%s", message);
    return copy;
}

CUresult cpu_cuGetErrorString(CUresult code, const char **text) {
    CU_TRY(cpu_cuGetErrorName(code, text));
    bool latest = code != CUDA_SUCCESS && cupric_error_code() == (int)code;
    *text = latest ? lasting_copy(cupric_error_message()) : general_text(code);
    return CUDA_SUCCESS;
}
