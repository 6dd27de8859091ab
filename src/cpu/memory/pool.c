#include "cpu/memory/pool.h"

#include "cpu/device.h"
#include "cpu/entry.h"

#include <pthread.h>

enum { REUSE_SETTINGS = CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES };

struct pool {
    object base;
    region_kind kind;
    CUmemLocationType place;
    size_t limit;
    bool is_default, is_for_graphs;
    /* Under the lock. */
    unsigned forbidden_reuse; /* a bit for each attribute */
    bool is_open_to_device;
    uint64_t threshold, used, used_high, reserved, reserved_high;
};

/* There is a default pool, and a current one, for each place and for managed memory in each place. */
typedef struct {
    CUmemoryPool standard, current;
} pool_choice;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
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
    pthread_mutex_lock(&lock);
    CUresult result = *lasting ? CUDA_SUCCESS : create(model, lasting);
    *handle = *lasting;
    pthread_mutex_unlock(&lock);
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
    CU_TRY(region_allocate(self->kind, size, false, NULL, made));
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
    memory->claimed = true;
    refcount_retain(&memory->keepers);
    self->used += memory->size;
    self->used_high = max_size(self->used_high, self->used);
    self->reserved = max_size(self->reserved, self->used);
    self->reserved_high = max_size(self->reserved_high, self->reserved);
    return CUDA_SUCCESS;
}

CUresult pool_claim(region *memory) {
    pthread_mutex_lock(&lock);
    CUresult result = claim_locked(memory->pool, memory);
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

CUresult pool_check_claimed(const region *memory) {
    return memory->claimed ? CUDA_SUCCESS : freed_already(memory);
}

CUresult pool_give_up(region *memory) {
    if (!atomic_exchange(&memory->claimed, false))
        return freed_already(memory);
    pool *self = memory->pool;
    if (!self)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    self->used -= memory->size;
    trim_locked(self, self->threshold);
    pthread_mutex_unlock(&lock);
    if (self->is_for_graphs)
        pool_drop_keeper(memory);
    return CUDA_SUCCESS;
}

void pool_end_use(region *memory) {
    memory->unusable = true;
    if (!pool_is_graph_memory(memory))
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
    if (named->is_default)
        return CU_INVALID("a default pool cannot be destroyed");
    pthread_mutex_lock(&lock);
    if (choice_for(named)->current == handle)
        choice_for(named)->current = NULL;
    pthread_mutex_unlock(&lock);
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
    pthread_mutex_lock(&lock);
    *handle = choice_for(&model)->current;
    pthread_mutex_unlock(&lock);
    return *handle ? CUDA_SUCCESS : cpu_cuMemGetDefaultMemPool(handle, location, type);
}

CUresult cpu_cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool handle) {
    pool model = {0};
    HELD pool *named = NULL;
    CU_TRY(describe(location, type, &model));
    CU_TRY(pool_acquire(handle, &named));
    if (choice_for(named) != choice_for(&model))
        return CU_INVALID("the pool is for another place or type of memory");
    pthread_mutex_lock(&lock);
    choice_for(named)->current = handle;
    pthread_mutex_unlock(&lock);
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

/* Attributes */

static uint64_t *counter(pool *self, CUmemPool_attribute attribute) {
    uint64_t *counters[] = {&self->threshold, &self->reserved, &self->reserved_high, &self->used,
                            &self->used_high};
    size_t index = (size_t)attribute - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    return index < COUNT_OF(counters) ? counters[index] : NULL;
}

static CUresult check_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_REQUIRE(value);
    if (attribute == 0 || ((size_t)attribute > REUSE_SETTINGS && !counter(self, attribute)))
        return CU_INVALID("%d is not a pool attribute", (int)attribute);
    return CUDA_SUCCESS;
}

static CUresult read_attribute(pool *self, CUmemPool_attribute attribute, void *value) {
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

static CUresult write_attribute(pool *self, CUmemPool_attribute attribute, const void *value) {
    CU_TRY(check_attribute(self, attribute, value));
    uint64_t *number = counter(self, attribute);
    if (number == &self->reserved || number == &self->used)
        return CU_INVALID("the memory in use or reserved cannot be set");
    if (number && number != &self->threshold && *(const uint64_t *)value)
        return CU_INVALID("a high-water mark can only be reset, with 0");
    pthread_mutex_lock(&lock);
    if (!number)
        self->forbidden_reuse = (self->forbidden_reuse & ~(1u << attribute)) | !*(const int *)value
                                                                                   << attribute;
    else if (number == &self->threshold)
        *number = *(const uint64_t *)value;
    else
        *number = number == &self->used_high ? self->used : self->reserved;
    trim_locked(self, self->threshold);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUresult trim(pool *self, size_t kept) {
    pthread_mutex_lock(&lock);
    trim_locked(self, kept);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    return read_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    return write_attribute(named, attribute, value);
}

CUresult cpu_cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    return trim(named, kept);
}

CUresult cpu_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location) {
    HELD pool *named = NULL;
    CUmemLocationType place;
    CU_TRY(pool_acquire(handle, &named));
    CU_REQUIRE(flags);
    CU_TRY(device_check_location(location, &place));
    pthread_mutex_lock(&lock);
    bool open =
        place == CU_MEM_LOCATION_TYPE_DEVICE ? named->is_open_to_device : named->kind != REGION_DEVICE;
    pthread_mutex_unlock(&lock);
    *flags = open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *wishes, size_t count) {
    HELD pool *named = NULL;
    CU_TRY(pool_acquire(handle, &named));
    CU_REQUIRE(wishes);
    for (const CUmemAccessDesc *wish = wishes; wish < wishes + count; wish++) {
        CUmemLocationType place;
        CU_TRY(device_check_location(&wish->location, &place));
        bool open = wish->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        if (place != CU_MEM_LOCATION_TYPE_DEVICE || (!open && wish->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE))
            return CU_INVALID("only a device's access can be set, to all or none");
        if (!open && named->kind != REGION_PINNED)
            return CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "a device cannot be shut out of its own pool");
        pthread_mutex_lock(&lock);
        named->is_open_to_device = open;
        pthread_mutex_unlock(&lock);
    }
    return CUDA_SUCCESS;
}

/* Memory stays with graphs after they free it, and counts as used, until it is trimmed. */
static CUresult acquire_graph_counter(CUdevice device, CUgraphMem_attribute attribute, pool **graphs,
                                      CUmemPool_attribute *counted) {
    CU_TRY(device_check(device));
    if ((unsigned)attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
        return CU_INVALID("%d is not an attribute of graph memory", (int)attribute);
    bool high =
        attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
    *counted = high ? CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH : CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
    return pool_acquire_for_graphs(graphs);
}

CUresult cpu_cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(device, attribute, &graphs, &counted));
    return read_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
    HELD pool *graphs = NULL;
    CUmemPool_attribute counted;
    CU_TRY(acquire_graph_counter(device, attribute, &graphs, &counted));
    return write_attribute(graphs, counted, value);
}

CUresult cpu_cuDeviceGraphMemTrim(CUdevice device) {
    HELD pool *graphs = NULL;
    CU_TRY(device_check(device));
    CU_TRY(pool_acquire_for_graphs(&graphs));
    return trim(graphs, 0);
}
