/* The unified address space: every range of memory that the device knows. Device memory has addresses in a
 * range that the host cannot touch, and its bytes lie elsewhere. Safe from any thread. */
#ifndef CUPRIC_CPU_MEMORY_ADDRESS_SPACE_H
#define CUPRIC_CPU_MEMORY_ADDRESS_SPACE_H

#include "cpu/process/object.h"
#include "ptx/ptx.h"

enum { REGION_ALIGNMENT = 512 };

typedef enum {
    REGION_DEVICE,
    REGION_VARIABLE, /* device memory that belongs to a module or an array */
    REGION_MANAGED,  /* the host can touch this and the rest */
    REGION_PINNED,
    REGION_REGISTERED, /* the bytes are the caller's */
} region_kind;

/* Owned by a context, a module or an array, or if it has a pool, by nothing. Withdrawing it frees the
 * addresses; the bytes last until the final release. */
typedef struct {
    object base;
    /* Constant once the address is given out. */
    region_kind kind;
    bool read_only; /* for kernels; for copies too, if it is host memory */
    uint64_t address;
    size_t size;
    unsigned char *bytes;
    unsigned host_flags;
    void *pool; /* a reference */

    atomic_bool unusable; /* in the order that work runs: freed, or a graph's and not allocated */
    atomic_bool claimed;  /* in the order of the calls: allocated and not freed */
    refcount keepers;     /* of a graph's memory: the claim, and the nodes that name it */
    atomic_bool counted;  /* against the device's size */
    atomic_bool unfilled; /* it gets its filler when work first touches it */
    atomic_bool syncs_copies;
    void *advice; /* for each page of managed memory; freed with the region */
} region;

static inline bool region_is_host(const region *self) {
    return self->kind >= REGION_MANAGED;
}

/* Each gives a reference. `size` is not 0. */
CUresult region_allocate(region_kind kind, size_t size, bool read_only, void *owner, region **made);
CUresult region_register(void *bytes, size_t size, bool read_only, void *owner, region **made);

/* For a pool, which may have far more queued than there is memory: this is not counted, and takes no pages.
 */
CUresult region_map(region_kind kind, size_t size, region **made);

/* Writes the filler, unless that has been done. */
void region_fill(region *self);

/* Gives the pages of device memory back to the system. */
void region_discard(region *self);

/* These concern only device memory. Counting fails if there is no room, unless it is `forced`. */
CUresult region_check_room(size_t size);
CUresult region_count(region *self, bool forced);
void region_uncount(region *self);

/* A reference to the region that holds `address`, or null. */
region *region_find(uint64_t address);

/* Finds the bytes behind a range that must lie in one region. Gives a reference even after a failure. */
CUresult region_resolve(uint64_t address, size_t size, bool written, region **found, unsigned char **bytes);

CUresult region_check_start(const region *self, uint64_t address);

/* For work that is about to touch the region, which may be null. */
CUresult region_begin_use(region *self);

/* Fails with `code`, and says where an address that no region holds lies. `role` starts the sentence. */
void region_explain_unknown(CUresult code, const char *role, uint64_t address);
static inline CUresult region_unknown(CUresult code, const char *role, uint64_t address) {
    region_explain_unknown(code, role, address);
    return code;
}

/* Whether `address` is one that device memory has, had or may be given. */
bool region_is_device_address(uint64_t address);

size_t region_free_device_bytes(void);

extern const ptx_memory region_memory;

#endif
