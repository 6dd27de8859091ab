/* Kernels, and launching them. A kernel keeps its code alive; threads may share it. */
#ifndef CUPRIC_KERNEL_H
#define CUPRIC_KERNEL_H

#include <cupric/code.h>
#include <cupric/stream.h>
#include <stdbool.h>

typedef struct cupric_kernel cupric_kernel;

/* `name` is a symbol, or a name expression that was given to the compiler. */
CUPRIC_API cupric_status cupric_kernel_create(cupric_code *code, const char *name, cupric_kernel **kernel);

/* Takes a CUkernel. If its library is not that of a cupric_code, the caller must keep it loaded. */
CUPRIC_API cupric_status cupric_kernel_wrap(void *handle, cupric_kernel **kernel);

CUPRIC_API cupric_kernel *cupric_kernel_retain(cupric_kernel *kernel);
CUPRIC_API void cupric_kernel_release(cupric_kernel *kernel);

typedef struct {
    size_t offset, size;
} cupric_parameter;

/* Lends the layout of the parameters. The first call needs a context: the stream's, or if that is null
 * the current one. */
CUPRIC_API cupric_status cupric_kernel_parameters(cupric_kernel *kernel, cupric_stream *stream,
                                                  const cupric_parameter **parameters, size_t *count);

/* The width of each is the parameter's size. */
typedef enum {
    CUPRIC_PARAMETER_UNKNOWN,
    CUPRIC_PARAMETER_BOOL,
    CUPRIC_PARAMETER_INTEGER, /* of either sign, or a pointer: PTX seldom says which */
    CUPRIC_PARAMETER_SIGNED,
    CUPRIC_PARAMETER_UNSIGNED,
    CUPRIC_PARAMETER_POINTER,
    CUPRIC_PARAMETER_FLOAT, /* __half, float or double */
    CUPRIC_PARAMETER_BFLOAT16,
    CUPRIC_PARAMETER_COMPLEX, /* two floats or two doubles */
    CUPRIC_PARAMETER_STRUCT   /* or anything else that is not one number */
} cupric_parameter_kind;

typedef struct {
    cupric_parameter_kind kind;
    /* It is not declared so, but has that look: a struct that the kernel reads as one float, a float2, or a
     * name that can be an enum's. */
    bool is_inferred;
} cupric_parameter_type;

/* Likewise lends their types, as far as the kernel's mangled name and its code tell them. PTX tells them,
 * also within a fatbin or a cubin, and so does any cubin that Cupric has compiled or linked. */
CUPRIC_API cupric_status cupric_kernel_parameter_types(cupric_kernel *kernel, cupric_stream *stream,
                                                       const cupric_parameter_type **types, size_t *count);

/* As the driver's CUfunction_attribute. */
typedef enum {
    CUPRIC_KERNEL_MAX_THREADS_PER_BLOCK,
    CUPRIC_KERNEL_SHARED_SIZE_BYTES,
    CUPRIC_KERNEL_CONST_SIZE_BYTES,
    CUPRIC_KERNEL_LOCAL_SIZE_BYTES,
    CUPRIC_KERNEL_NUM_REGS,
    CUPRIC_KERNEL_PTX_VERSION,
    CUPRIC_KERNEL_BINARY_VERSION,
    CUPRIC_KERNEL_CACHE_MODE_CA,
    /* Most of the rest can be set. */
    CUPRIC_KERNEL_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CUPRIC_KERNEL_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CUPRIC_KERNEL_CLUSTER_SIZE_MUST_BE_SET,
    CUPRIC_KERNEL_REQUIRED_CLUSTER_WIDTH,
    CUPRIC_KERNEL_REQUIRED_CLUSTER_HEIGHT,
    CUPRIC_KERNEL_REQUIRED_CLUSTER_DEPTH,
    CUPRIC_KERNEL_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CUPRIC_KERNEL_CLUSTER_SCHEDULING_POLICY_PREFERENCE
} cupric_kernel_attribute;

CUPRIC_API cupric_status cupric_kernel_get(cupric_kernel *kernel, const cupric_device *device,
                                           cupric_kernel_attribute attribute, int *value);
CUPRIC_API cupric_status cupric_kernel_set(cupric_kernel *kernel, const cupric_device *device,
                                           cupric_kernel_attribute attribute, int value);

/* The CUkernel. */
CUPRIC_API void *cupric_kernel_handle(const cupric_kernel *kernel);
CUPRIC_API const char *cupric_kernel_name(const cupric_kernel *kernel);
/* Null for a kernel of somebody else's library. */
CUPRIC_API cupric_code *cupric_kernel_code(const cupric_kernel *kernel);

enum {
    CUPRIC_LAUNCH_COOPERATIVE = 1, /* all blocks run at once, and may wait for each other */
    CUPRIC_LAUNCH_OVERLAP = 2      /* may start once the kernel before it has said so */
};

/* Extents that are left out at the end are 1. */
typedef struct {
    size_t struct_size;
    unsigned grid[3];    /* blocks, or clusters if there are any */
    unsigned block[3];   /* threads */
    size_t shared_bytes; /* of dynamic shared memory */
    unsigned cluster[3]; /* blocks */
    unsigned flags;
} cupric_launch_config;

typedef struct {
    const void *value;
    size_t size;
} cupric_argument;

/* An initialiser that passes a variable by value. */
#define CUPRIC_ARGUMENT(variable) \
    { &(variable), sizeof(variable) }

/* Queues the kernel. The number and sizes of the arguments must be the kernel's; their values are copied. */
CUPRIC_API cupric_status cupric_launch(cupric_stream *stream, const cupric_launch_config *config,
                                       cupric_kernel *kernel, const cupric_argument *arguments, size_t count);

/* Occupancy, in the current context. */

/* How many blocks of that size one multiprocessor holds at once. */
CUPRIC_API cupric_status cupric_occupancy_blocks(cupric_kernel *kernel, int threads, size_t shared_bytes,
                                                 int *blocks);

/* The block size, up to `limit` unless that is 0, that fills the device best, and the least grid that does.
 * If `shared_for` is not null, it gives a block size's dynamic shared memory in place of `shared_bytes`. */
CUPRIC_API cupric_status cupric_occupancy_best_block(cupric_kernel *kernel, size_t shared_bytes,
                                                     size_t (*shared_for)(int threads), int limit, int *grid,
                                                     int *threads);

/* The dynamic shared memory that each block can have, with that many on one multiprocessor. */
CUPRIC_API cupric_status cupric_occupancy_shared_bytes(cupric_kernel *kernel, int blocks, int threads,
                                                       size_t *shared_bytes);

/* The most blocks that a cluster can have, and how many clusters the device holds at once. */
CUPRIC_API cupric_status cupric_occupancy_cluster_size(cupric_kernel *kernel,
                                                       const cupric_launch_config *config,
                                                       cupric_stream *stream, int *blocks);
CUPRIC_API cupric_status cupric_occupancy_clusters(cupric_kernel *kernel, const cupric_launch_config *config,
                                                   cupric_stream *stream, int *clusters);

#endif
