/* A block's barriers. As on a GPU they count whole warps: one arrives when all its live lanes have. */
#include "ptx/machine/machine.h"

ptx_step barrier_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_barrier_use use) {
    warp_wait(warp, in, active);
    warp->at_barrier |= active;
    warp->barrier_use = use;
    return STEP_PAUSE;
}

static void resume(ptx_warp *warp, const ptx_barrier *barrier) {
    ptx_barrier_use use = warp->barrier_use;
    FOR_EACH_LANE (lane, use >= BARRIER_POPC ? warp->at_barrier : 0) {
        const ptx_wait *wait = &warp->waits[lane];
        if (use == BARRIER_POPC)
            wait->rows[wait->in->operand[0]][lane] = barrier->votes;
        else
            set_lane_predicate(wait->rows, wait->in->operand[0], lane,
                               use == BARRIER_AND ? barrier->votes == barrier->voters : barrier->votes > 0);
    }
    warp->ready = warp->at_barrier;
    warp->at_barrier = 0;
}

static void open_if_complete(ptx_worker *worker, ptx_barrier *barrier) {
    if (!barrier->arrived || barrier->arrived < (barrier->expected ? barrier->expected : worker->live_warps))
        return;
    FOR_EACH_LANE (index, barrier->waiting)
        resume(&worker->warps[index], barrier);
    *barrier = (ptx_barrier){0};
}

static uint32_t operand_of(const ptx_warp *warp, unsigned lane, unsigned operand) {
    const ptx_wait *wait = &warp->waits[lane];
    return wait->rows[wait->in->operand[operand]][lane];
}

static void count_votes(const ptx_warp *warp, ptx_barrier *barrier) {
    FOR_EACH_LANE (lane, warp->live) {
        const ptx_wait *wait = &warp->waits[lane];
        barrier->voters++;
        barrier->votes += lane_predicate(wait->rows, wait->in->operand[3], lane) != wait->in->negated;
    }
}

static bool arrive(ptx_warp *warp) {
    ptx_worker *worker = warp->worker;
    unsigned first = __builtin_ctz(warp->live);
    uint32_t number = operand_of(warp, first, 1), threads = operand_of(warp, first, 2);
    /* A warp whose lanes are at different barriers arrives at none. */
    FOR_EACH_LANE (lane, warp->live)
        if (operand_of(warp, lane, 1) != number)
            return true;
    if (number >= BARRIER_COUNT || threads % PTX_WARP_SIZE) {
        warp->function = warp->waits[first].function;
        warp_fault(warp, warp->waits[first].in, first, PTX_FAULT_ILLEGAL_INSTRUCTION,
                   "barrier %u for %u threads: there are %d barriers, and they count whole warps", number,
                   threads, BARRIER_COUNT);
        return false;
    }
    ptx_barrier *barrier = &worker->barriers[number];
    worker->used_barriers = true;
    barrier->arrived++;
    barrier->expected = threads / PTX_WARP_SIZE;
    if (warp->barrier_use >= BARRIER_POPC)
        count_votes(warp, barrier);
    if (warp->barrier_use == BARRIER_ARRIVE)
        resume(warp, barrier);
    else
        barrier->waiting |= 1u << (warp - worker->warps);
    open_if_complete(worker, barrier);
    return true;
}

bool barrier_after_turn(ptx_warp *warp) {
    ptx_worker *worker = warp->worker;
    if (warp->live)
        return warp->at_barrier != warp->live || arrive(warp);
    worker->live_warps--;
    for (size_t i = 0; worker->used_barriers && i < BARRIER_COUNT; i++)
        open_if_complete(worker, &worker->barriers[i]);
    return true;
}
