/* Kernels, and launching them. A kernel keeps its code alive; threads may share it. */
#ifndef CUPRIC_KERNEL_H
#define CUPRIC_KERNEL_H

#include <cupric/code.h>
#include <cupric/stream.h>

typedef struct cupric_kernel cupric_kernel;

/* `name` is a symbol, or a name expression that was given to the compiler. */
CUPRIC_API cupric_status cupric_kernel_create(cupric_code *code, const char *name, cupric_kernel **kernel);

CUPRIC_API cupric_kernel *cupric_kernel_retain(cupric_kernel *kernel);
CUPRIC_API void cupric_kernel_release(cupric_kernel *kernel);

/* Lends the size in bytes of each parameter. The first call needs a current context. */
CUPRIC_API cupric_status cupric_kernel_parameters(cupric_kernel *kernel, const size_t **sizes, size_t *count);

/* The CUkernel. */
CUPRIC_API void *cupric_kernel_handle(const cupric_kernel *kernel);

typedef struct {
    size_t struct_size;
    unsigned grid[3];    /* blocks; extents that are left out at the end are 1 */
    unsigned block[3];   /* threads, likewise */
    size_t shared_bytes; /* of dynamic shared memory */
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

#endif
