#include "ptx/machine/grid.h"

#include "ptx/machine/fault.h"
#include "ptx/machine/memory.h"
#include "ptx/machine/simd.h"

#include <stdio.h>
#include <stdlib.h>

static void add_shared_segment(ptx_grid *grid, ptx_extent segment) {
    grid->shared_segments.items[grid->shared_segments.count++] = segment;
    grid->shared_bytes = segment.offset + segment.size;
}

static bool lay_out_shared(ptx_grid *grid) {
    const ptx_body *kernel = grid->launch->kernel->body;
    if (LIST_RESERVE(grid->shared_segments, kernel->shared_variables.count + 2) != CUPRIC_OK)
        return false;
    for (size_t i = 0; i < kernel->shared_variables.count; i++)
        add_shared_segment(grid, kernel->shared_variables.items[i]);
    add_shared_segment(grid, (ptx_extent){kernel->dynamic_shared_offset, grid->launch->dynamic_shared_bytes});
    if (kernel->uses_reserved_shared)
        add_shared_segment(grid, (ptx_extent){round_up(grid->shared_bytes, WIDEST_ACCESS) + SHARED_GAP_BYTES,
                                              RESERVED_SHARED_BYTES});
    return true;
}

static bool number_threads(ptx_grid *grid) {
    size_t padded = (size_t)grid->block_warps * PTX_WARP_SIZE;
    uint32_t *xs = calloc(3 * padded, sizeof *xs);
    if (!xs)
        return false;
    for (unsigned axis = 0; axis < 3; axis++)
        grid->thread_index[axis] = xs + axis * padded;
    uint32_t *ys = grid->thread_index[1], *zs = grid->thread_index[2];
    const uint32_t *shape = grid->launch->block, width = shape[0];
    for (uint32_t z = 0; z < shape[2]; z++)
        for (uint32_t y = 0; y < shape[1]; y++)
            for (uint32_t x = 0; x < width; x++) {
                *xs++ = x;
                *ys++ = y;
                *zs++ = z;
            }
    return true;
}

static uint64_t volume(const uint32_t shape[3]) {
    return (uint64_t)shape[0] * shape[1] * shape[2];
}

bool grid_start(ptx_grid *grid, const ptx_launch *launch, ptx_executor *execute) {
    static _Atomic uint64_t grids;
    simd_detect();
    *grid = (ptx_grid){.launch = launch,
                       .execute = execute,
                       .serial = ++grids,
                       .block_count = volume(launch->grid),
                       .cluster_blocks = max_size(volume(launch->cluster), 1),
                       .block_threads = volume(launch->block),
                       .block_warps = (volume(launch->block) + PTX_WARP_SIZE - 1) / PTX_WARP_SIZE};
    if (!lay_out_shared(grid) || !number_threads(grid))
        return grid_stop_for_memory(grid);
    return true;
}

cupric_status grid_finish(ptx_grid *grid) {
    free(grid->shared_segments.items);
    free(grid->thread_index[0]);
    if (grid->printed)
        fflush(stdout);
    if (!grid->stopped)
        return CUPRIC_OK;
    error_restore(grid->fault);
    return grid->fault.code ? CUPRIC_INVALID_STATE : CUPRIC_OUT_OF_MEMORY;
}

void worker_start(ptx_worker *worker, ptx_grid *grid) {
    worker->grid = grid;
    worker->number = atomic_fetch_add(&grid->worker_count, 1);
    worker->work_since_poll = 0;
    worker->span_generation = (uint64_t)worker->number << 48;
    worker->span_count = 0;
    /* The host program may have changed the rounding mode, or turned subnormals off. */
    fegetenv(&worker->host_environment);
    fesetenv(FE_DFL_ENV);
}

void worker_finish(ptx_worker *worker) {
    fesetenv(&worker->host_environment);
    memory_release_spans(worker);
}
