/* Pinned memory that the engine keeps in one of the program's contexts, which the program may destroy at any
 * time. That also unpins the memory, which tells us that the context's other handles are dead without having
 * to use one. */
#ifndef CUPRIC_FILE_PINNED_H
#define CUPRIC_FILE_PINNED_H

#include "generated/driver_api.h"

#include <cupric/status.h>

typedef struct {
    char *memory; /* aligned for O_DIRECT; null until it is made */
    size_t size;
    CUdeviceptr mapped; /* its address in kernels, if it was made for them */
    CUcontext context;
    CUdevice device;
    /* We register a mapping of our own, which can have huge pages and which a forked child does not inherit.
     * Where the driver cannot register memory, it allocates this, and the ID tells it from a later allocation
     * at the same address. */
    void *allocation;
    unsigned long long allocation_id;
} pinned;

/* In the current context, which is `context`. After a failure, too, it is for pinned_destroy. */
cupric_status pinned_create(CUcontext context, size_t size, bool is_for_kernels, pinned *made);

bool pinned_is_alive(const pinned *self);

static inline CUdeviceptr pinned_device_address(const pinned *self, const void *inside) {
    return self->mapped + (CUdeviceptr)((const char *)inside - self->memory);
}

/* Frees the memory. If its context is alive, `release` first runs there, unless it is null.
 *
 * The driver may crash if a context is used while another thread destroys it. So this does nothing, and gives
 * false, for a living context that is neither the thread's current one nor a primary one, which can be
 * retained. The error record survives. */
bool pinned_destroy(pinned *self, void (*release)(void *), void *argument);

#endif
