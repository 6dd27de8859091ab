/* Warp-wide instructions. Lanes wait until all the live ones that their mask names have come to the same kind
 * of instruction with the same mask, wherever in the code each of them is. */
#include "ptx/interp/collective.h"

uint32_t matching(const ptx_meeting *met, unsigned lane) {
    uint32_t same = 0;
    FOR_ALL_LANES (other)
        same |= (uint32_t)(met->values[other] == met->values[lane]) << other;
    return same & met->members;
}

uint32_t reduced(const ptx_meeting *met, ptx_reduction how, ptx_type type) {
    uint32_t total = met->values[__builtin_ctz(met->members)], bias = type == TYPE_s32 ? 1u << 31 : 0;
    FOR_EACH_LANE (lane, met->members & (met->members - 1)) {
        uint32_t value = met->values[lane];
        bool less = (value ^ bias) < (total ^ bias);
        const uint32_t totals[] = {total + value, less ? value : total, less ? total : value,
                                   total & value, total | value,        total ^ value};
        total = totals[how];
    }
    return total;
}

static uint32_t mask_of(const ptx_warp *warp, unsigned lane) {
    return warp->waits[lane].rows[warp->waits[lane].in->base][lane];
}

static bool is_complete(const ptx_warp *warp, unsigned first, uint32_t members) {
    if (members & ~warp->gathering)
        return false;
    const ptx_instruction *in = warp->waits[first].in;
    FOR_EACH_LANE (lane, members)
        if (warp->waits[lane].in->opcode != in->opcode || mask_of(warp, lane) != mask_of(warp, first))
            return false;
    return true;
}

static void collect(const ptx_warp *warp, ptx_meeting *met, bool predicates) {
    FOR_EACH_LANE (lane, met->members) {
        const ptx_instruction *in = warp->waits[lane].in;
        ptx_row *rows = warp->waits[lane].rows;
        uint64_t value = rows[in->operand[1]][lane];
        met->values[lane] = in->type == TYPE_b64 ? value : (uint32_t)value;
        if (predicates)
            met->votes |= (uint32_t)(lane_predicate(rows, in->operand[1], lane) != in->negated) << lane;
    }
}

static void complete(ptx_warp *warp, uint32_t members) {
    unsigned first = __builtin_ctz(members);
    const ptx_opcode *opcode = &ptx_opcodes[warp->waits[first].in->opcode];
    ptx_meeting met = {.members = members};
    collect(warp, &met, opcode->operands[1] == 'N');
    uint64_t result = 0;
    FOR_EACH_LANE (lane, members) {
        const ptx_instruction *in = warp->waits[lane].in;
        ptx_row *rows = warp->waits[lane].rows;
        if (lane == first || !opcode->same_for_all)
            result =
                opcode->joint(&met, lane, rows[in->operand[2]][lane], rows[in->operand[3]][lane], in->type);
        if (in->result_type == TYPE_pred)
            set_lane_predicate(rows, in->operand[0], lane, result);
        else
            rows[in->operand[0]][lane] = result;
        if (in->second != ROW_SINK)
            set_lane_predicate(rows, in->second, lane, result & SECOND_IS_TRUE);
    }
    warp->gathering &= ~members;
    warp->ready |= members;
}

void gather_release(ptx_warp *warp) {
    for (uint32_t untried = warp->gathering; untried; untried &= (untried - 1) & warp->gathering) {
        unsigned lane = __builtin_ctz(untried);
        uint32_t members = mask_of(warp, lane) & warp->live;
        if (is_complete(warp, lane, members))
            complete(warp, members);
    }
}

ptx_step gather_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    const uint64_t *masks = warp->rows[in->base];
    FOR_EACH_LANE (lane, active)
        if (!(masks[lane] >> lane & 1))
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_INSTRUCTION,
                              "%s with mask 0x%08x, which leaves out lane %u itself",
                              ptx_opcodes[in->opcode].spelling, (uint32_t)masks[lane], lane);
    uint32_t ready = warp->ready;
    warp_wait(warp, in, active);
    warp->gathering |= active;
    gather_release(warp);
    return warp->ready == ready ? STEP_NEXT : STEP_PAUSE;
}
