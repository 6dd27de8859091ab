/* What instructions do to one lane, where C has no operator for it. Each function is defined for all inputs,
 * because idle lanes are computed too. Integers arrive extended to 64 bits as their type says. */
#ifndef CUPRIC_CPU_PTX_SCALAR_H
#define CUPRIC_CPU_PTX_SCALAR_H

#include "cpu/ptx/instruction.h"

#include <float.h>
#include <math.h>
#include <string.h>

static inline float f32_from_bits(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline double f64_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Single-precision arithmetic on a GPU yields only one NaN. */
static inline uint64_t f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & INT32_MAX) > 0x7f800000 ? INT32_MAX : bits;
}

static inline uint64_t f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t low_bits(unsigned count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline bool is_negative(uint64_t value, ptx_type type) {
    return type_kind(type) == KIND_SIGNED && (int64_t)value < 0;
}

/* Worked out ahead of a loop, so that extending by a type known only at run time has no branch. */
typedef struct {
    uint64_t mask, sign;
} extension;

static inline extension extension_of(ptx_type type) {
    uint64_t mask = low_bits(8 * type_bytes(type));
    return (extension){mask, type_kind(type) == KIND_SIGNED ? mask / 2 + 1 : 0};
}

static inline uint64_t extend_bits(uint64_t value, extension by) {
    return ((value & by.mask) ^ by.sign) - by.sign;
}

static inline uint64_t join(uint64_t low, uint64_t high, unsigned half_width) {
    return (low & low_bits(half_width)) | high << half_width;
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

static inline unsigned bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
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

/* As `<`, with negative zero below positive zero. */
static inline bool below(double a, double b) {
    return a < b || (a == b && signbit(a));
}

static inline float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static inline float saturated(float value) {
    return value > 1 ? 1 : value > 0 ? value : 0;
}

static inline double to_whole(double value, ptx_rounding rounding) {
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
    value = to_whole(value, in->rounding);
    if (value >= (double)largest)
        return largest;
    if (value <= -(double)result.sign)
        return -result.sign;
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

#endif
