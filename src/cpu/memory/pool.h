/* Memory pools. Memory goes back to the system when it is freed, so a pool only keeps accounts. Safe from any
 * thread. */
#ifndef CUPRIC_CPU_MEMORY_POOL_H
#define CUPRIC_CPU_MEMORY_POOL_H

#include "cpu/memory/region.h"

/* What a pool's memory is, and where. */
typedef struct {
    region_kind kind;
    CUmemLocationType place;
    device *device; /* the default device, unless the place is a device */
    size_t limit;   /* 0 for none */
} pool_spec;

typedef struct {
    object base;
    pool_spec spec;
    bool is_default, is_for_graphs;
    /* Under the lock in pool.c. */
    unsigned forbidden_reuse; /* a bit for each attribute */
    bool device_has_access;
    uint64_t threshold, used, used_high, reserved, reserved_high;
} pool;

/* Each checks what a program gave, and that cuInit has run. */
CUresult pool_spec_from_location(const CUmemLocation *location, CUmemAllocationType type, pool_spec *spec);
CUresult pool_spec_from_properties(const CUmemPoolProps *properties, pool_spec *spec);

CUresult pool_create(const pool_spec *spec, CUmemoryPool *handle);

/* Its allocations stay valid. */
CUresult pool_destroy(pool *self);

/* Each place has a default pool and a current one, and another pair for managed memory. */
CUresult pool_get_default(const pool_spec *spec, CUmemoryPool *handle);
CUresult pool_get_current(const pool_spec *spec, CUmemoryPool *handle);
CUresult pool_set_current(const pool_spec *spec, const pool *chosen);

/* Each gives a reference. The second is for the hidden pool from which a device's graphs allocate. */
CUresult pool_acquire(CUmemoryPool handle, pool **named);
CUresult pool_acquire_for_graphs(device *of, pool **named);

/* Null for a pool for graphs. */
CUmemoryPool pool_handle(const pool *self);

CUresult pool_get_attribute(pool *self, CUmemPool_attribute attribute, void *value);
CUresult pool_set_attribute(pool *self, CUmemPool_attribute attribute, const void *value);
bool pool_is_accessible(const pool *self, CUmemLocationType from);
void pool_set_device_access(pool *self, bool allowed);

/* Lowers the reserved bytes to `kept`, or to those in use if they are more. */
void pool_trim(pool *self, uint64_t kept);

/* Makes a region that nothing owns, and that is not yet marked as allocated. */
CUresult pool_allocate(pool *self, size_t size, region **made);

/* These update the accounts, at the time of the call that allocates or frees. Doing either twice fails. The
 * last two also take memory from cuMemAlloc. */
CUresult pool_mark_allocated(region *memory);
CUresult pool_mark_freed(region *memory);
CUresult pool_check_allocated(const region *memory);

/* Takes the memory away, at the time when the free runs. */
void pool_reclaim(region *memory);

/* Marks it as freed and reclaims it. `address` must be where the memory starts. */
CUresult pool_free_now(region *memory, CUdeviceptr address);

/* A graph's memory keeps its addresses for as long as it is allocated, or something has retained it here. */
bool pool_is_graph_memory(const region *memory);
void pool_retain_graph_memory(region *memory);
void pool_release_graph_memory(region *memory);

#endif
