/* Memory pools. Memory goes back to the system when it is freed, so a pool only keeps accounts. */
#ifndef CUPRIC_CPU_MEMORY_POOL_H
#define CUPRIC_CPU_MEMORY_POOL_H

#include "cpu/memory/address_space.h"

#include <pthread.h>

typedef struct {
    object base;
    region_kind kind;
    CUmemLocationType place;
    size_t limit;
    bool is_default, is_for_graphs;
    /* Under `pool_lock`. */
    unsigned forbidden_reuse; /* a bit for each attribute */
    bool is_open_to_device;
    uint64_t threshold, used, used_high, reserved, reserved_high;
} pool;

extern pthread_mutex_t pool_lock;

/* Reserves no more than `kept` bytes, or than are in use. */
void pool_trim_locked(pool *self, uint64_t kept);

/* Each gives a reference. */
CUresult pool_acquire(CUmemoryPool handle, pool **named);
CUresult pool_acquire_for_graphs(pool **named);

/* Null for the graphs' pool. */
CUmemoryPool pool_handle(const pool *self);

/* Memory that nothing owns, and that is not claimed or filled yet. */
CUresult pool_allocate(pool *self, size_t size, region **made);

/* The accounts follow the order of the calls. Claiming twice fails, and so does giving up twice. */
CUresult pool_claim(region *memory);
CUresult pool_give_up(region *memory);
CUresult pool_check_claimed(const region *memory);

/* What freeing does when its turn comes. */
void pool_end_use(region *memory);

/* Both of those at once. `address` must be where the memory starts. */
CUresult pool_free_now(region *memory, CUdeviceptr address);

/* A graph's memory keeps its addresses for as long as it is claimed or a node names it. */
bool pool_is_graph_memory(const region *memory);
void pool_drop_keeper(region *memory);

CUresult pool_check_properties(const CUmemPoolProps *properties, region_kind *kind);

#endif
