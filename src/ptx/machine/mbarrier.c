/* Barriers that lie in shared memory, as cuda::barrier has them. One host thread at a time runs a block, so
 * plain accesses to them are atomic. */
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/memory.h"
#include "ptx/machine/sleep.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

#include <string.h>

enum { MAX_COUNT = (1 << 20) - 1, IDLE_ROUNDS_UNTIL_DEADLOCK = 256 };

/* PTX leaves the layout open. An arrival's token is a copy of the state before it. */
typedef struct {
    uint32_t pending;
    uint32_t expected : 31, phase : 1;
} state;

static state state_in(const void *bytes) {
    state read;
    memcpy(&read, bytes, sizeof read);
    return read;
}

typedef enum { INITIALISE, ARRIVE, ARRIVE_AND_DROP } change;

static state changed(state barrier, change how, uint32_t count) {
    if (how == INITIALISE)
        return (state){count, count, 0};
    barrier.expected -= how == ARRIVE_AND_DROP ? count : 0;
    barrier.pending -= count;
    return barrier.pending ? barrier : (state){barrier.expected, barrier.expected, !barrier.phase};
}

static ptx_step update(ptx_warp *warp, const ptx_instruction *in, uint32_t active, change how) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!memory_locate(warp, in, active, ACCESS_ATOMIC, where))
        return STEP_FAULT;
    uint32_t completing = 0;
    FOR_EACH_LANE (lane, active) {
        state before = state_in(where[lane]);
        uint32_t count = warp->rows[in->count][lane], most = how == INITIALISE ? MAX_COUNT : before.pending;
        if (!count || count > most)
            return warp_fault(warp, in, lane, PTX_FAULT_FAILED,
                              "%s with a count of %u, which must be from 1 to %u", opcode_of(in)->spelling,
                              count, most);
        state after = changed(before, how, count);
        memcpy(&warp->rows[in->result][lane], &before, sizeof before);
        memcpy(where[lane], &after, sizeof after);
        completing |= (uint32_t)(how != INITIALISE && after.phase != before.phase) << lane;
    }
    observe(warp, in, completing, EVENT_MBARRIER_COMPLETE);
    warp->block->idle_rounds = 0;
    return STEP_NEXT;
}

ptx_step mbarrier_init(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return update(warp, in, active, INITIALISE);
}

ptx_step mbarrier_arrive(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return update(warp, in, active, ARRIVE);
}

ptx_step mbarrier_drop(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return update(warp, in, active, ARRIVE_AND_DROP);
}

/* An idle round ends when every thread has failed an mbarrier test, or waits at another kind of barrier. One
 * round does not prove a deadlock, since a loop may test several mbarriers. */
static bool is_deadlocked(ptx_block *block) {
    ptx_warp *warps = block->warps, *end = warps + block->grid->block_warps;
    for (ptx_warp *each = warps; each < end; each++)
        if (each->live & ~(each->stalled | each->at_barrier | each->in_collective))
            return false;
    for (ptx_warp *each = warps; each < end; each++)
        each->stalled = 0;
    return ++block->idle_rounds == IDLE_ROUNDS_UNTIL_DEADLOCK;
}

/* Lanes whose test has failed yield, so that those they wait for can run. */
static ptx_step yield_after_test(ptx_warp *warp, const ptx_instruction *in, uint32_t failed,
                                 const unsigned char *where) {
    sleep_watch(warp, in, failed, where);
    warp->stalled |= in->waits_only ? failed : 0;
    if (!in->waits_only || !is_deadlocked(warp->block))
        return warp_yield(warp, failed);
    state barrier = state_in(where);
    return warp_fault(warp, in, __builtin_ctz(failed), PTX_FAULT_FAILED,
                      "an mbarrier can never complete: it lacks %u of %u arrivals, and every thread of the "
                      "block is waiting",
                      barrier.pending, barrier.expected);
}

static ptx_step test(ptx_warp *warp, const ptx_instruction *in, uint32_t active, bool by_parity) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!memory_locate(warp, in, active, ACCESS_ATOMIC, where))
        return STEP_FAULT;
    uint32_t failed = 0;
    FOR_EACH_LANE (lane, active) {
        uint64_t awaited = warp->rows[in->phase][lane];
        bool is_over = state_in(where[lane]).phase != (by_parity ? awaited & 1 : state_in(&awaited).phase);
        set_lane_predicate(warp->rows, in->result, lane, is_over);
        failed |= (uint32_t)!is_over << lane;
    }
    observe(warp, in, active & ~failed, EVENT_MBARRIER_PASS);
    if (failed != active)
        warp->block->idle_rounds = 0;
    return failed ? yield_after_test(warp, in, failed, where[__builtin_ctz(failed)]) : STEP_NEXT;
}

ptx_step mbarrier_test_token(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return test(warp, in, active, false);
}

ptx_step mbarrier_test_parity(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return test(warp, in, active, true);
}
