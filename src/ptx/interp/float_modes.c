#include "ptx/interp/float_modes.h"

#include "ptx/interp/scalar.h"

#include <fenv.h>

static bool has_directed_rounding(const ptx_instruction *in) {
    return in->rounding != ROUND_NEAREST && !in->rounds_to_integer;
}

bool needs_float_modes(const ptx_instruction *in) {
    return (has_directed_rounding(in) || in->ftz || in->saturate) &&
           !(opcode_of(in)->modifiers & MOD_IN_MEANING);
}

/* Returns `copy`. */
static ptx_value flush_into(ptx_row *rows, ptx_value input, ptx_value copy) {
    FOR_ALL_LANES (lane)
        rows[copy][lane] = f32_exact_bits(flushed(f32_from_bits(rows[input][lane])));
    return copy;
}

static void clamp_result(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    uint64_t *result = warp->rows[in->result];
    FOR_EACH_LANE (lane, active) {
        if (in->result_type == TYPE_f64) {
            result[lane] = f64_bits(saturated(f64_from_bits(result[lane])));
            continue;
        }
        float value = f32_from_bits(result[lane]);
        value = in->ftz ? flushed(value) : value;
        result[lane] = f32_bits(in->saturate ? (float)saturated(value) : value);
    }
}

ptx_step run_with_float_modes(ptx_warp *warp, const interp_op *op, uint32_t active) {
    static const int modes[] = {
        [ROUND_ZERO] = FE_TOWARDZERO, [ROUND_DOWN] = FE_DOWNWARD, [ROUND_UP] = FE_UPWARD};
    const ptx_instruction *in = op->in;
    interp_op plain = *op;
    if (in->ftz && in->type == TYPE_f32) {
        plain.a = flush_into(warp->rows, op->a, op->spare + SPARE_FLUSHED_A);
        plain.b = flush_into(warp->rows, op->b, op->spare + SPARE_FLUSHED_B);
        plain.c = flush_into(warp->rows, op->c, op->spare + SPARE_FLUSHED_C);
    }
    if (has_directed_rounding(in))
        fesetround(modes[in->rounding]);
    ptx_step step = op->wrapped(warp, &plain, active);
    if (has_directed_rounding(in))
        fesetround(FE_TONEAREST);
    if (in->saturate || (in->ftz && in->result_type == TYPE_f32))
        clamp_result(warp, in, active);
    return step;
}
