#include "runtime/driver.h"

#include <stdio.h>
#include <string.h>

static _Atomic(const runtime_driver *) driver;

_Thread_local bool driver_uses_per_thread_stream;
_Atomic(void *) driver_table[2][DRIVER_SLOT_COUNT];

void runtime_use_driver(const runtime_driver *chosen) {
    driver = chosen;
}

const char *driver_name(void) {
    const runtime_driver *chosen = driver;
    return chosen->name;
}

/* A driver knows cuFoo_v2 as cuFoo, at the version that brought it. */
void *driver_fill_slot(driver_slot slot, bool per_thread) {
#define X(result, name, version, ...) {#name, version},
    static const struct {
        const char *name;
        int version;
    } functions[] = {DRIVER_FUNCTIONS(X)};
#undef X
    const runtime_driver *chosen = driver;
    char stem[128];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(functions[slot].name, "_"), functions[slot].name);
    cuuint64_t flags =
        per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *found = NULL;
    if (chosen->get_proc_address(stem, &found, functions[slot].version, flags, NULL) != CUDA_SUCCESS)
        return NULL;
    driver_table[per_thread][slot] = found;
    return found;
}
