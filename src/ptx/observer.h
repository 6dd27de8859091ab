/* Watching a grid as it runs. An observer in the launch is told of every memory access and every
 * synchronisation. Without one, the engine pays one test of a null pointer for each. */
#ifndef CUPRIC_PTX_OBSERVER_H
#define CUPRIC_PTX_OBSERVER_H

#include "ptx/ir.h"

typedef enum {
    EVENT_BLOCK_BEGIN,
    EVENT_BLOCK_END, /* not sent for a block that faults or is stopped */
    EVENT_EXIT,      /* the lanes have left the kernel */
    /* The lanes' addresses have passed their checks, and the access is about to happen. */
    EVENT_ACCESS,
    EVENT_FENCE,
    /* All the warp's live lanes have reached a barrier. */
    EVENT_BARRIER_ARRIVE,
    /* A barrier has completed, and the lanes go on. Not sent for `bar.arrive`, which does not wait. */
    EVENT_BARRIER_LEAVE,
    /* The lanes have met at `bar.warp.sync`, a shuffle, a vote or another warp-wide instruction. */
    EVENT_WARP_SYNC,
    /* These two follow the instruction's EVENT_ACCESS, which has the addresses. */
    EVENT_MBARRIER_COMPLETE, /* each lane's arrival has completed a phase */
    EVENT_MBARRIER_PASS,     /* each lane has found that the phase it waits for is complete */
    /* Synchronisation that never waits here, such as `cp.async.wait_all`. The opcode says which. */
    EVENT_OTHER_SYNC,
} ptx_event_kind;

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } ptx_access_kind;

/* An instruction whose generic addresses lie in several spaces sends one of these for each space. */
typedef struct {
    ptx_access_kind kind;
    ptx_space space;           /* never SPACE_GENERIC */
    unsigned bytes;            /* for each lane. Of a load, only the instruction's `used_bytes` may exist */
    const uint64_t *addresses; /* by lane, within that space. Only those of the event's lanes are valid */
} ptx_access;

typedef struct {
    ptx_event_kind kind;
    const uint32_t *block; /* x, y and z */

    /* The rest is zero for the events of a whole block. */
    uint32_t first_thread; /* lane i is thread `first_thread + i` of the block, counted along x first */
    uint32_t lanes;
    /* With the scope, the ordering and the line. Lanes may meet at different instructions, and then this is
     * the lowest lane's. What a built-in function such as printf reads comes with the `call`. */
    const ptx_instruction *instruction;
    const ptx_function *function; /* that the instruction is in */
    ptx_access access;            /* for EVENT_ACCESS */
    uint32_t barrier;             /* for EVENT_BARRIER_ARRIVE and EVENT_BARRIER_LEAVE */
} ptx_event;

typedef struct ptx_observer {
    /* One block's events come one at a time and in order. Other blocks' may come at the same moment, on other
     * threads. The event and its addresses last only for the call. */
    void (*notify)(void *context, const ptx_event *event);
    void *context;
} ptx_observer;

#endif
