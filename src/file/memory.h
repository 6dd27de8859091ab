/* What kind of memory an address is, and which context can copy to it. */
#ifndef CUPRIC_FILE_MEMORY_H
#define CUPRIC_FILE_MEMORY_H

#include "generated/driver_api.h"

#include <cupric/status.h>

typedef struct {
    bool is_device;    /* managed memory counts as device memory */
    CUcontext context; /* null for pooled and mapped memory, which belong to a device */
    CUdevice device;
    bool overruns_pinned; /* harmless if the pinned range is part of a larger host allocation */
    bool holds_primary;
} memory_place;

/* Fails with CUPRIC_OUT_OF_RANGE if the range begins in device memory and runs past its allocation.
 * Never loads a driver. */
cupric_status memory_locate(uintptr_t address, size_t size, memory_place *place);

/* Gives device memory a context if it has none. Pair with memory_release_context. */
cupric_status memory_retain_context(memory_place *place);
void memory_release_context(memory_place *place);

#endif
