#include "ptx/interp/small_float.h"

typedef struct {
    unsigned width, fraction_bits;
    int bias;
    unsigned largest; /* the bits of the largest finite number; infinity, if there is one, comes next */
    bool has_infinity;
} format;

static const format *format_of(ptx_type type) {
    static const format half = {16, 10, 15, 0x7bff, true}, brain = {16, 7, 127, 0x7f7f, true},
                        e4m3 = {8, 3, 7, 0x7e, false}, e5m2 = {8, 2, 15, 0x7b, true};
    if (type == TYPE_f16 || type == TYPE_f16x2)
        return &half;
    return type == TYPE_e4m3x2 ? &e4m3 : type == TYPE_e5m2x2 ? &e5m2 : &brain;
}

unsigned small_parts(ptx_type type) {
    return type_kind(type) == KIND_SMALL && type != TYPE_f16 && type != TYPE_bf16 ? 2 : 1;
}

static double power_of_two(int exponent) {
    return f64_from_bits((uint64_t)(exponent + 1023) << 52);
}

double small_value(uint64_t bits, unsigned part, ptx_type type, bool flush) {
    const format *f = format_of(type);
    bits >>= part * f->width;
    unsigned magnitude = bits & low_bits(f->width - 1), exponent = magnitude >> f->fraction_bits;
    unsigned fraction = magnitude & low_bits(f->fraction_bits);
    double value;
    if (magnitude > f->largest)
        value = f->has_infinity && !fraction
                    ? INFINITY
                    : f64_from_bits(f64_bits(NAN) | (uint64_t)fraction << (52 - f->fraction_bits));
    else if (exponent)
        value =
            (fraction | 1u << f->fraction_bits) * power_of_two((int)(exponent - f->fraction_bits) - f->bias);
    else
        value = flush ? 0 : fraction * power_of_two(1 - (int)f->fraction_bits - f->bias);
    return bits >> (f->width - 1) & 1 ? -value : value;
}

uint64_t small_one(unsigned part, ptx_type type) {
    const format *f = format_of(type);
    return (uint64_t)f->bias << f->fraction_bits << part * f->width;
}

/* The bits of a finite number's magnitude, with no upper limit on the exponent. */
static uint64_t rounded_magnitude(double value, const format *f, ptx_rounding rounding) {
    int exponent = (int)(f64_bits(value) >> 52 & 0x7ff) - 1023, least = 1 - f->bias;
    exponent = exponent < least ? least : exponent;
    double steps = fabs(round_to_integer(value * power_of_two((int)f->fraction_bits - exponent), rounding));
    return ((uint64_t)(exponent - least) << f->fraction_bits) + (uint64_t)steps;
}

/* `modes` is the instruction whose rounding and clamps apply. */
static uint64_t small_bits(double value, ptx_type type, const ptx_instruction *modes) {
    const format *f = format_of(type);
    if (modes->saturate)
        value = saturated(value);
    if (isnan(value))
        return low_bits(f->width - 1);
    if (modes->relu && signbit(value))
        return 0;
    bool negative = signbit(value);
    uint64_t magnitude = f->largest + 1;
    if (fabs(value) < 0x1p500)
        magnitude = rounded_magnitude(value, f, modes->rounding);
    bool inwards = modes->rounding == ROUND_ZERO || modes->rounding == (negative ? ROUND_UP : ROUND_DOWN);
    if (magnitude > f->largest)
        magnitude =
            modes->satfinite || !f->has_infinity || (inwards && !isinf(value)) ? f->largest : f->largest + 1;
    if (modes->ftz && fabs(value) < 1 &&
        rounded_magnitude(2 * value, f, modes->rounding) >> f->fraction_bits < 2)
        magnitude = 0;
    return negative ? UINT64_C(1) << (f->width - 1) | magnitude : magnitude;
}

double sticky_sum(double a, double b) {
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    if (!isfinite(sum) || error == 0 || f64_bits(sum) & 1)
        return sum;
    return nextafter(sum, copysign(INFINITY, error));
}

