/* What kind of memory an address is, and which context can copy to it. */
#ifndef CUPRIC_FILE_MEMORY_H
#define CUPRIC_FILE_MEMORY_H

#include "generated/driver_api.h"

#include <cupric/status.h>

typedef struct {
    bool is_device; /* managed memory counts as device memory */
    bool is_managed, is_pinned;
    size_t available; /* from the address to the end of its device or pinned allocation */
    CUdevice device;
    /* Pooled and mapped memory belong to a device. They get the calling thread's context if that is on the
     * same one, and otherwise null. */
    CUcontext context;
    CUresult
        refusal; /* the driver's, if it would not describe an address that the host cannot reach either */
} memory_place;

/* Never loads a driver. */
void memory_locate(uintptr_t address, memory_place *place);

/* Fails with CUPRIC_OUT_OF_RANGE if `size` bytes run past a device allocation. Running past a pinned range is
 * harmless when that is part of a larger host allocation. Fails with EFAULT after a refusal. */
cupric_status memory_check_extent(const memory_place *place, uintptr_t address, size_t size);

#endif
