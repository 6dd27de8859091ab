/* Floats of 16 and 8 bits. Arithmetic on them is done in doubles, and rounded once. */
#ifndef CUPRIC_PTX_INTERP_SMALL_FLOAT_H
#define CUPRIC_PTX_INTERP_SMALL_FLOAT_H

#include "ptx/interp/scalar.h"
#include "ptx/machine/machine.h"

/* 2 for a pair, and 1 for any other type. */
unsigned small_parts(ptx_type type);

/* The value of one half of a pair, or with `part` 0 of a single number. */
double small_value(uint64_t bits, unsigned part, ptx_type type, bool flush);

/* The bits of 1.0, in the place of that part. */
uint64_t small_one(unsigned part, ptx_type type);

/* `a + b`, made odd if it is inexact, so that rounding it again to fewer bits comes out right. */
double sticky_sum(double a, double b);

/* For atomics, which neither flush nor saturate. */
uint64_t small_sum(uint64_t x, uint64_t y, ptx_type type);

typedef double small_meaning(double a, double b, double c);
ptx_step small_arithmetic(ptx_warp *warp, const ptx_instruction *in, uint32_t active, small_meaning *meaning);

/* `cvt`, when either type is small. */
ptx_operation small_convert;

#endif
