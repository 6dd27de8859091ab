/* The unified address space: every range of memory that the device knows. Device memory has addresses in a
 * reservation that the host cannot touch, and its bytes lie elsewhere. Safe from any thread. */
#ifndef CUPRIC_CPU_REGION_H
#define CUPRIC_CPU_REGION_H

#include "cpu/object.h"
#include "cpu/ptx/ptx.h"

enum { REGION_ALIGNMENT = 512 };

typedef enum {
    REGION_DEVICE,     /* owned by a context */
    REGION_POOLED,     /* owned by nothing */
    REGION_VARIABLE,   /* owned by a module */
    REGION_MANAGED,    /* owned by a context or a module; the host can touch it too */
    REGION_PINNED,     /* owned by a context */
    REGION_REGISTERED, /* owned by a context, but the bytes are the caller's */
} region_kind;

/* Constant once made. Withdrawing it frees the addresses; the bytes last until the final release. */
typedef struct {
    object base;
    region_kind kind;
    bool read_only; /* for kernels; for copies too, if it is host memory */
    uint64_t address;
    size_t size;
    unsigned char *bytes;
} region;

static inline bool region_is_host(const region *self) {
    return self->kind >= REGION_MANAGED;
}

/* Each gives a reference. `size` is not 0. */
CUresult region_allocate(region_kind kind, size_t size, bool read_only, void *owner, region **made);
CUresult region_register(void *bytes, size_t size, bool read_only, void *owner, region **made);

/* A reference to the region that holds `address`, or null. */
region *region_find(uint64_t address);

/* Whether `address` is one that device memory has, had or may be given. */
bool region_is_device_address(uint64_t address);

/* Words an address that no region holds, to follow "which is". */
void region_describe(uint64_t address, char *text, size_t capacity);

size_t region_free_device_bytes(void);

extern const ptx_memory region_memory;

#endif
