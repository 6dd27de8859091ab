/* Checking a launch, gathering its arguments, and handing it to a stream. */
#include "cpu/device.h"
#include "cpu/entry.h"
#include "cpu/module.h"
#include "cpu/region.h"
#include "cpu/stream.h"

#include <stdlib.h>
#include <string.h>

static CUresult check_extents(const char *what, const uint32_t extents[3], const uint32_t limits[3]) {
    for (unsigned axis = 0; axis < 3; axis++)
        if (!extents[axis] || extents[axis] > limits[axis])
            return CU_INVALID("the %s's %c dimension is %u, and must be from 1 to %u", what, "xyz"[axis],
                              extents[axis], limits[axis]);
    return CUDA_SUCCESS;
}

static CUresult check_shape(const ptx_launch *launch) {
    static const uint32_t grid_limits[] = {MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ};
    static const uint32_t block_limits[] = {PTX_MAX_BLOCK_THREADS, PTX_MAX_BLOCK_THREADS, MAX_BLOCK_Z};
    const ptx_kernel *kernel = launch->kernel;
    const uint32_t *required = kernel->required_block;
    CU_TRY(check_extents("grid", launch->grid, grid_limits));
    CU_TRY(check_extents("block", launch->block, block_limits));
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > kernel->max_threads)
        return CU_INVALID("the block has %u threads, and the kernel allows %u", threads, kernel->max_threads);
    if (required[0] && memcmp(required, launch->block, sizeof launch->block) != 0)
        return CU_INVALID("the kernel requires a block of (%u,%u,%u)", required[0], required[1], required[2]);
    if ((uint64_t)kernel->shared_bytes + launch->dynamic_shared_bytes > PTX_MAX_SHARED_BYTES)
        return CU_INVALID("%u static and %u dynamic bytes of shared memory exceed the limit of %d",
                          kernel->shared_bytes, launch->dynamic_shared_bytes, PTX_MAX_SHARED_BYTES);
    return CUDA_SUCCESS;
}

static CUresult gather_from_pointers(const ptx_kernel *kernel, void **arguments, unsigned char *packed) {
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        if (!arguments || !arguments[i])
            return CU_INVALID("the kernel has %zu parameters, and no argument was given for index %zu",
                              kernel->parameters.count, i);
        memcpy(packed + kernel->parameters.items[i].offset, arguments[i], kernel->parameters.items[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult gather_from_buffer(const ptx_kernel *kernel, void **extra, unsigned char *packed) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CU_INVALID("%p is not a key for `extra`", extra[0]);
    }
    size_t given = buffer && size ? *size : 0;
    if (given < kernel->parameter_bytes)
        return CU_INVALID("the kernel takes %u bytes of arguments, and `extra` gives %zu",
                          kernel->parameter_bytes, given);
    if (given)
        memcpy(packed, buffer, kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult run_launch(void *argument) {
    return ptx_run(argument);
}

CUresult cpu_cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            CUstream stream, void **arguments, void **extra) {
    HELD context *where = NULL;
    HELD function *named = NULL;
    CU_TRY(stream_acquire_context(stream, &where));
    CU_TRY(function_acquire(handle, where, &named));
    ptx_launch launch = {.kernel = named->code,
                         .grid = {grid_x, grid_y, grid_z},
                         .block = {block_x, block_y, block_z},
                         .dynamic_shared_bytes = shared_bytes,
                         .variable_addresses = named->variable_addresses,
                         .memory = &region_memory,
                         .host_threads = device_cores()};
    CU_TRY(check_shape(&launch));
    if (arguments && extra)
        return CU_INVALID("arguments are given both in `kernelParams` and in `extra`");
    launch.parameters = calloc(named->code->parameter_bytes + 1, 1);
    if (!launch.parameters)
        return CU_NO_MEMORY();
    CUresult result = extra ? gather_from_buffer(named->code, extra, launch.parameters)
                            : gather_from_pointers(named->code, arguments, launch.parameters);
    if (result == CUDA_SUCCESS)
        result = stream_submit(stream, run_launch, &launch);
    free(launch.parameters);
    return result;
}
