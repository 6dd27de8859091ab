#include "cpu/function.h"

#include "cpu/device.h"
#include "cpu/region.h"

#include <string.h>

static CUresult check_extents(const char *what, const uint32_t extents[3], const uint32_t limits[3]) {
    for (unsigned axis = 0; axis < 3; axis++)
        if (!extents[axis] || extents[axis] > limits[axis])
            return CU_INVALID("the %s's %c dimension is %u, and must be from 1 to %u", what, "xyz"[axis],
                              extents[axis], limits[axis]);
    return CUDA_SUCCESS;
}

CUresult function_check_shape(const function *self, const launch_shape *shape) {
    static const uint32_t grid_limits[] = {MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ};
    static const uint32_t block_limits[] = {PTX_MAX_BLOCK_THREADS, PTX_MAX_BLOCK_THREADS, MAX_BLOCK_Z};
    const ptx_kernel *kernel = self->code;
    const uint32_t *required = kernel->required_block;
    CU_TRY(check_extents("grid", shape->grid, grid_limits));
    CU_TRY(check_extents("block", shape->block, block_limits));
    uint32_t threads = shape->block[0] * shape->block[1] * shape->block[2];
    if (threads > kernel->max_threads)
        return CU_INVALID("the block has %u threads, and the kernel allows %u", threads, kernel->max_threads);
    if (required[0] && memcmp(required, shape->block, sizeof shape->block) != 0)
        return CU_INVALID("the kernel requires a block of (%u,%u,%u)", required[0], required[1], required[2]);
    if ((uint64_t)kernel->shared_bytes + shape->shared_bytes > PTX_MAX_SHARED_BYTES)
        return CU_INVALID("%u static and %u dynamic bytes of shared memory exceed the limit of %d",
                          kernel->shared_bytes, shape->shared_bytes, PTX_MAX_SHARED_BYTES);
    return CUDA_SUCCESS;
}

CUresult function_run(const function *self, const launch_shape *shape, unsigned char *parameters,
                      const atomic_bool *abandoned) {
    (void)abandoned;
    ptx_launch launch = {.kernel = self->code,
                         .dynamic_shared_bytes = shape->shared_bytes,
                         .parameters = parameters,
                         .variable_addresses = self->variable_addresses,
                         .memory = &region_memory,
                         .host_threads = device_cores()};
    memcpy(launch.grid, shape->grid, sizeof launch.grid);
    memcpy(launch.block, shape->block, sizeof launch.block);
    return ptx_run(&launch);
}
