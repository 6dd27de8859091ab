/* The state of a running grid. A worker is one host thread, which runs one block at a time. */
#ifndef CUPRIC_CPU_PTX_MACHINE_H
#define CUPRIC_CPU_PTX_MACHINE_H

#include "cpu/ptx/instruction.h"

#define ALL_LANES UINT32_MAX

#define FOR_EACH_LANE(lane, mask) \
    for (uint32_t rest_ = (mask), lane; rest_ && ((lane) = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)

/* A result's row is a source's row or is apart from it, so lanes never depend on each other. */
#ifdef __clang__
#define FOR_ALL_LANES(lane) for (unsigned(lane) = 0; (lane) < PTX_WARP_SIZE; (lane)++)
#else
#define FOR_ALL_LANES(lane) _Pragma("GCC ivdep") for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)
#endif

enum { MAX_WARPS = PTX_MAX_BLOCK_THREADS / PTX_WARP_SIZE };

typedef struct {
    const ptx_launch *launch;
    uint64_t block_count, blocks_per_turn;
    _Atomic uint64_t next_block;
    atomic_bool stopped; /* whoever sets this writes `fault` */
    saved_error fault;
} ptx_grid;

typedef struct ptx_worker ptx_worker;

struct ptx_warp {
    ptx_row *rows;
    unsigned char *local; /* one lane's after another */
    ptx_worker *worker;
    uint32_t first_thread;
    /* A lane that has not exited is in exactly one of these. */
    uint32_t ready, yielded, at_barrier;
    uint32_t pc[PTX_WARP_SIZE]; /* stale for the lanes that are running */
};

struct ptx_worker {
    ptx_grid *grid;
    const ptx_launch *launch;
    uint32_t block_index[3];
    uint32_t block_threads;
    uint32_t thread_index[3][PTX_MAX_BLOCK_THREADS];
    unsigned char *shared;
    size_t shared_bytes;
    const ptx_instruction *barrier; /* where the first of the waiting threads stopped, or null */
    size_t span_count;
    ptx_span spans[2 * PTX_WARP_SIZE]; /* the allocations that this worker has acquired */
    ptx_warp warps[MAX_WARPS];
};

/* Runs until every lane has exited, yielded or reached a barrier. False when the grid has stopped. */
bool warp_run(ptx_warp *warp);

/* Stops the grid. Only its first fault is kept. */
ptx_step warp_fault(ptx_warp *warp, const ptx_instruction *in, unsigned lane, CUresult code,
                    const char *format, ...) PRINTF_LIKE(5);

/* Stops the grid with the calling thread's error record, unless it has stopped already. */
void grid_stop(ptx_grid *grid);

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } ptx_access;

/* Checks each active lane's address and turns it into a host pointer. False after a fault. */
bool access_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access access,
                   unsigned char *where[PTX_WARP_SIZE]);
ptx_handler access_load, access_store;
void access_release_spans(ptx_worker *worker);

#endif
