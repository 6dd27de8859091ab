/* Running a grid: blocks are shared out among host threads, and a block's warps take turns on one. */
#include "base/pool.h"
#include "cpu/ptx/machine.h"
#include "cpu/ptx/scalar.h"

#include <fenv.h>
#include <stdlib.h>

/* Shared and local memory start as this, so that a kernel which counts on zeros fails here too. */
enum { UNSET_BYTE = 0xcd };

static uint64_t preset_value(const ptx_launch *launch, const ptx_preset *preset) {
    uint64_t bits = 0;
    switch (preset->kind) {
    case PRESET_PARAMETER:
        memcpy(&bits, launch->parameters + preset->value, type_bytes(preset->type));
        return extend_bits(bits, extension_of(preset->type));
    case PRESET_VARIABLE:
        return launch->variable_addresses[preset->value] + preset->addend;
    case PRESET_DYNAMIC_SHARED:
        return launch->kernel->shared_bytes + preset->addend;
    case PRESET_DYNAMIC_SHARED_SIZE:
        return launch->dynamic_shared_bytes;
    case PRESET_NTID:
        return launch->block[preset->value];
    case PRESET_NCTAID:
        return launch->grid[preset->value];
    default:
        return preset->value;
    }
}

static unsigned char *allocate_unset(size_t size) {
    unsigned char *bytes = malloc(max_size(size, 1));
    return bytes ? memset(bytes, UNSET_BYTE, size) : NULL;
}

/* Gives a warp its storage, and fills the rows that hold for the whole launch. */
static bool prepare_warp(ptx_worker *worker, ptx_warp *warp) {
    const ptx_kernel *kernel = worker->launch->kernel;
    warp->worker = worker;
    warp->rows = aligned_alloc(sizeof(ptx_row), kernel->row_count * sizeof(ptx_row));
    warp->local = allocate_unset((size_t)kernel->local_bytes * PTX_WARP_SIZE);
    if (!warp->rows || !warp->local) {
        (void)CU_NO_MEMORY();
        grid_stop(worker->grid);
        return false;
    }
    memset(warp->rows, 0, kernel->row_count * sizeof(ptx_row));
    for (size_t i = 0; i < kernel->presets.count; i++) {
        const ptx_preset *preset = &kernel->presets.items[i];
        uint64_t value = preset_value(worker->launch, preset);
        FOR_ALL_LANES (lane)
            warp->rows[preset->row][lane] = preset->kind == PRESET_LANEID ? lane : value;
    }
    return true;
}

static void start_warp(const ptx_worker *worker, ptx_warp *warp, uint32_t first_thread) {
    const ptx_kernel *kernel = worker->launch->kernel;
    warp->first_thread = first_thread;
    warp->ready = (uint32_t)low_bits(worker->block_threads - first_thread);
    memset(warp->pc, 0, sizeof warp->pc);
    /* The parser puts the presets that vary first. */
    for (size_t i = 0; i < kernel->presets.count && kernel->presets.items[i].kind >= PRESET_TID; i++) {
        const ptx_preset *preset = &kernel->presets.items[i];
        uint64_t *row = warp->rows[preset->row];
        const uint32_t *threads = &worker->thread_index[preset->value][first_thread];
        uint32_t block = worker->block_index[preset->value];
        bool per_thread = preset->kind == PRESET_TID;
        FOR_ALL_LANES (lane)
            row[lane] = per_thread ? threads[lane] : block;
    }
}

static bool finish_warps(ptx_worker *worker, size_t count) {
    for (;;) {
        uint32_t yielded = 0, waiting = 0;
        for (size_t i = 0; i < count; i++) {
            yielded |= worker->warps[i].yielded;
            waiting |= worker->warps[i].at_barrier;
        }
        if (!yielded && !waiting)
            return true;
        if (!yielded)
            worker->barrier = NULL;
        for (ptx_warp *warp = worker->warps; warp < worker->warps + count; warp++) {
            if (!yielded) {
                warp->ready = warp->at_barrier;
                warp->at_barrier = 0;
            }
            if (!warp_run(warp))
                return false;
        }
    }
}

/* A warp that finishes in its first turn leaves its storage, warm in the cache, to the next. */
static bool run_block(ptx_worker *worker, uint64_t index) {
    const uint32_t *grid = worker->launch->grid;
    worker->block_index[0] = index % grid[0];
    worker->block_index[1] = index / grid[0] % grid[1];
    worker->block_index[2] = index / grid[0] / grid[1];
    size_t unfinished = 0;
    for (uint32_t first = 0; first < worker->block_threads; first += PTX_WARP_SIZE) {
        ptx_warp *warp = &worker->warps[unfinished];
        if (!warp->rows && !prepare_warp(worker, warp))
            return false;
        start_warp(worker, warp, first);
        if (!warp_run(warp))
            return false;
        unfinished += warp->yielded || warp->at_barrier;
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
        free(worker->warps[i].rows);
        free(worker->warps[i].local);
    }
    free(worker->shared);
    free(worker);
}

static ptx_worker *worker_create(ptx_grid *grid) {
    const ptx_launch *launch = grid->launch;
    ptx_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->grid = grid;
    worker->launch = launch;
    for (uint32_t z = 0; z < launch->block[2]; z++)
        for (uint32_t y = 0; y < launch->block[1]; y++)
            for (uint32_t x = 0; x < launch->block[0]; x++, worker->block_threads++) {
                worker->thread_index[0][worker->block_threads] = x;
                worker->thread_index[1][worker->block_threads] = y;
                worker->thread_index[2][worker->block_threads] = z;
            }
    worker->shared_bytes = launch->kernel->shared_bytes + launch->dynamic_shared_bytes;
    worker->shared = allocate_unset(worker->shared_bytes);
    if (worker->shared)
        return worker;
    worker_destroy(worker);
    return NULL;
}

static void work(void *argument, bool is_caller) {
    (void)is_caller;
    ptx_worker *worker = worker_create(argument);
    if (!worker) {
        (void)CU_NO_MEMORY();
        grid_stop(argument);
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
    ptx_grid grid = {.launch = launch};
    grid.block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    /* Runs of neighbouring blocks keep threads off each other's cache lines; many runs keep the load even. */
    grid.blocks_per_turn = grid.block_count / (64 * launch->host_threads) + 1;
    pool_run(min_size(launch->host_threads, grid.block_count), work, &grid);
    if (!grid.stopped)
        return CUDA_SUCCESS;
    error_restore(grid.fault);
    return grid.fault.code;
}
