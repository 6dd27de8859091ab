#include "cpu/code/launch_shape.h"

#include "cpu/code/function_attributes.h"
#include "cpu/code/occupancy.h"
#include "cpu/device/limits.h"

#include <string.h>

static CUresult check_extents(const char *what, const uint32_t extents[3], const uint32_t limits[3]) {
    for (unsigned axis = 0; axis < 3; axis++)
        if (!extents[axis] || extents[axis] > limits[axis])
            return CU_INVALID("the %s's %c dimension is %u, and must be from 1 to %u", what, "xyz"[axis],
                              extents[axis], limits[axis]);
    return CUDA_SUCCESS;
}

static CUresult check_block(const function *self, const launch_shape *shape, uint32_t *threads) {
    static const uint32_t limits[] = {PTX_MAX_BLOCK_THREADS, PTX_MAX_BLOCK_THREADS, MAX_BLOCK_Z};
    const ptx_kernel *kernel = self->code;
    const uint32_t *required = kernel->required_block;
    CU_TRY(check_extents("block", shape->block, limits));
    *threads = shape->block[0] * shape->block[1] * shape->block[2];
    if (*threads > kernel->max_threads)
        return CU_INVALID("the block has %u threads, and the kernel allows %u", *threads,
                          kernel->max_threads);
    if (required[0] && memcmp(required, shape->block, sizeof shape->block) != 0)
        return CU_INVALID("the kernel requires a block of (%u,%u,%u)", required[0], required[1], required[2]);
    if (*threads > function_warps_by_registers(self) * PTX_WARP_SIZE)
        return CU_FAIL(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                       "a multiprocessor has no room for %u threads of %u registers", *threads,
                       kernel->machine_registers);
    uint32_t allowed = function_attribute(self, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (shape->shared_bytes > allowed)
        return CU_INVALID("%u bytes of dynamic shared memory exceed the kernel's limit of %u, which "
                          "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES can raise to %u",
                          shape->shared_bytes, allowed, MAX_SHARED_OPT_IN - kernel->shared_bytes);
    return CUDA_SUCCESS;
}

CUresult function_check_cluster(const function *self, const launch_shape *shape, uint32_t cluster[3]) {
    CU_TRY(function_choose_cluster(self, shape->cluster, cluster));
    if (!cluster[0] && !shape->is_node)
        CU_TRY(function_check_no_cluster_needed(self));
    for (unsigned axis = 0; axis < 3; axis++)
        if (cluster[axis] && shape->grid[axis] % cluster[axis])
            return CU_FAIL(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                           "the grid's %c dimension is %u, and no multiple of the cluster's, %u", 'x' + axis,
                           shape->grid[axis], cluster[axis]);
    return CUDA_SUCCESS;
}

CUresult function_check_shape(const function *self, const launch_shape *shape, uint32_t cluster[3]) {
    static const uint32_t grid_limits[] = {MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ};
    if (self->code->refusal)
        return CU_UNSUPPORTED("kernel %.300s, %s", self->code->name, self->code->refusal);
    if (shape->cooperative && self->code->grid_sync_line)
        return CU_UNSUPPORTED("kernel %.300s, PTX line %u: the CPU device does not support grid "
                              "synchronisation, which reads `%%envreg1`",
                              self->code->name, self->code->grid_sync_line);
    uint32_t threads;
    CU_TRY(check_extents("grid", shape->grid, grid_limits));
    CU_TRY(check_block(self, shape, &threads));
    CU_TRY(function_check_cluster(self, shape, cluster));
    if (!shape->cooperative)
        return CUDA_SUCCESS;
    size_t blocks = (size_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    size_t room =
        (size_t)occupancy_blocks(self, threads, shape->shared_bytes) * function_context(self)->device->cores;
    if (blocks > room)
        return CU_FAIL(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                       "the grid has %zu blocks, and the device holds %zu at once", blocks, room);
    return CUDA_SUCCESS;
}
