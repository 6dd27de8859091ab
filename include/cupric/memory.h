/* Sources of memory for buffers. Threads may share one. */
#ifndef CUPRIC_MEMORY_H
#define CUPRIC_MEMORY_H

#include <cupric/stream.h>
#include <stdint.h>

typedef struct cupric_memory cupric_memory;

typedef enum {
    /* Pools. Those of host and managed memory need CUDA 13. */
    CUPRIC_MEMORY_DEVICE,
    CUPRIC_MEMORY_PINNED,
    CUPRIC_MEMORY_MANAGED,
    /* Pinned host memory that is ready at once. Freeing it blocks. */
    CUPRIC_MEMORY_LEGACY_PINNED,
    /* Device memory that a graph allocates each time it runs. Its stream must be capturing. */
    CUPRIC_MEMORY_GRAPH
} cupric_memory_kind;

typedef enum {
    CUPRIC_LOCATION_ANY,
    CUPRIC_LOCATION_DEVICE,
    CUPRIC_LOCATION_HOST,
    CUPRIC_LOCATION_NUMA_NODE,
    CUPRIC_LOCATION_NEAREST_NUMA_NODE /* to the calling thread */
} cupric_location_kind;

typedef struct {
    cupric_location_kind kind;
    int id; /* of the device or the node */
} cupric_location;

enum { CUPRIC_ACCESS_HOST = 1, CUPRIC_ACCESS_DEVICE = 2, CUPRIC_ACCESS_MANAGED = 4 };

enum { CUPRIC_MEMORY_OWN_POOL = 1 /* a new pool, in place of the driver's current one for the location */ };

typedef struct {
    size_t struct_size;
    /* By default the current device, the host, or for managed memory no preference. */
    cupric_location location;
    size_t max_size; /* of an own pool */
    unsigned flags;
} cupric_memory_options;

/* `options` may be null. The driver's pool for a device is told to keep what is freed, unless it already has
 * a release threshold. A device that has no pools allocates directly. */
CUPRIC_API cupric_status cupric_memory_create(cupric_memory_kind kind, const cupric_memory_options *options,
                                              cupric_memory **memory);

CUPRIC_API cupric_memory *cupric_memory_retain(cupric_memory *memory);
CUPRIC_API void cupric_memory_release(cupric_memory *memory);

/* Frees an allocation of this kind that no buffer owns, after the stream's queued work. For legacy pinned
 * memory `stream` may be null. */
CUPRIC_API cupric_status cupric_memory_free(cupric_memory *memory, void *address, cupric_stream *stream);

/* As the driver's CUmemPool_attribute. Graph memory has only the last four. Setting a mark to 0 resets it. */
typedef enum {
    CUPRIC_MEMORY_REUSE_FOLLOW_EVENT_DEPENDENCIES = 1,
    CUPRIC_MEMORY_REUSE_ALLOW_OPPORTUNISTIC,
    CUPRIC_MEMORY_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
    CUPRIC_MEMORY_RELEASE_THRESHOLD,
    CUPRIC_MEMORY_RESERVED_MEM_CURRENT,
    CUPRIC_MEMORY_RESERVED_MEM_HIGH,
    CUPRIC_MEMORY_USED_MEM_CURRENT,
    CUPRIC_MEMORY_USED_MEM_HIGH
} cupric_memory_attribute;

CUPRIC_API cupric_status cupric_memory_get(cupric_memory *memory, cupric_memory_attribute attribute,
                                           uint64_t *value);
CUPRIC_API cupric_status cupric_memory_set(cupric_memory *memory, cupric_memory_attribute attribute,
                                           uint64_t value);

/* Gives unused memory back to the system. */
CUPRIC_API cupric_status cupric_memory_trim(cupric_memory *memory);

/* Whether a device may use a pool's memory. */
CUPRIC_API cupric_status cupric_memory_is_shared(cupric_memory *memory, const cupric_device *peer,
                                                 bool *is_shared);
CUPRIC_API cupric_status cupric_memory_set_shared(cupric_memory *memory, const cupric_device *peer,
                                                  bool is_shared);

CUPRIC_API cupric_memory_kind cupric_memory_kind_of(const cupric_memory *memory);
CUPRIC_API cupric_location cupric_memory_location(const cupric_memory *memory);
/* CUPRIC_ACCESS_ flags. */
CUPRIC_API unsigned cupric_memory_access(const cupric_memory *memory);
CUPRIC_API unsigned cupric_memory_flags(const cupric_memory *memory);
/* The CUmemoryPool, or null. */
CUPRIC_API void *cupric_memory_handle(const cupric_memory *memory);

#endif
