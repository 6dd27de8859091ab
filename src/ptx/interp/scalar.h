/* What instructions do to one lane, where C has no operator for it. Each function is defined for all inputs,
 * because inactive lanes are computed too. Integers arrive extended to 64 bits as their type says. */
#ifndef CUPRIC_PTX_INTERP_SCALAR_H
#define CUPRIC_PTX_INTERP_SCALAR_H

#include "ptx/bits.h"

#include <float.h>
#include <math.h>

#define F64_QUIET (UINT64_C(1) << 51)

/* The bits of `result`. If that is a NaN, a GPU gives the first of these inputs that is one, made quiet. */
static inline uint64_t or_nan(double result, uint64_t first, uint64_t second, uint64_t third) {
    uint64_t nan = isnan(f64_from_bits(third)) ? third : UINT64_C(0xfff) << 52;
    nan = isnan(f64_from_bits(second)) ? second : nan;
    nan = isnan(f64_from_bits(first)) ? first : nan;
    return isnan(result) ? nan | F64_QUIET : f64_bits(result);
}

static inline bool is_negative(uint64_t value, ptx_type type) {
    return type_kind(type) == KIND_SIGNED && (int64_t)value < 0;
}

static inline uint64_t join(uint64_t low, uint64_t high, unsigned half_width) {
    return (low & low_bits(half_width)) | high << half_width;
}

/* Vector units multiply only 32 bits by 32. */
static inline uint64_t low_product(uint64_t x, uint64_t y, unsigned width) {
    return width == 64 ? x * y : (x & UINT32_MAX) * (y & UINT32_MAX);
}

static inline uint64_t wide_product(uint64_t a, uint64_t b, ptx_type type) {
    if (type == TYPE_s32)
        return low_product(a, b, 32) - (((a >> 32 & b) + (b >> 32 & a)) << 32);
    return type == TYPE_u32 ? low_product(a, b, 32) : a * b;
}

static inline uint64_t high_product(uint64_t a, uint64_t b, ptx_type type) {
    if (type_bytes(type) < 8)
        return a * b >> 8 * type_bytes(type);
    uint64_t high = (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
    return high - (is_negative(a, type) ? b : 0) - (is_negative(b, type) ? a : 0);
}

/* PTX leaves division by zero to the machine. */
static inline uint64_t quotient(uint64_t a, uint64_t b, ptx_type type) {
    if (b == 0)
        return UINT64_MAX;
    if (type_kind(type) != KIND_SIGNED)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static inline uint64_t shift_right(uint64_t value, uint32_t count, ptx_type type) {
    if (type_kind(type) == KIND_SIGNED)
        return (uint64_t)((int64_t)value >> (count < 63 ? count : 63));
    return count < 64 ? value >> count : 0;
}

/* The highest bit that is not a sign bit, or -1. */
static inline int top_bit(uint64_t value, ptx_type type) {
    return (int)bit_length(is_negative(value, type) ? ~value : value) - 1;
}

static inline int shift_to_top(uint64_t value, ptx_type type) {
    int top = top_bit(value, type);
    return top < 0 ? top : 8 * (int)type_bytes(type) - 1 - top;
}

static inline uint64_t reverse_bits(uint64_t value) {
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(value);
}

/* A field's start or length. PTX says that only the low byte counts, but for 64 bits a GPU looks at all. */
static inline uint8_t field_bits(uint32_t count, unsigned width) {
    return width == 64 ? min_size(count, UINT8_MAX) : count;
}

static inline uint64_t extract_field(uint64_t value, uint8_t start, uint8_t length, ptx_type type) {
    uint64_t mask = low_bits(length);
    uint64_t sign = type_kind(type) == KIND_SIGNED && length ? mask / 2 + 1 : 0;
    return extend_bits(shift_right(value, start, type), (extension){mask, sign});
}

static inline uint64_t insert_field(uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
    if (start >= 64)
        return into;
    uint64_t mask = low_bits(length) << start;
    return (into & ~mask) | (field << start & mask);
}

/* Each nibble of `selector` picks a byte, or with its top bit that byte's sign. */
static inline uint64_t permute_bytes(uint64_t bytes, uint32_t selector) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static inline uint64_t pack(uint64_t x, uint64_t y, uint64_t z, uint64_t w, unsigned width, unsigned parts) {
    return parts == 2 ? join(x, y, width / 2) : join(join(x, y, width / 4), join(z, w, width / 4), width / 2);
}

static inline uint64_t clamp_integer(uint64_t value, ptx_type from, ptx_type to) {
    extension range = extension_of(to);
    if (is_negative(value, from))
        return (int64_t)value < (int64_t)-range.sign ? -range.sign : value;
    return min_size(value, range.mask - range.sign);
}

static inline uint64_t product_24(uint64_t x, uint64_t y, ptx_type type) {
    return low_field(x, 24, type) * low_field(y, 24, type);
}

/* The dot product of the fields of `x`, each `width` bits wide, with the low bytes of `y`. */
static inline uint64_t dot_product(uint64_t x, uint64_t y, unsigned width, const ptx_instruction *in) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < 32 / width; i++)
        sum += low_field(x >> i * width, width, in->result_type) * low_field(y >> i * 8, 8, in->type);
    return sum;
}

/* The absolute differences between the unsigned fields of `x` and `y`: packed in the same way, or summed. */
static inline uint64_t differences(uint64_t x, uint64_t y, unsigned width, bool summed) {
    uint64_t result = 0;
    for (unsigned at = 0; at < 32; at += width) {
        uint64_t a = x >> at & low_bits(width), b = y >> at & low_bits(width);
        result += (a < b ? b - a : a - b) << (summed ? 0 : at);
    }
    return result;
}

