/* Scheduling within a block: its warps take turns. */
#include "ptx/machine/block.h"

#include "ptx/bits.h"
#include "ptx/machine/call.h"
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/registers.h"
#include "ptx/machine/sleep.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

#include <stdlib.h>

ptx_block *block_create(ptx_grid *grid, uint32_t multiprocessor) {
    ptx_block *block = calloc(1, sizeof *block + grid->block_warps * sizeof(ptx_warp));
    if (block)
        block->shared = malloc(max_size(grid->shared_bytes, 1));
    if (!block || !block->shared) {
        free(block);
        grid_stop_for_memory(grid);
        return NULL;
    }
    block->grid = grid;
    block->launch = grid->launch;
    block->observer = grid->launch->observer;
    block->multiprocessor = multiprocessor;
    return block;
}

void block_destroy(ptx_block *block) {
    if (!block)
        return;
    for (ptx_warp *warp = block->warps; warp < block->warps + block->grid->block_warps; warp++) {
        free(warp->kernel_rows);
        calls_destroy(warp->calls);
        free(warp->local);
    }
    free(block->shared);
    free(block);
}

static void set_index(ptx_block *block, uint64_t number) {
    const ptx_launch *launch = block->launch;
    uint32_t cluster_blocks = block->grid->cluster_blocks;
    if (cluster_blocks == 1) {
        block->index[0] = number % launch->grid[0];
        block->index[1] = number / launch->grid[0] % launch->grid[1];
        block->index[2] = number / launch->grid[0] / launch->grid[1];
        return;
    }
    uint64_t cluster = number / cluster_blocks, rank = number % cluster_blocks;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t extent = launch->cluster[axis], clusters = launch->grid[axis] / extent;
        block->index[axis] = cluster % clusters * extent + rank % extent;
        cluster /= clusters;
        rank /= extent;
    }
}

void block_assign(ptx_block *block, uint64_t number) {
    set_index(block, number);
    if (block->grid->shared_bytes)
        memset(block->shared, UNSET_BYTE, block->grid->shared_bytes);
    block->has_started = false;
    block->live_warps = block->grid->block_warps;
    block->resident_warps = 0;
    block->idle_rounds = 0;
    FOR_EACH_BIT (barrier, block->barriers_in_use)
        block->barriers[barrier] = (ptx_barrier){0};
    block->barriers_in_use = 0;
}

static bool allocate_warp(ptx_block *block, ptx_warp *warp) {
    const ptx_kernel *kernel = block->launch->kernel;
    warp->block = block;
    warp->local_stride = round_up(kernel->body->frame_bytes, WIDEST_ACCESS);
    warp->local = malloc(max_size((size_t)warp->local_stride * PTX_WARP_SIZE, 1));
    if (!warp->local)
        return grid_stop_for_memory(block->grid);
    warp->kernel_rows = registers_create(warp, kernel);
    return warp->kernel_rows != NULL;
}

/* Only the kernel's own frames: calls and alloca fill the memory that they add. */
static void unset_frames(const ptx_warp *warp, size_t frame_bytes) {
    if (warp->local_stride - frame_bytes < WIDEST_ACCESS)
        memset(warp->local, UNSET_BYTE, (size_t)warp->local_stride * PTX_WARP_SIZE);
    else
        for (size_t lane = 0; lane < PTX_WARP_SIZE; lane++)
            memset(warp->local + lane * warp->local_stride, UNSET_BYTE, frame_bytes);
}

static void reset_warp(const ptx_block *block, ptx_warp *warp, uint32_t first_thread) {
    const ptx_kernel *kernel = block->launch->kernel;
    warp->first_thread = first_thread;
    warp->live = warp->ready = (uint32_t)low_bits(block->grid->block_threads - first_thread);
    warp->in_calls = 0;
    sleep_unwatch(warp, ALL_LANES);
    /* Copied, since compilers clear this much with a string instruction that is slow to start. */
    static const uint32_t zeros[PTX_WARP_SIZE];
    memcpy(warp->pc, zeros, sizeof zeros);
    memcpy(warp->allocated, zeros, sizeof zeros);
    if (warp->calls)
        calls_restart(warp->calls);
    registers_set_warp_constants(warp, kernel, warp->kernel_rows);
    if (kernel->body->live_in.count)
        registers_unset(kernel, warp->kernel_rows, ALL_LANES);
    if (kernel->body->frame_bytes)
        unset_frames(warp, kernel->body->frame_bytes);
}

static bool take_turn(ptx_warp *warp) {
    return warp_take_turn(warp) && barrier_after_turn(warp);
}

/* Gives each warp its first turn. If a warp finishes in that, the next one reuses its ptx_warp, whose rows
 * are still in the processor's cache. */
static bool start_warps(ptx_block *block) {
    block->has_started = true;
    observe_block(block, EVENT_BLOCK_BEGIN);
    for (uint32_t first = 0; first < block->grid->block_threads; first += PTX_WARP_SIZE) {
        ptx_warp *warp = &block->warps[block->resident_warps];
        if (!warp->block && !allocate_warp(block, warp))
            return false;
        reset_warp(block, warp, first);
        if (!take_turn(warp))
            return false;
        block->resident_warps += warp->live != 0;
    }
    return true;
}

static ptx_block_state run_rounds(ptx_block *block) {
    if (!block->has_started && !start_warps(block))
        return BLOCK_FAULTED;
    while (block->live_warps) {
        bool any_ran = false, any_sleeps = false, any_yielded = false;
        for (ptx_warp *warp = block->warps; warp < block->warps + block->resident_warps; warp++) {
            if (!warp->ready && !warp->yielded)
                continue;
            if (!take_turn(warp))
                return BLOCK_FAULTED;
            any_ran = true;
            any_sleeps |= warp->sleeping != 0;
            any_yielded |= warp->yielded != 0;
        }
        if (!any_ran) {
            block_report_deadlock(block);
            return BLOCK_FAULTED;
        }
        if (any_yielded) {
            block->idle_until = any_sleeps ? sleep_idle_until(block) : 0;
            return BLOCK_WAITING;
        }
    }
    observe_block(block, EVENT_BLOCK_END);
    return BLOCK_FINISHED;
}

ptx_block_state block_run(ptx_block *block, ptx_worker *worker) {
    block->worker = worker;
    ptx_block_state state = run_rounds(block);
    block->worker = NULL;
    return state;
}
