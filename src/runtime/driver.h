/* The table of driver functions, which is the runtime's only way to a device. Each slot is filled on its
 * first use, so a function that the driver lacks fails only the calls that need it. */
#ifndef CUPRIC_RUNTIME_DRIVER_H
#define CUPRIC_RUNTIME_DRIVER_H

#include "generated/driver_api.h"

typedef struct {
    const char *name; /* for messages, as in "the CPU device" */
    PFN_cuGetProcAddress get_proc_address;
} runtime_driver;

/* Call it before any function of the runtime. Any thread may, but always with the same driver, which must
 * last as long as the process. */
void runtime_use_driver(const runtime_driver *chosen);

const char *driver_name(void);

/* While this is set, the calling thread gets the forms for which the null stream is the per-thread stream. */
extern _Thread_local bool driver_uses_per_thread_stream;

#define X(result, name, ...) DRIVER_SLOT_##name,
typedef enum { DRIVER_FUNCTIONS(X) DRIVER_SLOT_COUNT } driver_slot;
#undef X

/* The legacy forms, and then the per-thread ones. Threads that race store the same value. */
extern _Atomic(void *) driver_table[2][DRIVER_SLOT_COUNT];

void *driver_fill_slot(driver_slot slot, bool per_thread);

/* Null if the driver lacks it. */
static inline void *driver_function(driver_slot slot) {
    bool per_thread = driver_uses_per_thread_stream;
    void *known = driver_table[per_thread][slot];
    return known ? known : driver_fill_slot(slot, per_thread);
}

#endif