uint64_t small_sum(uint64_t x, uint64_t y, ptx_type type) {
    static const ptx_instruction plain;
    uint64_t result = 0;
    for (unsigned part = 0; part < small_parts(type); part++) {
        double sum = sticky_sum(small_value(x, part, type, false), small_value(y, part, type, false));
        result |= small_bits(sum, type, &plain) << 16 * part;
    }
    return result;
}

ptx_step small_arithmetic(ptx_warp *warp, const ptx_instruction *in, uint32_t active,
                          small_meaning *meaning) {
    FOR_EACH_LANE (lane, active) {
        uint64_t result = 0;
        for (unsigned part = 0; part < small_parts(in->type); part++) {
            double a = small_value(warp->rows[in->a][lane], part, in->type, in->ftz);
            double b = small_value(warp->rows[in->b][lane], part, in->type, in->ftz);
            double c = small_value(warp->rows[in->c][lane], part, in->type, in->ftz);
            result |= small_bits(meaning(a, b, c), in->type, in) << 16 * part;
        }
        warp->rows[in->result][lane] = result;
    }
    return STEP_NEXT;
}

static double integer_value(uint64_t bits, ptx_type type) {
    bits = extend_bits(bits, extension_of(type));
    double high = is_negative(bits, type) ? (double)(int32_t)(bits >> 32) : (double)(bits >> 32);
    return sticky_sum(high * 0x1p32, (uint32_t)bits);
}

/* In a conversion, .ftz concerns only a result of f32. */
static double source_value(uint64_t bits, unsigned part, const ptx_instruction *in) {
    if (type_kind(in->type) == KIND_SMALL)
        return small_value(bits, part, in->type, false);
    if (in->type == TYPE_f32)
        return f32_from_bits(bits);
    return in->type == TYPE_f64 ? f64_from_bits(bits) : integer_value(bits, in->type);
}

static uint64_t widened(uint64_t bits, const ptx_instruction *in) {
    double value = source_value(bits, 0, in);
    if (type_kind(in->result_type) != KIND_FLOAT)
        return to_integer(value, in);
    value = !in->saturate ? value : saturated((float)value);
    if (in->result_type == TYPE_f64)
        return f64_bits(value);
    if (in->type == TYPE_bf16 && !in->ftz && !in->saturate)
        return (bits & UINT16_MAX) << 16;
    return f32_bits(in->ftz ? flushed((float)value) : (float)value);
}

/* Only a double's NaN keeps its sign and the top of its payload. */
static uint64_t narrowed_nan(uint64_t bits, const format *f) {
    uint64_t fraction = ((bits | F64_QUIET) & low_bits(52)) >> (52 - f->fraction_bits);
    return (bits >> 63 ? UINT64_C(1) << (f->width - 1) : 0) | (f->largest + 1) | fraction;
}

/* Of two sources, the first becomes the upper part. */
static uint64_t narrowed(uint64_t x, uint64_t y, const ptx_instruction *in) {
    if (in->type == TYPE_f64 && isnan(f64_from_bits(x)) && !in->saturate)
        return narrowed_nan(x, format_of(in->result_type));
    ptx_instruction modes = *in;
    modes.ftz = false;
    unsigned parts = small_parts(in->result_type);
    uint64_t result = 0;
    for (unsigned part = 0; part < parts; part++) {
        double value = source_value(parts > small_parts(in->type) && part == 0 ? y : x, part, in);
        value = in->rounds_to_integer ? round_to_integer(value, in->rounding) : value;
        result |= small_bits(value, in->result_type, &modes) << part * format_of(in->result_type)->width;
    }
    return result;
}

ptx_step small_convert(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t x = warp->rows[in->a][lane], y = warp->rows[in->b][lane];
        warp->rows[in->result][lane] =
            type_kind(in->result_type) == KIND_SMALL ? narrowed(x, y, in) : widened(x, in);
    }
    return STEP_NEXT;
}
