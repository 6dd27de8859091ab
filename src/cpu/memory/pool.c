#include "cpu/memory/pool.h"

#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"

/* There is a default pool, and a current one, for each place and for managed memory in each place. */
typedef struct {
    CUmemoryPool standard, current;
} pool_choice;

pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pool_choice choices[2][CU_MEM_LOCATION_TYPE_HOST_NUMA + 1];
static CUmemoryPool graph_pool;

static const object_type pool_type = {
    .name = "memory pool", .size = sizeof(pool), .unknown = CUDA_ERROR_INVALID_VALUE};

static CUresult create(const pool *model, CUmemoryPool *handle) {
    HELD pool *created = object_create(&pool_type);
    if (!created)
        return CU_NO_MEMORY();
    created->kind = model->kind;
    created->place = model->place;
    created->limit = model->limit ? model->limit : SIZE_MAX;
    created->is_default = model->is_default;
    created->is_for_graphs = model->is_for_graphs;
    created->threshold = model->is_for_graphs ? UINT64_MAX : 0;
    created->is_open_to_device = model->kind != REGION_PINNED;
    CU_TRY(object_publish(created, NULL));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

static CUresult create_once(const pool *model, CUmemoryPool *lasting, CUmemoryPool *handle) {
    pthread_mutex_lock(&pool_lock);
    CUresult result = *lasting ? CUDA_SUCCESS : create(model, lasting);
    *handle = *lasting;
    pthread_mutex_unlock(&pool_lock);
    return result;
}

CUresult pool_acquire(CUmemoryPool handle, pool **named) {
    return object_acquire(&pool_type, handle, named);
}

CUresult pool_acquire_for_graphs(pool **named) {
    CUmemoryPool handle;
    CU_TRY(device_check_initialised());
    CU_TRY(create_once(&(pool){.kind = REGION_DEVICE, .is_for_graphs = true}, &graph_pool, &handle));
    return pool_acquire(handle, named);
}

CUmemoryPool pool_handle(const pool *self) {
    return self->is_for_graphs ? NULL : self->base.handle;
}

/* Accounts */

CUresult pool_allocate(pool *self, size_t size, region **made) {
    CU_TRY(region_map(self->kind, size, made));
    (*made)->pool = object_retain(self);
    (*made)->unusable = self->is_for_graphs;
    return CUDA_SUCCESS;
}

bool pool_is_graph_memory(const region *memory) {
    return memory->pool && ((pool *)memory->pool)->is_for_graphs;
}

void pool_drop_keeper(region *memory) {
    if (refcount_release(&memory->keepers))
        object_withdraw(memory);
}

static CUresult claim_locked(pool *self, region *memory) {
    if (memory->claimed)
        return CU_INVALID("the graph's memory at 0x%llx is still allocated from an earlier launch",
                          (CUdeviceptr)memory->address);
    if (memory->size > self->limit - self->used)
        return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "%zu more bytes would pass the pool's limit of %zu",
                       memory->size, self->limit);
    /* A graph's launch has checked for room, and cannot be taken back. */
    CU_TRY(region_count(memory, self->is_for_graphs));
    memory->claimed = true;
    refcount_retain(&memory->keepers);
    self->used += memory->size;
    self->used_high = max_size(self->used_high, self->used);
    self->reserved = max_size(self->reserved, self->used);
    self->reserved_high = max_size(self->reserved_high, self->reserved);
    return CUDA_SUCCESS;
}

CUresult pool_claim(region *memory) {
    pthread_mutex_lock(&pool_lock);
    CUresult result = claim_locked(memory->pool, memory);
    pthread_mutex_unlock(&pool_lock);
    return result;
}

void pool_trim_locked(pool *self, uint64_t kept) {
    self->reserved = max_size(self->used, min_size(self->reserved, kept));
}

static CUresult freed_already(const region *memory) {
    return CU_INVALID("the memory at 0x%llx is not allocated: it was freed already",
                      (CUdeviceptr)memory->address);
}

CUresult pool_check_claimed(const region *memory) {
    return memory->claimed ? CUDA_SUCCESS : freed_already(memory);
}

CUresult pool_give_up(region *memory) {
    if (!atomic_exchange(&memory->claimed, false))
        return freed_already(memory);
    region_uncount(memory);
    pool *self = memory->pool;
    if (!self)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&pool_lock);
    self->used -= memory->size;
    pool_trim_locked(self, self->threshold);
    pthread_mutex_unlock(&pool_lock);
    if (self->is_for_graphs)
        pool_drop_keeper(memory);
    return CUDA_SUCCESS;
}

