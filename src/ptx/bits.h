/* The bits of PTX's numbers, each held in 64. */
#ifndef CUPRIC_PTX_BITS_H
#define CUPRIC_PTX_BITS_H

#include "ptx/ir.h"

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

static inline uint64_t f32_exact_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Single-precision arithmetic on a GPU yields only one NaN. */
static inline uint64_t f32_bits(float value) {
    uint32_t bits = f32_exact_bits(value);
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

static inline unsigned bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* How to extend a type to 64 bits. It is worked out before a loop, so that the loop has no branch. */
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

/* The low `width` bits of `value`, extended as `type` says. */
static inline uint64_t low_field(uint64_t value, unsigned width, ptx_type type) {
    uint64_t mask = low_bits(width);
    return extend_bits(value, (extension){mask, type_kind(type) == KIND_SIGNED ? mask / 2 + 1 : 0});
}

#endif
