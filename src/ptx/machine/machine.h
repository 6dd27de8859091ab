/* The state of a running grid. A block holds all that belongs to its threads. A worker holds what belongs to
 * a host thread, and is attached to a block only during block_run. */
#ifndef CUPRIC_PTX_MACHINE_MACHINE_H
#define CUPRIC_PTX_MACHINE_MACHINE_H

#include "ptx/ir.h"

#include <fenv.h>

#define ALL_LANES UINT32_MAX

#define FOR_EACH_BIT(bit, mask) \
    for (uint32_t rest_ = (mask), bit; rest_ && ((bit) = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)
#define FOR_EACH_LANE FOR_EACH_BIT

/* For loops that may be vectorised. Two rows are the same or do not overlap, so no lane depends on another.
 */
#ifdef __clang__
#define FOR_ALL_LANES(lane) for (unsigned(lane) = 0; (lane) < PTX_WARP_SIZE; (lane)++)
#else
#define FOR_ALL_LANES(lane) _Pragma("GCC ivdep") for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)
#endif

/* One value in all the lanes of a warp. A function's rows are indexed by ptx_value. Bits above the width of a
 * value's type mean nothing, so readers truncate. A predicate is a mask of lanes in the row's first element.
 */
typedef uint64_t ptx_row[PTX_WARP_SIZE];

/* What the lanes that ran an instruction do next. */
typedef enum {
    STEP_NEXT,
    STEP_BRANCH, /* to the instruction's target */
    STEP_JUMPED, /* each lane's pc has been set */
    STEP_PAUSE,  /* on to the next instruction, but the set of ready lanes has changed */
    STEP_EXIT,
    STEP_FAULT,
} ptx_step;

typedef struct ptx_warp ptx_warp;
typedef struct ptx_block ptx_block;

/* Runs an instruction for the `active` lanes, of which there is at least one. */
typedef ptx_step ptx_operation(ptx_warp *warp, const ptx_instruction *in, uint32_t active);

/* A back end: runs the warp's instructions until none of its lanes is ready. False after a fault. */
typedef bool ptx_executor(ptx_warp *warp);

/* Shared memory that the driver reserves for cooperative groups. It follows the kernel's own. */
enum { RESERVED_SHARED_BYTES = 512 };

typedef struct {
    const ptx_launch *launch;
    ptx_executor *execute;
    uint64_t serial;
    uint64_t block_count;
    uint32_t cluster_blocks; /* 1 if there is no cluster */
    uint32_t block_threads, block_warps;
    size_t shared_bytes;                 /* of each block, with the gaps between segments */
    LIST_OF(ptx_extent) shared_segments; /* variables, dynamic memory, reserved memory; the first is at 0 */
    uint32_t
        *thread_index[3]; /* %tid, by axis and thread, padded to whole warps. They share one allocation */

    atomic_uint worker_count;
    atomic_bool printed;
    atomic_bool stopped; /* whoever sets this writes `fault` */
    saved_error fault;
} ptx_grid;

/* A host thread that runs blocks of one grid. */
typedef struct {
    ptx_grid *grid;
    uint32_t number;
    uint32_t work_since_poll;
    fenv_t host_environment;
    /* A cache of the allocations that it has acquired. The generation changes when the cache is emptied, and
     * is never the same in two of a grid's workers. */
    uint64_t span_generation;
    size_t span_count;
    ptx_span spans[2 * PTX_WARP_SIZE];
    /* Copies of what exists, for loads whose unused bytes are out of bounds. */
    _Alignas(WIDEST_ACCESS) unsigned char padded[PTX_WARP_SIZE][WIDEST_ACCESS];
} ptx_worker;

/* The instruction at which a lane waits for others. */
typedef struct {
    const ptx_instruction *in;
    const ptx_function *function;
    ptx_row *rows;
} ptx_wait;

/* The word that some lanes have polled, having written nothing since, and the value that they saw. */
typedef struct {
    const unsigned char *where;
    uint32_t bytes, lanes;
    uint32_t outdated; /* the lanes whose word has changed since they polled it */
    uint64_t value;
    uint64_t span_generation; /* `where` may be read only under a worker that has this generation */
} ptx_watch;

typedef enum { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_POPC, BARRIER_AND, BARRIER_OR } ptx_barrier_use;

struct ptx_warp {
    /* The function that the running lanes are in, and its rows. */
    ptx_row *rows;
    const ptx_function *function;

    ptx_row *kernel_rows;
    unsigned char *local; /* each lane's local memory, `local_stride` bytes after the previous lane's */
    uint32_t local_stride;
    ptx_block *block;
    uint32_t first_thread;
    uint32_t live; /* the lanes that have not exited, each of which is in exactly one of the next four */
    uint32_t ready, yielded, at_barrier, in_collective;
    uint32_t in_calls;                 /* the lanes that are inside a device function */
    uint32_t pc[PTX_WARP_SIZE];        /* stale for the lanes that are running */
    uint32_t allocated[PTX_WARP_SIZE]; /* bytes from alloca, after the innermost frame */
    struct ptx_calls *calls;           /* null until the first call */
    uint32_t loops_left;               /* backward branches until the running lanes must yield */
    uint32_t stalled;                  /* the lanes that have failed an mbarrier test in this idle round */
    uint32_t sleeping;                 /* the yielded lanes that are in nanosleep */
    ptx_barrier_use barrier_use;
    ptx_wait waits[PTX_WARP_SIZE];
    int64_t wake_times[PTX_WARP_SIZE];
    ptx_watch watch;
};

typedef struct {
    uint32_t waiting;           /* a bit for each of the block's `warps` */
    uint32_t arrived, expected; /* in warps; with none expected, it waits for all that are live */
    uint32_t voters, votes;
} ptx_barrier;

struct ptx_block {
    ptx_grid *grid;
    const ptx_launch *launch;
    const struct ptx_observer *observer;
    ptx_worker *worker; /* null while the block is suspended */
    uint32_t index[3];
    uint32_t multiprocessor; /* %smid */
    unsigned char *shared;
    bool has_started;
    uint32_t live_warps;      /* with those that have not started */
    int64_t idle_until;       /* of a block that waits: the time before which it has nothing to do, or 0 */
    uint32_t barriers_in_use; /* a bit for each at which a warp has arrived. The others are all zeros */
    ptx_barrier barriers[BARRIER_COUNT];
    uint64_t idle_rounds; /* in which the block has done nothing but fail mbarrier tests */
    /* The warps that did not finish in their first turn. There is room for all of the block's. */
    uint32_t resident_warps;
    ptx_warp warps[];
};

static inline bool lane_predicate(ptx_row *rows, ptx_value predicate, unsigned lane) {
    return rows[predicate][0] >> lane & 1;
}

static inline void set_lane_predicate(ptx_row *rows, ptx_value predicate, unsigned lane, bool truth) {
    rows[predicate][0] = (rows[predicate][0] & ~(UINT64_C(1) << lane)) | (uint64_t)truth << lane;
}

/* The instruction's `predicate` in one lane, with any `!` applied. */
static inline bool input_predicate(ptx_row *rows, const ptx_instruction *in, unsigned lane) {
    return lane_predicate(rows, in->predicate, lane) != in->predicate_negated;
}

/* %tid along one axis, by lane. */
static inline const uint32_t *warp_thread_index(const ptx_warp *warp, unsigned axis) {
    return warp->block->grid->thread_index[axis] + warp->first_thread;
}

#endif
