/* The state of a running grid. A worker is one host thread, which runs one block at a time. */
#ifndef CUPRIC_PTX_MACHINE_MACHINE_H
#define CUPRIC_PTX_MACHINE_MACHINE_H

#include "ptx/ir.h"
#include "ptx/machine/simd.h"

#define ALL_LANES UINT32_MAX

#define FOR_EACH_LANE(lane, mask) \
    for (uint32_t rest_ = (mask), lane; rest_ && ((lane) = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)

/* A result's row is a source's row or is apart from it, so lanes never depend on each other. */
#ifdef __clang__
#define FOR_ALL_LANES(lane) for (unsigned(lane) = 0; (lane) < PTX_WARP_SIZE; (lane)++)
#else
#define FOR_ALL_LANES(lane) _Pragma("GCC ivdep") for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)
#endif

#define WIDE_HANDLER(name)                                                                          \
    FOR_EITHER_WIDTH(ptx_step, name, (ptx_warp * warp, const ptx_instruction *in, uint32_t active), \
                     (warp, in, active))

enum { MAX_WARPS = PTX_MAX_BLOCK_THREADS / PTX_WARP_SIZE };

/* Shared memory that the driver sets aside for cooperative groups. It follows the kernel's own. */
enum { RESERVED_SCRATCH_BYTES = 512 };

typedef struct {
    const ptx_launch *launch;
    uint64_t serial;
    uint64_t block_count, blocks_per_turn;
    uint32_t cluster_blocks; /* 1 if there is no cluster */
    bool is_oversubscribed;  /* it has more workers than there are cores */
    _Atomic uint64_t next_block;
    atomic_uint workers;
    atomic_bool printed;
    atomic_bool stopped; /* whoever sets this writes `fault` */
    saved_error fault;
} ptx_grid;

typedef struct ptx_worker ptx_worker;

/* The instruction at which a lane waits for others. */
typedef struct {
    const ptx_instruction *in;
    const ptx_function *function;
    ptx_row *rows;
} ptx_wait;

/* The word that some lanes have polled, having written nothing since, and what it then held. */
typedef struct {
    const unsigned char *where;
    uint32_t bytes, lanes;
    uint32_t outdated; /* the lanes that polled an earlier value */
    uint64_t value;
    uint64_t span_releases; /* `where` is good while the worker's count is this */
} ptx_watch;

typedef enum { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_POPC, BARRIER_AND, BARRIER_OR } ptx_barrier_use;

struct ptx_warp {
    /* Of the lanes that are running. */
    ptx_row *rows;
    const ptx_function *function;

    ptx_row *kernel_rows;
    unsigned char *local; /* one lane's after another */
    uint32_t local_stride;
    ptx_worker *worker;
    uint32_t first_thread;
    uint32_t live; /* the lanes that have not exited, each of which is in exactly one of the next four */
    uint32_t ready, yielded, at_barrier, gathering;
    uint32_t in_calls;                 /* the lanes that are inside a device function */
    uint32_t pc[PTX_WARP_SIZE];        /* stale for the lanes that are running */
    uint32_t allocated[PTX_WARP_SIZE]; /* by alloca, after the innermost frame */
    struct ptx_calls *calls;           /* null until the first */
    uint32_t loops_left;               /* before the running lanes stand aside */
    uint32_t tested;                   /* the lanes that have lately looped at a closed mbarrier */
    uint32_t sleeping;                 /* some of those that have yielded */
    ptx_barrier_use barrier_use;
    ptx_wait waits[PTX_WARP_SIZE];
    int64_t wake_times[PTX_WARP_SIZE];
    ptx_watch watch;
};

typedef struct {
    uint32_t waiting;           /* a mask of the worker's warps */
    uint32_t arrived, expected; /* in warps; with none expected, it waits for all that are live */
    uint32_t voters, votes;
} ptx_barrier;

struct ptx_worker {
    ptx_grid *grid;
    const ptx_launch *launch;
    uint32_t number;
    uint32_t block_index[3];
    uint32_t block_threads;
    uint32_t thread_index[3][PTX_MAX_BLOCK_THREADS];
    unsigned char *shared;
    size_t shared_bytes;              /* with the gaps */
    LIST_OF(ptx_extent) shared_parts; /* in order; the first is at 0 */
    uint32_t live_warps;              /* with those that have not started */
    uint32_t effort;                  /* since the last poll */
    bool used_barriers;
    ptx_barrier barriers[BARRIER_COUNT];
    uint64_t idle_rounds; /* in which the block has done nothing but test mbarriers */
    uint64_t span_releases;
    size_t span_count;
    ptx_span spans[2 * PTX_WARP_SIZE]; /* the allocations that this worker has acquired */
    _Alignas(WIDEST_ACCESS) unsigned char padded[PTX_WARP_SIZE][WIDEST_ACCESS]; /* for widened loads */
    ptx_warp warps[MAX_WARPS];
};

static inline bool lane_predicate(ptx_row *rows, unsigned row, unsigned lane) {
    return rows[row][0] >> lane & 1;
}

static inline void set_lane_predicate(ptx_row *rows, unsigned row, unsigned lane, bool value) {
    rows[row][0] = (rows[row][0] & ~(UINT64_C(1) << lane)) | (uint64_t)value << lane;
}

/* Takes the active lanes out of the ready ones. */
static inline void warp_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active)
        warp->waits[lane] = (ptx_wait){in, warp->function, warp->rows};
    warp->ready &= ~active;
}

