/* Running a grid: blocks are shared out among host threads, and a block's warps take turns on one. */
#include "base/pool.h"
#include "cpu/ptx/machine.h"
#include "cpu/ptx/scalar.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned char *allocate_unset(size_t size) {
    unsigned char *bytes = malloc(max_size(size, 1));
    return bytes ? memset(bytes, UNSET_BYTE, size) : NULL;
}

static bool prepare_warp(ptx_worker *worker, ptx_warp *warp) {
    const ptx_kernel *kernel = worker->launch->kernel;
    warp->worker = worker;
    warp->local_stride = round_up(kernel->frame_bytes, WIDEST_ACCESS);
    warp->local = allocate_unset((size_t)warp->local_stride * PTX_WARP_SIZE);
    if (!warp->local)
        return grid_stop_for_memory(worker->grid);
    warp->kernel_rows = rows_create(warp, kernel);
    return warp->kernel_rows != NULL;
}

static void start_warp(const ptx_worker *worker, ptx_warp *warp, uint32_t first_thread) {
    warp->first_thread = first_thread;
    warp->live = warp->ready = (uint32_t)low_bits(worker->block_threads - first_thread);
    warp->in_calls = 0;
    FOR_ALL_LANES (lane)
        warp->pc[lane] = warp->allocated[lane] = 0;
    if (warp->calls)
        calls_restart(warp->calls);
    rows_refresh(warp, worker->launch->kernel, warp->kernel_rows);
}

static bool take_turn(ptx_warp *warp) {
    return warp_run(warp) && barrier_after_turn(warp);
}

static bool finish_warps(ptx_worker *worker, size_t count) {
    while (worker->live_warps) {
        bool moved = false;
        for (ptx_warp *warp = worker->warps; warp < worker->warps + count; warp++) {
            if (!warp->ready && !warp->yielded)
                continue;
            moved = true;
            if (!take_turn(warp))
                return false;
        }
        if (!moved) {
            worker_report_deadlock(worker);
            return false;
        }
    }
    return true;
}

/* A warp that finishes in its first turn leaves its storage, warm in the cache, to the next. */
static bool run_block(ptx_worker *worker, uint64_t index) {
    const uint32_t *grid = worker->launch->grid;
    worker->block_index[0] = index % grid[0];
    worker->block_index[1] = index / grid[0] % grid[1];
    worker->block_index[2] = index / grid[0] / grid[1];
    worker->live_warps = (worker->block_threads + PTX_WARP_SIZE - 1) / PTX_WARP_SIZE;
    worker->idle_rounds = 0;
    if (worker->used_barriers)
        memset(worker->barriers, 0, sizeof worker->barriers);
    size_t unfinished = 0;
    for (uint32_t first = 0; first < worker->block_threads; first += PTX_WARP_SIZE) {
        ptx_warp *warp = &worker->warps[unfinished];
        if (!warp->worker && !prepare_warp(worker, warp))
            return false;
        start_warp(worker, warp, first);
        if (!take_turn(warp))
            return false;
        unfinished += warp->live != 0;
    }
    return finish_warps(worker, unfinished);
}

static void run_blocks(ptx_worker *worker) {
    ptx_grid *grid = worker->grid;
    for (;;) {
        uint64_t first = atomic_fetch_add(&grid->next_block, grid->blocks_per_turn);
        for (uint64_t index = first; index < first + grid->blocks_per_turn; index++)
            if (index >= grid->block_count || !run_block(worker, index))
                return;
    }
}

static void worker_destroy(ptx_worker *worker) {
    if (!worker)
        return;
    access_release_spans(worker);
    for (size_t i = 0; i < MAX_WARPS; i++) {
        free(worker->warps[i].kernel_rows);
        calls_destroy(worker->warps[i].calls);
        free(worker->warps[i].local);
    }
    free(worker->shared);
    free(worker->shared_parts.items);
    free(worker);
}

static void add_shared_part(ptx_worker *worker, ptx_extent part) {
    worker->shared_parts.items[worker->shared_parts.count++] = part;
    worker->shared_bytes = part.offset + part.size;
}

static bool lay_out_shared(ptx_worker *worker) {
    const ptx_kernel *kernel = worker->launch->kernel;
    if (LIST_RESERVE(worker->shared_parts, kernel->shared_parts.count + 2) != CUDA_SUCCESS)
        return false;
    for (size_t i = 0; i < kernel->shared_parts.count; i++)
        add_shared_part(worker, kernel->shared_parts.items[i]);
    add_shared_part(worker,
                    (ptx_extent){kernel->dynamic_shared_offset, worker->launch->dynamic_shared_bytes});
    if (kernel->uses_reserved_shared)
        add_shared_part(worker, (ptx_extent){round_up(worker->shared_bytes, WIDEST_ACCESS) + SHARED_GAP_BYTES,
                                             RESERVED_SCRATCH_BYTES});
    return (worker->shared = allocate_unset(worker->shared_bytes)) != NULL;
}

static ptx_worker *worker_create(ptx_grid *grid) {
    const ptx_launch *launch = grid->launch;
    ptx_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->grid = grid;
    worker->launch = launch;
    worker->number = atomic_fetch_add(&grid->workers, 1);
    for (uint32_t z = 0; z < launch->block[2]; z++)
        for (uint32_t y = 0; y < launch->block[1]; y++)
            for (uint32_t x = 0; x < launch->block[0]; x++, worker->block_threads++) {
                worker->thread_index[0][worker->block_threads] = x;
                worker->thread_index[1][worker->block_threads] = y;
                worker->thread_index[2][worker->block_threads] = z;
            }
    if (lay_out_shared(worker))
        return worker;
    worker_destroy(worker);
    return NULL;
}

static void work(void *argument, bool is_caller) {
    (void)is_caller;
    ptx_worker *worker = worker_create(argument);
    if (!worker) {
        grid_stop_for_memory(argument);
        return;
    }
    /* The program around us may have changed the rounding mode, or turned subnormals off. */
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    run_blocks(worker);
    fesetenv(&environment);
    worker_destroy(worker);
}

CUresult ptx_run(const ptx_launch *launch) {
    static _Atomic uint64_t grids;
    vectors_detect();
    ptx_grid grid = {.launch = launch, .serial = ++grids};
    grid.block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    /* Runs of neighbouring blocks keep threads off each other's cache lines; many runs keep the load even. */
    grid.blocks_per_turn = grid.block_count / (64 * launch->host_threads) + 1;
    pool_run(min_size(launch->host_threads, grid.block_count), work, &grid);
    if (grid.printed)
        fflush(stdout);
    if (!grid.stopped)
        return CUDA_SUCCESS;
    error_restore(grid.fault);
    return grid.fault.code;
}
