/* A region is one allocation or registration: a range of addresses, and the host memory behind it. This
 * module keeps that memory and each device's account of it; address_space.h makes and finds regions. Safe
 * from any thread. */
#ifndef CUPRIC_CPU_MEMORY_REGION_H
#define CUPRIC_CPU_MEMORY_REGION_H

#include "cpu/device/device.h"
#include "cpu/process/object.h"

typedef enum {
    REGION_DEVICE,
    REGION_VARIABLE, /* device memory that belongs to a module, an array or the kernels' heap */
    REGION_MANAGED,  /* the host can access this kind and those after it */
    REGION_PINNED,
    REGION_REGISTERED, /* the bytes are the caller's */
} region_kind;

/* Owned by a context, a library, a module or an array, or if it has a pool, by nothing. Withdrawing it frees
 * the addresses; the bytes last until the final release. */
typedef struct {
    object base;
    /* Constant once the address is given out. */
    device *device;
    region_kind kind;
    bool read_only; /* for kernels; for copies too, if it is host memory */
    uint64_t address;
    size_t size;
    unsigned char *bytes;
    unsigned host_flags;
    void *pool; /* a reference */

    /* Work runs after the call that queues it, so there are two views of whether the region is allocated. */
    atomic_bool is_allocated;    /* by the calls that have been made */
    atomic_bool is_inaccessible; /* by the work that has run: freed, or a graph's and not yet allocated */

    refcount graph_references; /* for a graph's memory: one while it is allocated, and one for each node */
    atomic_bool charged;       /* it counts in its device's used memory */
    atomic_bool needs_poison;  /* it is poisoned when work first touches it */
    atomic_bool syncs_copies;
    void *advice; /* memory/managed.c; freed with the region */
} region;

static inline bool region_is_host(const region *self) {
    return self->kind >= REGION_MANAGED;
}

/* Gives the region bytes of its own, and their host address as its address. */
CUresult region_allocate_bytes(region *self);

/* Releases all that the region holds, even if it is half built. */
void region_clear(region *self);

/* Poisoning sets the first bytes to UNSET_BYTE, so that code which counts on zeros fails. The first is for a
 * region that no other thread has seen. The second acts only if the region `needs_poison`. */
void region_poison_new(const region *self);
void region_poison(region *self);

/* Gives the pages of device memory back to the system. */
void region_discard(region *self);

/* For work that is about to touch the region, which may be null. Fails if it is inaccessible. */
CUresult region_begin_use(region *self);

/* Fails unless `address`, which is in the region, is its start. */
CUresult region_check_start(const region *self, uint64_t address);

/* Accounting, which ignores host memory. Charging fails if there is no room, unless it is `forced`. */
size_t device_free_memory(const device *self);
CUresult device_check_room(const device *self, size_t size);
CUresult region_charge(region *self, bool forced);
void region_uncharge(region *self);

#endif
