/* Comparisons in all their forms: of any type, combined with a predicate, with two results, or giving
 * numbers. */
#include "ptx/interp/compare.h"

#include "ptx/interp/small_float.h"

static double float_value(uint64_t bits, unsigned part, const ptx_instruction *in) {
    if (in->type == TYPE_f32)
        return in->ftz ? flushed(f32_from_bits(bits)) : f32_from_bits(bits);
    return in->type == TYPE_f64 ? f64_from_bits(bits) : small_value(bits, part, in->type, in->ftz);
}

static unsigned outcome(uint64_t x, uint64_t y, unsigned part, const ptx_instruction *in) {
    if (type_kind(in->type) == KIND_FLOAT || type_kind(in->type) == KIND_SMALL) {
        double a = float_value(x, part, in), b = float_value(y, part, in);
        return a < b ? IS_LESS : a > b ? IS_GREATER : a == b ? IS_EQUAL : IS_UNORDERED;
    }
    extension range = extension_of(in->type);
    x = (x & range.mask) ^ range.sign;
    y = (y & range.mask) ^ range.sign;
    return x < y ? IS_LESS : x > y ? IS_GREATER : IS_EQUAL;
}

static bool combined(bool holds, bool other, ptx_combination how) {
    const bool results[] = {[COMBINE_NONE] = holds,
                            [COMBINE_AND] = holds && other,
                            [COMBINE_OR] = holds || other,
                            [COMBINE_XOR] = holds != other};
    return results[how];
}

/* What `set` gives for a part that is true. */
static uint64_t truth(unsigned part, const ptx_instruction *in) {
    if (type_kind(in->result_type) == KIND_SMALL)
        return small_one(part, in->result_type);
    if (in->result_type == TYPE_f32)
        return f32_bits(1);
    return small_parts(in->type) == 2 ? (uint64_t)UINT16_MAX << 16 * part : UINT64_MAX;
}

ptx_step compare(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    ptx_row *rows = warp->rows;
    bool pair = small_parts(in->type) == 2;
    FOR_EACH_LANE (lane, active) {
        uint64_t x = rows[in->a][lane], y = rows[in->b][lane];
        bool other = input_predicate(rows, in, lane);
        bool holds = outcome(x, y, 0, in) & in->relation;
        bool first = combined(holds, other, in->combination);
        bool second =
            combined(pair ? (outcome(x, y, 1, in) & in->relation) != 0 : !holds, other, in->combination);
        if (in->result_type == TYPE_pred) {
            set_lane_predicate(rows, in->result, lane, first);
            set_lane_predicate(rows, in->predicate_result, lane, second);
        } else {
            rows[in->result][lane] = (first ? truth(0, in) : 0) | (pair && second ? truth(1, in) : 0);
        }
    }
    return STEP_NEXT;
}
