/* Barriers that lie in shared memory, as cuda::barrier has them. Only their block's host thread sees them. */
#include "ptx/machine/machine.h"

#include <string.h>

enum { MAX_COUNT = (1 << 20) - 1, ROUNDS_UNTIL_STUCK = 256 };

/* PTX leaves the layout open. Arriving gives all of it as a token. */
typedef struct {
    uint32_t pending;
    uint32_t expected : 31, phase : 1;
} state;

static state state_in(const void *bytes) {
    state read;
    memcpy(&read, bytes, sizeof read);
    return read;
}

/* False if the count does not suit the barrier. */
static bool update(state *barrier, ptx_mbarrier_use use, uint32_t count) {
    if (!count || count > (use == MBARRIER_INIT ? MAX_COUNT : barrier->pending))
        return false;
    if (use == MBARRIER_INIT) {
        *barrier = (state){count, count, 0};
        return true;
    }
    barrier->expected -= use == MBARRIER_DROP ? count : 0;
    barrier->pending -= count;
    if (!barrier->pending)
        *barrier = (state){barrier->expected, barrier->expected, !barrier->phase};
    return true;
}

/* A round ends when each thread has looped at a closed mbarrier, or is held at another kind of barrier. It
 * takes more than one, since a loop may test several. */
static bool is_stuck(ptx_worker *worker) {
    ptx_warp *warps = worker->warps;
    for (ptx_warp *each = warps; each < warps + MAX_WARPS; each++)
        if (each->live & ~(each->tested | each->at_barrier | each->gathering))
            return false;
    for (ptx_warp *each = warps; each < warps + MAX_WARPS; each++)
        each->tested = 0;
    return ++worker->idle_rounds == ROUNDS_UNTIL_STUCK;
}

static ptx_step stand_aside(ptx_warp *warp, const ptx_instruction *in, uint32_t early,
                            const unsigned char *where) {
    sleep_watch(warp, in, early, where);
    warp->tested |= in->loops_until_open ? early : 0;
    if (!in->loops_until_open || !is_stuck(warp->worker))
        return warp_yield(warp, in, early);
    state barrier = state_in(where);
    return warp_fault(warp, in, __builtin_ctz(early), PTX_FAULT_FAILED,
                      "an mbarrier can never complete: it lacks %u of %u arrivals, and every thread of the "
                      "block is waiting",
                      barrier.pending, barrier.expected);
}

ptx_step mbarrier_run(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_mbarrier_use use) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_ATOMIC, where))
        return STEP_FAULT;
    uint32_t early = 0;
    FOR_EACH_LANE (lane, active) {
        uint64_t source = warp->rows[in->operand[1]][lane];
        state barrier = state_in(where[lane]);
        if (use == MBARRIER_TEST || use == MBARRIER_TEST_PARITY) {
            bool done = barrier.phase != (use == MBARRIER_TEST ? state_in(&source).phase : source & 1);
            set_lane_predicate(warp->rows, in->operand[0], lane, done);
            early |= (uint32_t)!done << lane;
            continue;
        }
        memcpy(&warp->rows[in->operand[0]][lane], &barrier, sizeof barrier);
        if (!update(&barrier, use, source))
            return warp_fault(warp, in, lane, PTX_FAULT_FAILED,
                              "%s with a count of %u, which must be from 1 to %u",
                              ptx_opcodes[in->opcode].spelling, (uint32_t)source,
                              use == MBARRIER_INIT ? MAX_COUNT : barrier.pending);
        memcpy(where[lane], &barrier, sizeof barrier);
    }
    if (early != active)
        warp->worker->idle_rounds = 0;
    return early ? stand_aside(warp, in, early, where[__builtin_ctz(early)]) : STEP_NEXT;
}
