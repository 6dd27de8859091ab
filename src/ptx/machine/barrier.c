/* A block's barriers. As on a GPU they count whole warps: a warp arrives when all its live lanes have. */
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

static ptx_step wait_for_warp(ptx_warp *warp, const ptx_instruction *in, uint32_t active,
                              ptx_barrier_use use) {
    warp_begin_wait(warp, in, active);
    warp->at_barrier |= active;
    warp->barrier_use = use;
    return STEP_PAUSE;
}

ptx_step barrier_sync(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return wait_for_warp(warp, in, active, BARRIER_SYNC);
}

ptx_step barrier_arrive(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return wait_for_warp(warp, in, active, BARRIER_ARRIVE);
}

ptx_step barrier_popc(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return wait_for_warp(warp, in, active, BARRIER_POPC);
}

ptx_step barrier_and(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return wait_for_warp(warp, in, active, BARRIER_AND);
}

ptx_step barrier_or(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return wait_for_warp(warp, in, active, BARRIER_OR);
}

static bool is_reduction(ptx_barrier_use use) {
    return use >= BARRIER_POPC;
}

static void resume(ptx_warp *warp, const ptx_barrier *barrier) {
    ptx_barrier_use use = warp->barrier_use;
    FOR_EACH_LANE (lane, is_reduction(use) ? warp->at_barrier : 0) {
        const ptx_wait *wait = &warp->waits[lane];
        if (use == BARRIER_POPC)
            wait->rows[wait->in->result][lane] = barrier->votes;
        else
            set_lane_predicate(wait->rows, wait->in->result, lane,
                               use == BARRIER_AND ? barrier->votes == barrier->voters : barrier->votes > 0);
    }
    warp->ready = warp->at_barrier;
    warp->at_barrier = 0;
}

static void release_if_complete(ptx_block *block, uint32_t number) {
    ptx_barrier *barrier = &block->barriers[number];
    if (barrier->arrived < (barrier->expected ? barrier->expected : block->live_warps))
        return;
    FOR_EACH_BIT (index, barrier->waiting) {
        ptx_warp *warp = &block->warps[index];
        observe_waiting(warp, warp->at_barrier, EVENT_BARRIER_LEAVE, number);
        resume(warp, barrier);
    }
    *barrier = (ptx_barrier){0};
    block->barriers_in_use &= ~(1u << number);
}

static uint32_t barrier_of(const ptx_warp *warp, unsigned lane) {
    const ptx_wait *wait = &warp->waits[lane];
    return wait->rows[wait->in->barrier][lane];
}

static void count_votes(const ptx_warp *warp, ptx_barrier *barrier) {
    FOR_EACH_LANE (lane, warp->live) {
        barrier->voters++;
        barrier->votes += input_predicate(warp->waits[lane].rows, warp->waits[lane].in, lane);
    }
}

static bool arrive(ptx_warp *warp) {
    ptx_block *block = warp->block;
    unsigned first = __builtin_ctz(warp->live);
    const ptx_wait *wait = &warp->waits[first];
    uint32_t number = barrier_of(warp, first), threads = wait->rows[wait->in->thread_count][first];
    /* A warp whose lanes are at different barriers arrives at none, and is reported as deadlocked. */
    FOR_EACH_LANE (lane, warp->live)
        if (barrier_of(warp, lane) != number)
            return true;
    if (number >= BARRIER_COUNT || threads % PTX_WARP_SIZE) {
        warp->function = wait->function;
        warp_fault(warp, wait->in, first, PTX_FAULT_ILLEGAL_INSTRUCTION,
                   "barrier %u for %u threads: there are %d barriers, and they count whole warps", number,
                   threads, BARRIER_COUNT);
        return false;
    }
    observe_waiting(warp, warp->live, EVENT_BARRIER_ARRIVE, number);
    ptx_barrier *barrier = &block->barriers[number];
    block->barriers_in_use |= 1u << number;
    barrier->arrived++;
    barrier->expected = threads / PTX_WARP_SIZE;
    if (is_reduction(warp->barrier_use))
        count_votes(warp, barrier);
    if (warp->barrier_use == BARRIER_ARRIVE)
        resume(warp, barrier);
    else
        barrier->waiting |= 1u << (warp - block->warps);
    release_if_complete(block, number);
    return true;
}

bool barrier_after_turn(ptx_warp *warp) {
    ptx_block *block = warp->block;
    if (warp->live)
        return warp->at_barrier != warp->live || arrive(warp);
    block->live_warps--;
    FOR_EACH_BIT (number, block->barriers_in_use)
        release_if_complete(block, number);
    return true;
}
