/* Running a grid: blocks are shared out among host threads, and a block's warps take turns on one. */
#include "base/pool.h"
#include "base/thread.h"
#include "ptx/interp/scalar.h"
#include "ptx/machine/machine.h"

#include <fenv.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static bool prepare_warp(ptx_worker *worker, ptx_warp *warp) {
    const ptx_kernel *kernel = worker->launch->kernel;
    warp->worker = worker;
    warp->local_stride = round_up(kernel->frame_bytes, WIDEST_ACCESS);
    warp->local = malloc(max_size((size_t)warp->local_stride * PTX_WARP_SIZE, 1));
    if (!warp->local)
        return grid_stop_for_memory(worker->grid);
    warp->kernel_rows = rows_create(warp, kernel);
    return warp->kernel_rows != NULL;
}

/* Calls and alloca fill what they add. */
static void unset_frames(const ptx_warp *warp, size_t frame_bytes) {
    if (warp->local_stride - frame_bytes < WIDEST_ACCESS)
        memset(warp->local, UNSET_BYTE, (size_t)warp->local_stride * PTX_WARP_SIZE);
    else
        for (size_t lane = 0; lane < PTX_WARP_SIZE; lane++)
            memset(warp->local + lane * warp->local_stride, UNSET_BYTE, frame_bytes);
}

static void start_warp(const ptx_worker *worker, ptx_warp *warp, uint32_t first_thread) {
    const ptx_kernel *kernel = worker->launch->kernel;
    warp->first_thread = first_thread;
    warp->live = warp->ready = (uint32_t)low_bits(worker->block_threads - first_thread);
    warp->in_calls = 0;
    sleep_unwatch(warp, ALL_LANES);
    FOR_ALL_LANES (lane)
        warp->pc[lane] = warp->allocated[lane] = 0;
    if (warp->calls)
        calls_restart(warp->calls);
    rows_refresh(warp, kernel, warp->kernel_rows);
    if (kernel->unset_registers.count)
        rows_unset(kernel, warp->kernel_rows, ALL_LANES);
    if (kernel->frame_bytes)
        unset_frames(warp, kernel->frame_bytes);
}

static bool take_turn(ptx_warp *warp) {
    return warp_run(warp) && barrier_after_turn(warp);
}

static bool finish_warps(ptx_worker *worker, size_t count) {
    while (worker->live_warps) {
        bool moved = false, sleeps = false, yields = false;
        for (ptx_warp *warp = worker->warps; warp < worker->warps + count; warp++) {
            if (!warp->ready && !warp->yielded)
                continue;
            moved = true;
            if (!take_turn(warp))
                return false;
            sleeps |= warp->sleeping != 0;
            yields |= warp->yielded != 0;
        }
        if (!moved) {
            worker_report_deadlock(worker);
            return false;
        }
        if (sleeps)
            sleep_if_idle(worker->warps, count);
        /* It may be waiting for a block that has no core. */
        if (yields && worker->grid->is_oversubscribed)
            sched_yield();
    }
    return true;
}

/* Blocks are numbered cluster by cluster. */
static void place_block(ptx_worker *worker, uint64_t index) {
    const ptx_launch *launch = worker->launch;
    if (worker->grid->cluster_blocks == 1) {
        worker->block_index[0] = index % launch->grid[0];
        worker->block_index[1] = index / launch->grid[0] % launch->grid[1];
        worker->block_index[2] = index / launch->grid[0] / launch->grid[1];
        return;
    }
    uint64_t cluster = index / worker->grid->cluster_blocks, rank = index % worker->grid->cluster_blocks;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t extent = launch->cluster[axis], clusters = launch->grid[axis] / extent;
        worker->block_index[axis] = cluster % clusters * extent + rank % extent;
        cluster /= clusters;
        rank /= extent;
    }
}

/* A warp that finishes in its first turn leaves its storage, warm in the cache, to the next. */
static bool run_block(ptx_worker *worker, uint64_t index) {
    place_block(worker, index);
    if (worker->shared_bytes)
        memset(worker->shared, UNSET_BYTE, worker->shared_bytes);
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
    if (LIST_RESERVE(worker->shared_parts, kernel->shared_parts.count + 2) != CUPRIC_OK)
        return false;
    for (size_t i = 0; i < kernel->shared_parts.count; i++)
        add_shared_part(worker, kernel->shared_parts.items[i]);
    add_shared_part(worker,
                    (ptx_extent){kernel->dynamic_shared_offset, worker->launch->dynamic_shared_bytes});
    if (kernel->uses_reserved_shared)
        add_shared_part(worker, (ptx_extent){round_up(worker->shared_bytes, WIDEST_ACCESS) + SHARED_GAP_BYTES,
                                             RESERVED_SCRATCH_BYTES});
    return (worker->shared = malloc(max_size(worker->shared_bytes, 1))) != NULL;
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

static void *work_alone(void *grid) {
    work(grid, false);
    return NULL;
}

/* For blocks that may wait for each other. The pool's workers may be too few, or busy with other grids. */
static void run_on_own_threads(ptx_grid *grid, size_t count) {
    FREED LIST_OF(pthread_t) threads = {0};
    grid->blocks_per_turn = 1;
    grid->is_oversubscribed = count > grid->launch->host_threads;
    if (LIST_RESERVE(threads, count) != CUPRIC_OK)
        grid_stop_for_memory(grid);
    while (!grid->stopped && threads.count + 1 < count) {
        if (thread_start("cupric-block", work_alone, grid, &threads.items[threads.count]) == CUPRIC_OK) {
            threads.count++;
            continue;
        }
        error_record(PTX_FAULT_OUT_OF_RESOURCES, "kernel %.200s runs %zu blocks at once: %s",
                     grid->launch->kernel->name, count, cupric_error_message());
        grid_stop(grid);
    }
    if (!grid->stopped)
        work(grid, true);
    for (size_t i = 0; i < threads.count; i++)
        pthread_join(threads.items[i], NULL);
}

cupric_status ptx_run(const ptx_launch *launch) {
    static _Atomic uint64_t grids;
    vectors_detect();
    ptx_grid grid = {.launch = launch, .serial = ++grids};
    grid.block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    /* Runs of neighbouring blocks keep threads off each other's cache lines; many runs keep the load even. */
    grid.blocks_per_turn = grid.block_count / (64 * launch->host_threads) + 1;
    grid.cluster_blocks = max_size((size_t)launch->cluster[0] * launch->cluster[1] * launch->cluster[2], 1);
    size_t threads = min_size(launch->host_threads, grid.block_count);
    size_t together = launch->cooperative ? grid.block_count : grid.cluster_blocks;
    if (together > 1)
        run_on_own_threads(&grid, max_size(together, threads));
    else
        pool_run(threads, work, &grid);
    if (grid.printed)
        fflush(stdout);
    if (!grid.stopped)
        return CUPRIC_OK;
    error_restore(grid.fault);
    return grid.fault.code ? CUPRIC_INVALID_STATE : CUPRIC_OUT_OF_MEMORY;
}
