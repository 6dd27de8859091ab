/* Pinned memory that the engine keeps in one of the program's contexts. The program may destroy that context
 * at any time, which also unpins the memory. So by asking whether the memory is still pinned, we learn
 * whether our streams and events in the context are still valid, without using one. */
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
    /* Normally null: we register a mapping of our own, which can have huge pages and which a forked child
     * does not inherit. Where the driver cannot register memory, this comes from cuMemHostAlloc, and the ID
     * distinguishes it from a later allocation at the same address. */
    void *allocation;
    unsigned long long allocation_id;
} pinned;

/* `context` must be current. Call pinned_destroy even after a failure. */
cupric_status pinned_create(CUcontext context, size_t size, bool is_for_kernels, pinned *made);

/* False once the context has been destroyed. */
bool pinned_is_alive(const pinned *self);

static inline CUdeviceptr pinned_device_address(const pinned *self, const void *inside) {
    return self->mapped + (CUdeviceptr)((const char *)inside - self->memory);
}

/* Frees the memory. If its context still exists, `release` (which may be null) first runs with that current.
 *
 * The driver may crash if a context is used while another thread destroys it. Only two kinds are safe from
 * that: the thread's current context, and a primary one, which can be retained. For any other that still
 * exists, this does nothing and gives false. The error record is kept. */
bool pinned_destroy(pinned *self, void (*release)(void *), void *argument);

#endif