void pool_end_use(region *memory) {
    memory->unusable = true;
    if (pool_is_graph_memory(memory))
        region_discard(memory);
    else
        object_withdraw(memory);
}

CUresult pool_free_now(region *memory, CUdeviceptr address) {
    CU_TRY(region_check_start(memory, address));
    CU_TRY(pool_give_up(memory));
    pool_end_use(memory);
    return CUDA_SUCCESS;
}

/* Making and choosing pools */

static CUresult describe(const CUmemLocation *location, CUmemAllocationType type, pool *model) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(location);
    bool managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
    if (!managed && type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CU_INVALID("%d is not an allocation type", (int)type);
    model->place = CU_MEM_LOCATION_TYPE_NONE;
    if (!managed || location->type != CU_MEM_LOCATION_TYPE_NONE)
        CU_TRY(device_check_location(location, &model->place));
    model->kind = managed                                       ? REGION_MANAGED
                  : model->place == CU_MEM_LOCATION_TYPE_DEVICE ? REGION_DEVICE
                                                                : REGION_PINNED;
    return CUDA_SUCCESS;
}

static CUresult describe_properties(const CUmemPoolProps *properties, pool *model) {
    CU_REQUIRE(properties);
    CU_TRY(describe(&properties->location, properties->allocType, model));
    if (properties->handleTypes || properties->usage)
        return CU_UNSUPPORTED("the CPU device cannot share memory between processes, or decompress into it");
    model->limit = properties->maxSize;
    return CUDA_SUCCESS;
}

CUresult pool_check_properties(const CUmemPoolProps *properties, region_kind *kind) {
    pool model = {0};
    CU_TRY(describe_properties(properties, &model));
    *kind = model.kind;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    pool model = {0};
    CU_TRY(describe_properties(properties, &model));
    CU_TRY(capture_guard_unsafe_call());
    CU_REQUIRE(handle);
    return create(&model, handle);
}

static pool_choice *choice_for(const pool *model) {
    return &choices[model->kind == REGION_MANAGED][model->place];
}

/* Its allocations stay good. */
CUresult cpu_cuMemPoolDestroy(CUmemoryPool handle) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    if (named->is_default)
        return CU_INVALID("a default pool cannot be destroyed");
    pthread_mutex_lock(&pool_lock);
    if (choice_for(named)->current == handle)
        choice_for(named)->current = NULL;
    pthread_mutex_unlock(&pool_lock);
    return object_destroy(&pool_type, handle);
}

CUresult cpu_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    pool model = {.is_default = true};
    CU_TRY(describe(location, type, &model));
    CU_REQUIRE(handle);
    return create_once(&model, &choice_for(&model)->standard, handle);
}

CUresult cpu_cuMemGetMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    pool model = {0};
    CU_TRY(describe(location, type, &model));
    CU_REQUIRE(handle);
    pthread_mutex_lock(&pool_lock);
    *handle = choice_for(&model)->current;
    pthread_mutex_unlock(&pool_lock);
    return *handle ? CUDA_SUCCESS : cpu_cuMemGetDefaultMemPool(handle, location, type);
}

CUresult cpu_cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool handle) {
    pool model = {0};
    HELD pool *named = NULL;
    CU_TRY(describe(location, type, &model));
    CU_TRY(pool_acquire(handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    if (choice_for(named) != choice_for(&model))
        return CU_INVALID("the pool is for another place or type of memory");
    pthread_mutex_lock(&pool_lock);
    choice_for(named)->current = handle;
    pthread_mutex_unlock(&pool_lock);
    return CUDA_SUCCESS;
}

#define ON_DEVICE(device) (&(CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (device)})

CUresult cpu_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice device) {
    CU_TRY(device_check(device));
    return cpu_cuMemGetDefaultMemPool(handle, ON_DEVICE(device), CU_MEM_ALLOCATION_TYPE_PINNED);
}

CUresult cpu_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice device) {
    return cpu_cuMemGetMemPool(handle, ON_DEVICE(device), CU_MEM_ALLOCATION_TYPE_PINNED);
}

CUresult cpu_cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle) {
    return cpu_cuMemSetMemPool(ON_DEVICE(device), CU_MEM_ALLOCATION_TYPE_PINNED, handle);
}