static inline uint64_t pack_clamped(int64_t high, int64_t low, uint64_t above, ptx_type type) {
    unsigned width = min_size(8 * type_bytes(type), 16);
    return join(clamp_integer(low, TYPE_s64, type), join(clamp_integer(high, TYPE_s64, type), above, width),
                width);
}

static inline uint64_t extreme_halves(uint64_t x, uint64_t y, bool greater, ptx_type type) {
    uint16_t bias = type == TYPE_s16x2 ? 0x8000 : 0;
    bool low = (uint16_t)(x ^ bias) > (uint16_t)(y ^ bias),
         high = (uint16_t)(x >> 16 ^ bias) > (uint16_t)(y >> 16 ^ bias);
    return join(low == greater ? x : y, (high == greater ? x : y) >> 16, 16);
}

/* A GPU subtracts by adding the complement, so after a subtraction the flag means that nothing was borrowed.
 */
typedef struct {
    uint64_t value;
    bool carry;
} carry_sum;

static inline carry_sum sum_of(uint64_t x, uint64_t y, bool carry, unsigned width) {
    uint64_t mask = low_bits(width), value = (x + y + carry) & mask;
    return (carry_sum){value, carry ? value <= (x & mask) : value < (x & mask)};
}

static inline uint64_t by_truth_table(uint64_t x, uint64_t y, uint64_t z, uint8_t table) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? x : ~x) & (row & 2 ? y : ~y) & (row & 1 ? z : ~z);
    return result;
}

/* Counts from bit `base`, downwards if `n` is negative. */
static inline uint32_t nth_set_bit(uint32_t mask, uint32_t base, int32_t n) {
    if (!n)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    for (int step = n < 0 ? -1 : 1; base < 32; base += step)
        if (mask >> base & 1 && !(n -= step))
            return base;
    return UINT32_MAX;
}

/* As `<`, with negative zero below positive zero. */
static inline bool below(double a, double b) {
    return a < b || (a == b && signbit(a));
}

enum { GREATER = 1, KEEP_NAN = 2, BY_MAGNITUDE = 4 };

/* The minimum, or with GREATER the maximum. BY_MAGNITUDE compares magnitudes, and gives the sign of a * b. */
static inline double extreme(double a, double b, unsigned rules) {
    if (rules & KEEP_NAN && isunordered(a, b))
        return NAN;
    double sign = rules & BY_MAGNITUDE ? copysign(1, a) * copysign(1, b) : 1;
    if (rules & BY_MAGNITUDE) {
        a = fabs(a);
        b = fabs(b);
    }
    return sign * (isnan(b) || (rules & GREATER ? below(b, a) : below(a, b)) ? a : b);
}

/* Two approximate instructions see and give only the upper half of a double, with no subnormals. */
static inline double coarse_value(uint64_t bits) {
    double value = f64_from_bits(bits >> 32 << 32);
    return fabs(value) < DBL_MIN ? copysign(0, value) : value;
}

static inline uint64_t coarse(double value) {
    return isnan(value) ? (uint64_t)INT32_MAX << 32
                        : f64_bits(coarse_value(f64_bits(value) + (UINT64_C(1) << 31)));
}

static inline float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

/* With .ftz, a GPU rounds to 24 significant bits and then flushes what is below the least normal number. The
 * host rounds a subnormal to fewer bits, and may so reach FLT_MIN where a GPU gives zero. `doubled`, which is
 * twice the exact result, rounded, tells those cases apart. */
static inline float unless_tiny(float result, float doubled) {
    bool tiny = (fabsf(result) <= FLT_MIN) & (fabsf(doubled) < 2 * FLT_MIN);
    return tiny ? copysignf(0, result) : result;
}

static inline float flushed_product(float a, float b) {
    return unless_tiny(flushed(a) * flushed(b), 2 * flushed(a) * flushed(b));
}

static inline float flushed_quotient(float a, float b) {
    return unless_tiny(flushed(a) / flushed(b), 2 * flushed(a) / flushed(b));
}

static inline float flushed_fma(float a, float b, float c) {
    return unless_tiny(fmaf(flushed(a), flushed(b), flushed(c)),
                       fmaf(2 * flushed(a), flushed(b), 2 * flushed(c)));
}

static inline double saturated(double value) {
    return value > 1 ? 1 : value > 0 ? value : 0;
}

static inline double round_to_integer(double value, ptx_rounding rounding) {
    if (isnan(value))
        return f64_from_bits(f64_bits(value) | F64_QUIET);
    switch (rounding) {
    case ROUND_ZERO:
        return trunc(value);
    case ROUND_DOWN:
        return floor(value);
    case ROUND_UP:
        return ceil(value);
    default:
        return nearbyint(value);
    }
}

/* Clamps to the result's range. NaN gives zero, or the top bit alone when either type has 64 bits. */
static inline uint64_t to_integer(double value, const ptx_instruction *in) {
    extension result = extension_of(in->result_type);
    if (isnan(value))
        return in->type == TYPE_f64 || result.mask == UINT64_MAX ? extend_bits(result.mask / 2 + 1, result)
                                                                 : 0;
    uint64_t largest = result.mask - result.sign;
    value = round_to_integer(value, in->rounding);
    if (value >= (double)largest)
        return largest;
    if (value <= -(double)result.sign)
        return -result.sign;
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

#endif