/* Lanes that have looped this often stand aside, in case they are waiting for other lanes or warps. */
enum { LOOPS_PER_TURN = 4096, LOOPS_WHILE_POLLING = 32 };

/* warp.c. Runs until every lane has exited, yielded or come to wait. False when the grid has stopped. */
bool warp_run(ptx_warp *warp);
ptx_handler warp_jump, warp_yield;

/* sleep.c */
ptx_handler sleep_begin;
/* After an access that polls. Should those lanes then sleep, they wake as soon as the word changes, so a loop
 * that backs off costs no time. PTX allows any sleep to be cut short. */
void sleep_watch(ptx_warp *warp, const ptx_instruction *in, uint32_t active, const unsigned char *where);
static inline void sleep_unwatch(ptx_warp *warp, uint32_t lanes) {
    warp->watch.lanes &= ~lanes;
    warp->watch.outdated &= ~lanes;
}
void sleep_wake_lanes(ptx_warp *warp);
/* Returns within a fraction of a millisecond. */
void sleep_if_idle(const ptx_warp *warps, size_t count);

/* fault.c. Each stops the grid, which keeps only its first fault. */
ptx_step warp_fault(ptx_warp *warp, const ptx_instruction *in, unsigned lane, ptx_fault code,
                    const char *format, ...) PRINTF_LIKE(5);
/* With the calling thread's error record. Gives false. */
bool grid_stop(ptx_grid *grid);
bool grid_stop_for_memory(ptx_grid *grid);
/* For a block in which every thread waits. */
void worker_report_deadlock(ptx_worker *worker);

/* rows.c. A function's rows for one warp, or null after stopping the grid. */
ptx_row *rows_create(const ptx_warp *warp, const ptx_function *function);
/* Fills in those that differ from one warp to the next. */
void rows_refresh(const ptx_warp *warp, const ptx_function *function, ptx_row *rows);
/* Gives filler to the registers that the function may read before it writes them. */
void rows_unset(const ptx_function *function, ptx_row *rows, uint32_t lanes);
ptx_handler rows_read_clock;

/* call.c */
ptx_handler call_enter, call_return, call_allocate, call_restore_stack;
/* Gives those of the ready lanes that are deepest in calls and share a function, and makes that current. */
uint32_t call_choose_lanes(ptx_warp *warp);
/* How much local memory is the lane's to use. */
uint32_t call_local_bytes(const ptx_warp *warp, unsigned lane);
void calls_restart(struct ptx_calls *calls);
void calls_destroy(struct ptx_calls *calls);

/* barrier.c. The operands are a result, the barrier's number, a count of threads and a predicate. */
ptx_step barrier_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_barrier_use use);
/* Acts on a warp that has exited, or whose lanes have all come to a barrier. False after a fault. */
bool barrier_after_turn(ptx_warp *warp);

/* mbarrier.c. The operands are a result, and a count, a token or a parity. */
typedef enum {
    MBARRIER_INIT,
    MBARRIER_ARRIVE,
    MBARRIER_DROP,
    MBARRIER_TEST,
    MBARRIER_TEST_PARITY
} ptx_mbarrier_use;
ptx_step mbarrier_run(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_mbarrier_use use);

/* gather.c. Lanes that have met at a warp-wide instruction, and the first source of each. */
typedef struct ptx_meeting {
    uint32_t members;
    uint32_t votes; /* the members whose source, if it is a predicate, is true */
    uint64_t values[PTX_WARP_SIZE];
} ptx_meeting;

ptx_handler gather_wait;
/* Lets every group that is complete go on. */
void gather_release(ptx_warp *warp);

/* access.c */
typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } ptx_access;

/* Checks each active lane's address and turns it into a host pointer. False after a fault. */
bool access_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access access,
                   unsigned char *where[PTX_WARP_SIZE]);
/* Reads for one lane from a generic address, which must be aligned to `bytes`. False after a fault. */
bool access_read(ptx_warp *warp, const ptx_instruction *in, unsigned lane, uint64_t address, unsigned bytes,
                 void *out);
/* Where the first lane's value lies, if all the lanes' follow it and are good. Otherwise null, and no fault.
 */
unsigned char *access_locate_run(ptx_warp *warp, const ptx_instruction *in, ptx_access access);
/* Operand number `filled` says how many bytes are copied. The rest become zero. */
ptx_step access_copy(ptx_warp *warp, const ptx_instruction *in, uint32_t active, unsigned filled);
void access_release_spans(ptx_worker *worker);

/* transfer.c */
ptx_handler access_load, access_store;

/* compare.c. The forms of setp and set that have no handler of their own. */
ptx_handler compare_generally;

/* print.c */
bool service_print(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const uint64_t *arguments,
                   uint64_t *result);

#endif
