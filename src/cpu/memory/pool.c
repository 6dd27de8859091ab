#include "cpu/memory/pool.h"

#include "cpu/memory/address_space.h"
#include "cpu/process/state.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The pools that are on no device belong to the process. By whether they are managed, and by place. */
static pool_choice host_choices[2][CU_MEM_LOCATION_TYPE_HOST_NUMA + 1];

static const object_type pool_type = {
    .name = "memory pool", .size = sizeof(pool), .unknown = CUDA_ERROR_INVALID_VALUE};

/* Making and choosing pools */

CUresult pool_spec_from_location(const CUmemLocation *location, CUmemAllocationType type, pool_spec *spec) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(location);
    bool managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
    if (!managed && type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CU_INVALID("%d is not an allocation type", (int)type);
    *spec = (pool_spec){.kind = REGION_MANAGED, .place = CU_MEM_LOCATION_TYPE_NONE};
    if (!managed || location->type != CU_MEM_LOCATION_TYPE_NONE)
        CU_TRY(device_check_location(location, &spec->place));
    bool is_on_device = spec->place == CU_MEM_LOCATION_TYPE_DEVICE;
    spec->device = is_on_device ? device_at(location->id) : device_default();
    if (!managed)
        spec->kind = is_on_device ? REGION_DEVICE : REGION_PINNED;
    return CUDA_SUCCESS;
}

CUresult pool_spec_from_properties(const CUmemPoolProps *properties, pool_spec *spec) {
    CU_REQUIRE(properties);
    CU_TRY(pool_spec_from_location(&properties->location, properties->allocType, spec));
    if (properties->handleTypes || properties->usage)
        return CU_UNSUPPORTED("the CPU device cannot share memory between processes, or decompress into it");
    spec->limit = properties->maxSize;
    return CUDA_SUCCESS;
}

typedef enum { MADE_BY_PROGRAM, DEFAULT_POOL, GRAPH_POOL } pool_role;

