/* Warp-wide instructions. Lanes wait until all the live lanes in their mask have reached an instruction with
 * the same opcode and the same mask, wherever in the code each of them is. */
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

static uint32_t mask_of(const ptx_warp *warp, unsigned lane) {
    return warp->waits[lane].rows[warp->waits[lane].in->member_mask][lane];
}

static bool is_complete(const ptx_warp *warp, unsigned first, uint32_t members) {
    if (members & ~warp->in_collective)
        return false;
    const ptx_instruction *in = warp->waits[first].in;
    FOR_EACH_LANE (lane, members)
        if (warp->waits[lane].in->opcode != in->opcode || mask_of(warp, lane) != mask_of(warp, first))
            return false;
    return true;
}

void collective_release(ptx_warp *warp, collective_finisher *finish) {
    for (uint32_t untried = warp->in_collective; untried; untried &= (untried - 1) & warp->in_collective) {
        unsigned lane = __builtin_ctz(untried);
        uint32_t members = mask_of(warp, lane) & warp->live;
        if (!is_complete(warp, lane, members))
            continue;
        observe_waiting(warp, members, EVENT_WARP_SYNC, 0);
        finish(warp, members);
        warp->in_collective &= ~members;
        warp->ready |= members;
    }
}

ptx_step collective_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active,
                         collective_finisher *finish) {
    const uint64_t *masks = warp->rows[in->member_mask];
    FOR_EACH_LANE (lane, active)
        if (!(masks[lane] >> lane & 1))
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_INSTRUCTION,
                              "%s with mask 0x%08x, which leaves out lane %u itself", opcode_of(in)->spelling,
                              (uint32_t)masks[lane], lane);
    uint32_t ready = warp->ready;
    warp_begin_wait(warp, in, active);
    warp->in_collective |= active;
    collective_release(warp, finish);
    return warp->ready == ready ? STEP_NEXT : STEP_PAUSE;
}