static CUresult create(const pool_spec *spec, pool_role role, CUmemoryPool *handle) {
    HELD pool *created = object_create(&pool_type);
    if (!created)
        return CU_NO_MEMORY();
    created->spec = *spec;
    created->is_default = role == DEFAULT_POOL;
    created->is_for_graphs = role == GRAPH_POOL;
    created->threshold = role == GRAPH_POOL ? UINT64_MAX : 0;
    created->device_has_access = spec->kind != REGION_PINNED;
    CU_TRY(object_publish(created, NULL));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

static CUresult create_once(const pool_spec *spec, pool_role role, CUmemoryPool *slot, CUmemoryPool *handle) {
    pthread_mutex_lock(&lock);
    CUresult result = *slot ? CUDA_SUCCESS : create(spec, role, slot);
    *handle = *slot;
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult pool_create(const pool_spec *spec, CUmemoryPool *handle) {
    return create(spec, MADE_BY_PROGRAM, handle);
}

static pool_choice *choice_for(const pool_spec *spec) {
    bool managed = spec->kind == REGION_MANAGED;
    if (spec->place != CU_MEM_LOCATION_TYPE_DEVICE)
        return &host_choices[managed][spec->place];
    return managed ? &spec->device->managed_pools : &spec->device->pools;
}

CUresult pool_destroy(pool *self) {
    if (self->is_default)
        return CU_INVALID("a default pool cannot be destroyed");
    pool_choice *choice = choice_for(&self->spec);
    pthread_mutex_lock(&lock);
    if (choice->current_pool == self->base.handle)
        choice->current_pool = NULL;
    pthread_mutex_unlock(&lock);
    return object_destroy(&pool_type, self->base.handle);
}

CUresult pool_get_default(const pool_spec *spec, CUmemoryPool *handle) {
    return create_once(spec, DEFAULT_POOL, &choice_for(spec)->default_pool, handle);
}

CUresult pool_get_current(const pool_spec *spec, CUmemoryPool *handle) {
    pthread_mutex_lock(&lock);
    *handle = choice_for(spec)->current_pool;
    pthread_mutex_unlock(&lock);
    return *handle ? CUDA_SUCCESS : pool_get_default(spec, handle);
}

CUresult pool_set_current(const pool_spec *spec, const pool *chosen) {
    if (choice_for(&chosen->spec) != choice_for(spec))
        return CU_INVALID("the pool is for another place or type of memory");
    pthread_mutex_lock(&lock);
    choice_for(spec)->current_pool = chosen->base.handle;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult pool_acquire(CUmemoryPool handle, pool **named) {
    return object_acquire(&pool_type, handle, named);
}

CUresult pool_acquire_for_graphs(device *of, pool **named) {
    pool_spec spec = {.kind = REGION_DEVICE, .place = CU_MEM_LOCATION_TYPE_DEVICE, .device = of};
    CUmemoryPool handle;
    CU_TRY(create_once(&spec, GRAPH_POOL, &of->graph_pool, &handle));
    return pool_acquire(handle, named);
}

CUmemoryPool pool_handle(const pool *self) {
    return self->is_for_graphs ? NULL : self->base.handle;
}

/* Accounting */

CUresult pool_allocate(pool *self, size_t size, region **made) {
    CU_TRY(address_space_allocate_lazily(self->spec.device, self->spec.kind, size, made));
    (*made)->pool = object_retain(self);
    (*made)->is_inaccessible = self->is_for_graphs;
    return CUDA_SUCCESS;
}

bool pool_is_graph_memory(const region *memory) {
    return memory->pool && ((pool *)memory->pool)->is_for_graphs;
}

void pool_retain_graph_memory(region *memory) {
    refcount_retain(&memory->graph_references);
}

void pool_release_graph_memory(region *memory) {
    if (refcount_release(&memory->graph_references))
        object_withdraw(memory);
}

static CUresult mark_allocated_locked(pool *self, region *memory) {
    if (memory->is_allocated)
        return CU_INVALID("the graph's memory at 0x%llx is still allocated from an earlier launch",
                          (CUdeviceptr)memory->address);
    size_t limit = self->spec.limit ? self->spec.limit : SIZE_MAX;
    if (memory->size > limit - self->used)
        return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "%zu more bytes would pass the pool's limit of %zu",
                       memory->size, limit);
    /* A graph's launch has checked for room already, and can no longer fail. */
    CU_TRY(region_charge(memory, self->is_for_graphs));
    memory->is_allocated = true;
    if (self->is_for_graphs)
        pool_retain_graph_memory(memory);
    self->used += memory->size;
    self->used_high = max_size(self->used_high, self->used);
    self->reserved = max_size(self->reserved, self->used);
    self->reserved_high = max_size(self->reserved_high, self->reserved);
    return CUDA_SUCCESS;
}

CUresult pool_mark_allocated(region *memory) {
    pthread_mutex_lock(&lock);
    CUresult result = mark_allocated_locked(memory->pool, memory);
    pthread_mutex_unlock(&lock);
    return result;
}

static void trim_locked(pool *self, uint64_t kept) {
    self->reserved = max_size(self->used, min_size(self->reserved, kept));
}

static CUresult freed_already(const region *memory) {
    return CU_INVALID("the memory at 0x%llx is not allocated: it was freed already",
                      (CUdeviceptr)memory->address);
}

CUresult pool_check_allocated(const region *memory) {
    return memory->is_allocated ? CUDA_SUCCESS : freed_already(memory);
}

CUresult pool_mark_freed(region *memory) {
    if (!atomic_exchange(&memory->is_allocated, false))
        return freed_already(memory);
    region_uncharge(memory);
    pool *self = memory->pool;
    if (!self)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    self->used -= memory->size;
    trim_locked(self, self->threshold);
    pthread_mutex_unlock(&lock);
    if (self->is_for_graphs)
        pool_release_graph_memory(memory);
    return CUDA_SUCCESS;
}

void pool_reclaim(region *memory) {
    memory->is_inaccessible = true;
    if (pool_is_graph_memory(memory))
        region_discard(memory);
    else
        object_withdraw(memory);
}

CUresult pool_free_now(region *memory, CUdeviceptr address) {
    CU_TRY(region_check_start(memory, address));
    CU_TRY(pool_mark_freed(memory));
    pool_reclaim(memory);
    return CUDA_SUCCESS;
}

void pool_trim(pool *self, uint64_t kept) {
    pthread_mutex_lock(&lock);
    trim_locked(self, kept);
    pthread_mutex_unlock(&lock);
}

/* Attributes */

enum { LAST_REUSE_ATTRIBUTE = CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES };

static uint64_t *counter(pool *self, CUmemPool_attribute attribute) {
    uint64_t *counters[] = {&self->threshold, &self->reserved, &self->reserved_high, &self->used,
                            &self->used_high};
    size_t index = (size_t)attribute - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    return index < COUNT_OF(counters) ? counters[index] : NULL;
}

static CUresult check_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_REQUIRE(value);
    if (attribute == 0 || ((size_t)attribute > LAST_REUSE_ATTRIBUTE && !counter(self, attribute)))
        return CU_INVALID("%d is not a pool attribute", (int)attribute);
    return CUDA_SUCCESS;
}

CUresult pool_get_attribute(pool *self, CUmemPool_attribute attribute, void *value) {
    CU_TRY(check_attribute(self, attribute, value));
    const uint64_t *number = counter(self, attribute);
    pthread_mutex_lock(&lock);
    if (number)
        *(uint64_t *)value = *number;
    else
        *(int *)value = !(self->forbidden_reuse >> attribute & 1);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult pool_set_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_TRY(check_attribute(self, attribute, value));
    uint64_t *number = counter(self, attribute);
    if (number == &self->reserved || number == &self->used)
        return CU_INVALID("the memory in use or reserved cannot be set");
    if (number && number != &self->threshold && *(const uint64_t *)value)
        return CU_INVALID("a high-water mark can only be reset, with 0");
    pthread_mutex_lock(&lock);
    unsigned bit = 1u << attribute;
    if (!number)
        self->forbidden_reuse = (self->forbidden_reuse & ~bit) | (*(const int *)value ? 0 : bit);
    else if (number == &self->threshold)
        *number = *(const uint64_t *)value;
    else
        *number = number == &self->used_high ? self->used : self->reserved;
    trim_locked(self, self->threshold);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

bool pool_is_accessible(const pool *self, CUmemLocationType from) {
    if (from != CU_MEM_LOCATION_TYPE_DEVICE)
        return self->spec.kind != REGION_DEVICE;
    pthread_mutex_lock(&lock);
    bool allowed = self->device_has_access;
    pthread_mutex_unlock(&lock);
    return allowed;
}

void pool_set_device_access(pool *self, bool allowed) {
    pthread_mutex_lock(&lock);
    self->device_has_access = allowed;
    pthread_mutex_unlock(&lock);
}
