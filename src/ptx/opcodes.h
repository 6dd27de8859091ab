/* clang-format off */
/* Every instruction that the engine runs: X(name, spelling, types, modifiers, operands, shape, meaning).
 * Anything that matches no row is refused.
 *
 * spelling   the root, then the modifiers that must be present
 * types      the family of types that may come last in the mnemonic
 * modifiers  the classes of modifier that may be present
 * operands   one letter each
 *              results  d of the type    w twice as wide    u 32 bits    p predicate
 *                       T of the mnemonic's first type; I, F, D, S if that is an integer, f32, f64, a small float
 *                       R as many as the vector modifier says    H two or four parts
 *                       U, P as u, p, and then perhaps `|` and a predicate
 *              sources  v of the type    x twice as wide    n 32 bits    a 64 bits    t of the first type
 *                       q predicate    N predicate, perhaps after `!`    b barrier number
 *                       V as many as the vector modifier says    h two or four parts
 *              others   r address to read    m address to modify    s shared address    l label
 *                       j jump table    k mask of lanes    ( what `call` takes
 *              fillers  _ no result    0, 1 a source with that value; none is written
 * shape      how the meaning is applied, and what it may name
 *              LANES    each lane's result, from sources a, b, c of the type, or their raw bits x, y, z, w
 *              SLOWLY   the same, for the active lanes only, and with less code
 *              TEST     each lane's predicate, from the same
 *              MASKS    a whole predicate, from predicates x, y
 *              CARRY    a ptx_sum, from the same as LANES and the flag `carry`
 *              SMALL    each half's result as a double, from doubles a, b, c
 *              ATOMIC   what to store, from a (or x) in memory and sources b, c (or y, z)
 *              EACH     each lane's result, from the lanes that have `met`, its `lane` and its sources y, z
 *              JOINT    one result for all the lanes that have `met`
 *              CALL     the next step, from warp, in and active
 *
 * Integer arithmetic that may overflow uses the raw bits, which are unsigned. */
#ifndef CUPRIC_PTX_OPCODES_H
#define CUPRIC_PTX_OPCODES_H

#define UNTYPED(Y, ...)      Y(none, __VA_ARGS__)
#define PRED(Y, ...)         Y(pred, __VA_ARGS__)
#define B32(Y, ...)          Y(b32, __VA_ARGS__)
#define B64(Y, ...)          Y(b64, __VA_ARGS__)
#define U32(Y, ...)          Y(u32, __VA_ARGS__)
#define U64(Y, ...)          Y(u64, __VA_ARGS__)
#define F32(Y, ...)          Y(f32, __VA_ARGS__)
#define F64(Y, ...)          Y(f64, __VA_ARGS__)
#define S32(Y, ...)          Y(s32, __VA_ARGS__)
#define INTS_32(Y, ...)      Y(s32, __VA_ARGS__) Y(u32, __VA_ARGS__)
#define INT_PAIRS(Y, ...)    Y(s16x2, __VA_ARGS__) Y(u16x2, __VA_ARGS__)
#define S16X2(Y, ...)        Y(s16x2, __VA_ARGS__)
#define SELECTORS(Y, ...)    Y(s32, __VA_ARGS__) Y(f32, __VA_ARGS__)
#define HALF_ONES(Y, ...)    Y(f16, __VA_ARGS__) Y(bf16, __VA_ARGS__)
#define HALF_PAIRS(Y, ...)   Y(f16x2, __VA_ARGS__) Y(bf16x2, __VA_ARGS__)
#define HALVES(...)          HALF_ONES(__VA_ARGS__) HALF_PAIRS(__VA_ARGS__)
#define SMALL_FLOATS(Y, ...) Y(e4m3x2, __VA_ARGS__) Y(e5m2x2, __VA_ARGS__) HALVES(Y, __VA_ARGS__)
#define FLOATS(...)          F32(__VA_ARGS__) F64(__VA_ARGS__)
#define WIDE_BITS(Y, ...)    Y(b32, __VA_ARGS__) Y(b64, __VA_ARGS__)
#define BITS(Y, ...)         Y(b16, __VA_ARGS__) WIDE_BITS(Y, __VA_ARGS__)
#define SIGNED(Y, ...)       Y(s16, __VA_ARGS__) Y(s32, __VA_ARGS__) Y(s64, __VA_ARGS__)
#define UNSIGNED(Y, ...)     Y(u16, __VA_ARGS__) Y(u32, __VA_ARGS__) Y(u64, __VA_ARGS__)
#define NARROW_INTS(Y, ...)  Y(s16, __VA_ARGS__) Y(u16, __VA_ARGS__) Y(s32, __VA_ARGS__) Y(u32, __VA_ARGS__)
#define SUMMABLE(Y, ...)     Y(s32, __VA_ARGS__) Y(u32, __VA_ARGS__) Y(u64, __VA_ARGS__)
#define WIDE_INTS(Y, ...)    Y(s64, __VA_ARGS__) SUMMABLE(Y, __VA_ARGS__)
#define INTS(...)            SIGNED(__VA_ARGS__) UNSIGNED(__VA_ARGS__)
#define ALL_INTS(Y, ...)     Y(s8, __VA_ARGS__) Y(u8, __VA_ARGS__) INTS(Y, __VA_ARGS__)
#define INTS_OR_BITS(...)    INTS(__VA_ARGS__) BITS(__VA_ARGS__)
#define NUMBERS(...)         INTS(__VA_ARGS__) FLOATS(__VA_ARGS__)
#define VALUES(...)          NUMBERS(__VA_ARGS__) BITS(__VA_ARGS__)
#define COMPARABLE(...)      VALUES(__VA_ARGS__) HALVES(__VA_ARGS__)
#define CONVERTIBLE(...)     ALL_INTS(__VA_ARGS__) FLOATS(__VA_ARGS__) SMALL_FLOATS(__VA_ARGS__)
#define STORABLE(Y, ...)     Y(b8, __VA_ARGS__) Y(s8, __VA_ARGS__) Y(u8, __VA_ARGS__) VALUES(Y, __VA_ARGS__)

#define ROUNDED       (MOD_ROUND | MOD_MUST_ROUND)
#define TO_INTEGER    (MOD_ROUND_INTEGER | MOD_MUST_ROUND)
#define CLAMPS        (MOD_FTZ | MOD_SAT)
#define SMALL_MODES   (MOD_OWN_MODES | MOD_FTZ)
#define SMALL_SUM     (SMALL_MODES | MOD_ROUND | MOD_SAT)
#define CONVERSION    (SMALL_SUM | MOD_ROUND_INTEGER | MOD_RELU | MOD_FINITE)
#define COMPARISON    (SMALL_MODES | MOD_RELATION)
#define BARRIER       (MOD_UNIFORM | MOD_BLOCK)
#define ATOMIC_ACCESS (MOD_SPACE | MOD_ORDER | MOD_SCOPE)
#define PLAIN_ACCESS  (ATOMIC_ACCESS | MOD_VECTOR | MOD_CACHE)

/* `red` is `atom` without the result. */
#define ATOM_AND_RED(X, name, operation, types, meaning) \
    X(atom_##name, "atom." operation, types, ATOMIC_ACCESS | MOD_VECTOR, "RmV", ATOMIC, meaning) \
    X(red_##name,  "red." operation,  types, ATOMIC_ACCESS | MOD_VECTOR, "_mV", ATOMIC, meaning)

/* `bar` is `barrier` with a promise that whole warps come together, which is never relied on. */
#define BAR_AND_BARRIER(X, name, operation, types, operands, use) \
    X(bar_##name,     "bar." operation,     types, BARRIER, operands, CALL, barrier_wait(warp, in, active, use)) \
    X(barrier_##name, "barrier." operation, types, BARRIER, operands, CALL, barrier_wait(warp, in, active, use))

/* The forms that write the carry, read it, or do both. */
#define WITH_CARRY(X, name, root, suffix, operands, first, second, no_carry) \
    X(name##_cc,   root suffix ".cc",     WIDE_INTS, 0,               operands, CARRY,  sum_of(first, second, no_carry, width)) \
    X(name##_c,    root "c" suffix,       WIDE_INTS, MOD_READS_CARRY, operands, SLOWLY, sum_of(first, second, carry, width).value) \
    X(name##_c_cc, root "c" suffix ".cc", WIDE_INTS, MOD_READS_CARRY, operands, CARRY,  sum_of(first, second, carry, width))

#define MIN_AND_MAX(X, name, suffix, types, modifiers, shape, rules) \
    X(min_##name, "min" suffix, types, modifiers, "dvv", shape, (__typeof__(a))extreme(a, b, (rules))) \
    X(max_##name, "max" suffix, types, modifiers, "dvv", shape, (__typeof__(a))extreme(a, b, (rules) | GREATER))

#define FUSED(X, root, shape) \
    X(f##root,       #root,        F32, ROUNDED | MOD_SAT, "dvvv", shape, fma(a, b, c)) \
    X(f##root##_ftz, #root ".ftz", F32, ROUNDED | MOD_SAT, "dvvv", shape, flushed_fma(a, b, c)) \
    X(d##root,       #root,        F64, ROUNDED,           "dvvv", shape, or_nan(fma(a, b, c), y, z, x))

/* `selectors` has what plain `prmt` would take, for each value of the last source's low two bits. */
#define PERMUTE(X, mode, selectors) \
    X(prmt_##mode, "prmt." #mode, B32, 0, "dvvv", SLOWLY, permute_bytes(join(a, b, 32), UINT64_C(selectors) >> 16 * (c & 3)))

#define DIFFERENCES(X, parts) \
    X(differences##parts, "vabsdiff" #parts ".u32.u32.u32",     UNTYPED, 0, "unnn", SLOWLY, differences(x, y, 32 / (parts), false)) \
    X(distance##parts,    "vabsdiff" #parts ".u32.u32.u32.add", UNTYPED, 0, "unnn", SLOWLY, z + differences(x, y, 32 / (parts), true))

#define MBARRIER(X, name, spelling, operands, use) \
    X(mbarrier_##name, spelling, B64, ATOMIC_ACCESS, operands, CALL, mbarrier_run(warp, in, active, MBARRIER_##use))

#define COPY_ASYNC(X, name, spelling) \
    X(name,        spelling, UNTYPED, MOD_CACHE, "srn",  CALL, access_copy(warp, in, active, 2)) \
    X(name##_part, spelling, UNTYPED, MOD_CACHE, "srnn", CALL, access_copy(warp, in, active, 3))

#define PTX_OPCODES(X) \
    X(add,         "add",         INTS,         0, "dvv",   LANES, x + y) \
    X(sub,         "sub",         INTS,         0, "dvv",   LANES, x - y) \
    X(mul_lo,      "mul.lo",      INTS,         0, "dvv",   LANES, low_product(x, y, width)) \
    X(mul_hi,      "mul.hi",      INTS,         0, "dvv",   SLOWLY, high_product(EXTEND(a), EXTEND(b), type)) \
    X(mul_wide,    "mul.wide",    NARROW_INTS,  0, "wvv",   LANES, wide_product(EXTEND(a), EXTEND(b), type)) \
    X(mad_lo,      "mad.lo",      INTS,         0, "dvvv",  LANES, low_product(x, y, width) + z) \
    X(mad_hi,      "mad.hi",      INTS,         0, "dvvv",  SLOWLY, high_product(EXTEND(a), EXTEND(b), type) + z) \
    X(mad_wide,    "mad.wide",    NARROW_INTS,  0, "wvvx",  LANES, wide_product(EXTEND(a), EXTEND(b), type) + z) \
    X(div,         "div",         INTS,         0, "dvv",   SLOWLY, quotient(EXTEND(a), EXTEND(b), type)) \
    X(rem,         "rem",         INTS,         0, "dvv",   SLOWLY, b ? x - y * quotient(EXTEND(a), EXTEND(b), type) : UINT64_MAX) \
    X(abs,         "abs",         SIGNED,       0, "dv",    LANES, a < 0 ? -x : x) \
    X(neg,         "neg",         SIGNED,       0, "dv",    LANES, -x) \
    X(min,         "min",         INTS,         0, "dvv",   LANES, a < b ? x : y) \
    X(max,         "max",         INTS,         0, "dvv",   LANES, a > b ? x : y) \
    X(add_sat,     "add.sat",     S32,          0, "dvv",   SLOWLY, clamp_integer(EXTEND(a) + EXTEND(b), TYPE_s64, type)) \
    X(sub_sat,     "sub.sat",     S32,          0, "dvv",   SLOWLY, clamp_integer(EXTEND(a) - EXTEND(b), TYPE_s64, type)) \
    X(mad_hi_sat,  "mad.hi.sat",  S32,          0, "dvvv",  SLOWLY, clamp_integer(((int64_t)a * b >> 32) + c, TYPE_s64, type)) \
    X(mul24_lo,    "mul24.lo",    INTS_32,      0, "dvv",   SLOWLY, product_24(x, y, type)) \
    X(mul24_hi,    "mul24.hi",    INTS_32,      0, "dvv",   SLOWLY, product_24(x, y, type) >> 16) \
    X(mad24_lo,    "mad24.lo",    INTS_32,      0, "dvvv",  SLOWLY, product_24(x, y, type) + z) \
    X(mad24_hi,    "mad24.hi",    INTS_32,      0, "dvvv",  SLOWLY, (product_24(x, y, type) >> 16) + z) \
    X(mad24_sat,   "mad24.hi.sat", S32,         0, "dvvv",  SLOWLY, clamp_integer((int64_t)(int32_t)(product_24(x, y, type) >> 16) + c, TYPE_s64, type)) \
    X(sad,         "sad",         INTS,         0, "dvvv",  SLOWLY, z + (a < b ? y - x : x - y)) \
    X(dp4a,        "dp4a",        INTS_32,      0, "Ivvv",  SLOWLY, z + dot_product(x, y, 8, in)) \
    X(dp2a_lo,     "dp2a.lo",     INTS_32,      0, "Ivvv",  SLOWLY, z + dot_product(x, y, 16, in)) \
    X(dp2a_hi,     "dp2a.hi",     INTS_32,      0, "Ivvv",  SLOWLY, z + dot_product(x, y >> 16, 16, in)) \
    X(min_relu,    "min.relu",    S32,          0, "dvv",   SLOWLY, a < 0 || b < 0 ? 0 : a < b ? x : y) \
    X(max_relu,    "max.relu",    S32,          0, "dvv",   SLOWLY, a < 0 && b < 0 ? 0 : a > b ? x : y) \
    X(add_pair,    "add",         INT_PAIRS,    0, "dvv",   SLOWLY, join(x + y, (x >> 16) + (y >> 16), 16)) \
    X(min_pair,    "min",         INT_PAIRS,    0, "dvv",   SLOWLY, extreme_halves(x, y, false, type)) \
    X(max_pair,    "max",         INT_PAIRS,    0, "dvv",   SLOWLY, extreme_halves(x, y, true, type)) \
    X(min_relu_2,  "min.relu",    S16X2,        0, "dvv",   SLOWLY, extreme_halves(extreme_halves(x, y, false, type), 0, true, type)) \
    X(max_relu_2,  "max.relu",    S16X2,        0, "dvv",   SLOWLY, extreme_halves(extreme_halves(x, y, true, type), 0, true, type)) \
    DIFFERENCES(X, 2) \
    DIFFERENCES(X, 4) \
    WITH_CARRY(X, add,    "add", "",    "dvv",  x, y, false) \
    WITH_CARRY(X, sub,    "sub", "",    "dvv",  x, ~y, true) \
    WITH_CARRY(X, mad_lo, "mad", ".lo", "dvvv", x * y, z, false) \
    WITH_CARRY(X, mad_hi, "mad", ".hi", "dvvv", high_product(EXTEND(a), EXTEND(b), type), z, false) \
    \
    X(and,         "and",         BITS,         0, "dvv",   LANES, (x & y)) \
    X(or,          "or",          BITS,         0, "dvv",   LANES, x | y) \
    X(xor,         "xor",         BITS,         0, "dvv",   LANES, x ^ y) \
    X(not,         "not",         BITS,         0, "dv",    LANES, ~x) \
    X(shl,         "shl",         BITS,         0, "dvn",   LANES, (uint32_t)y < 64 ? x << (y & 63) : 0) \
    X(shr,         "shr",         INTS_OR_BITS, 0, "dvn",   LANES, shift_right(EXTEND(a), y, type)) \
    X(shf_l_wrap,  "shf.l.wrap",  B32,          0, "dvvn",  LANES, join(a, b, 32) << (c & 31) >> 32) \
    X(shf_l_clamp, "shf.l.clamp", B32,          0, "dvvn",  LANES, join(a, b, 32) << min_size(c, 32) >> 32) \
    X(shf_r_wrap,  "shf.r.wrap",  B32,          0, "dvvn",  LANES, join(a, b, 32) >> (c & 31)) \
    X(shf_r_clamp, "shf.r.clamp", B32,          0, "dvvn",  LANES, join(a, b, 32) >> min_size(c, 32)) \
    X(popc,        "popc",        WIDE_BITS,    0, "uv",    LANES, __builtin_popcountll(a)) \
    X(clz,         "clz",         WIDE_BITS,    0, "uv",    SLOWLY, width - bit_length(a)) \
    X(bfind,       "bfind",       WIDE_INTS,    0, "uv",    SLOWLY, top_bit(EXTEND(a), type)) \
    X(bfind_shift, "bfind.shiftamt", WIDE_INTS, 0, "uv",    SLOWLY, shift_to_top(EXTEND(a), type)) \
    X(brev,        "brev",        WIDE_BITS,    0, "dv",    SLOWLY, reverse_bits(x) >> (64 - width)) \
    X(bfe,         "bfe",         WIDE_INTS,    0, "dvnn",  SLOWLY, extract_field(EXTEND(a), field_bits(y, width), field_bits(z, width), type)) \
    X(bfi,         "bfi",         WIDE_BITS,    0, "dvvnn", SLOWLY, insert_field(x, y, field_bits(z, width), field_bits(w, width))) \
    X(prmt,        "prmt",        B32,          0, "dvvv",  SLOWLY, permute_bytes(join(a, b, 32), c)) \
    PERMUTE(X, f4e,  0x6543543243213210) \
    PERMUTE(X, b4e,  0x0123701267015670) \
    PERMUTE(X, rc8,  0x3333222211110000) \
    PERMUTE(X, ecl,  0x3333322232113210) \
    PERMUTE(X, ecr,  0x3210221011100000) \
    PERMUTE(X, rc16, 0x3232101032321010) \
    X(cnot,        "cnot",        BITS,         0, "dv",    SLOWLY, a == 0) \
    X(lop3,        "lop3",        B32,          0, "dvvvn", SLOWLY, by_truth_table(x, y, z, w)) \
    X(bmsk_clamp,  "bmsk.clamp",  B32,          0, "dvv",   SLOWLY, low_bits(b) << min_size(a, 32)) \
    X(bmsk_wrap,   "bmsk.wrap",   B32,          0, "dvv",   SLOWLY, low_bits(b & 31) << (a & 31)) \
    X(szext_clamp, "szext.clamp", INTS_32,      0, "dvn",   SLOWLY, extract_field(EXTEND(a), 0, min_size((uint32_t)y, 32), type)) \
    X(szext_wrap,  "szext.wrap",  INTS_32,      0, "dvn",   SLOWLY, extract_field(EXTEND(a), 0, y & 31, type)) \
    X(fns,         "fns",         B32,          0, "dvvv",  SLOWLY, nth_set_bit(a, b, c)) \
    \
    X(fadd,        "add",         F32,    MOD_ROUND | CLAMPS,  "dvv",  LANES, a + b) \
    X(fsub,        "sub",         F32,    MOD_ROUND | CLAMPS,  "dvv",  LANES, a - b) \
    X(fmul,        "mul",         F32,    MOD_ROUND | MOD_SAT, "dvv",  LANES, (a * b)) \
    X(fmul_ftz,    "mul.ftz",     F32,    MOD_ROUND | MOD_SAT, "dvv",  LANES, flushed_product(a, b)) \
    X(fdiv,        "div",         F32,    ROUNDED,             "dvv",  LANES, a / b) \
    X(fdiv_ftz,    "div.ftz",     F32,    ROUNDED,             "dvv",  LANES, flushed_quotient(a, b)) \
    X(rcp,         "rcp",         F32,    ROUNDED,             "dv",   LANES, 1 / a) \
    X(rcp_ftz,     "rcp.ftz",     F32,    ROUNDED,             "dv",   LANES, flushed_quotient(1, a)) \
    X(sqrt,        "sqrt",        F32,    ROUNDED | MOD_FTZ,   "dv",   LANES, sqrt(a)) \
    X(fabs,        "abs",         F32,    MOD_FTZ,             "dv",   LANES, fabs(a)) \
    X(fneg,        "neg",         F32,    MOD_FTZ,             "dv",   LANES, -a) \
    X(fmin,        "min",         F32,    MOD_FTZ,             "dvv",  LANES, isnan(b) || below(a, b) ? a : b) \
    X(fmax,        "max",         F32,    MOD_FTZ,             "dvv",  LANES, isnan(b) || below(b, a) ? a : b) \
    X(dadd,        "add",         F64,    MOD_ROUND,           "dvv",  LANES, or_nan(a + b, y, x, 0)) \
    X(dsub,        "sub",         F64,    MOD_ROUND,           "dvv",  LANES, or_nan(a - b, y, x, 0)) \
    X(dmul,        "mul",         F64,    MOD_ROUND,           "dvv",  LANES, or_nan(a * b, y, x, 0)) \
    X(ddiv,        "div",         F64,    ROUNDED,             "dvv",  LANES, or_nan(a / b, x, y, 0)) \
    X(drcp,        "rcp",         F64,    ROUNDED,             "dv",   LANES, 1 / a) \
    X(dsqrt,       "sqrt",        F64,    ROUNDED,             "dv",   LANES, or_nan(sqrt(a), x, 0, 0)) \
    X(dabs,        "abs",         F64,    0,                   "dv",   LANES, or_nan(fabs(a), x, 0, 0)) \
    X(dneg,        "neg",         F64,    0,                   "dv",   LANES, or_nan(-a, x, 0, 0)) \
    X(dmin,        "min",         F64,    0,                   "dvv",  LANES, or_nan(isnan(b) || below(a, b) ? a : b, y, 0, 0)) \
    X(dmax,        "max",         F64,    0,                   "dvv",  LANES, or_nan(isnan(b) || below(b, a) ? a : b, y, 0, 0)) \
    FUSED(X, fma, LANES) \
    FUSED(X, mad, SLOWLY) \
    X(copysign,    "copysign",    FLOATS, 0,                  "dvv",  LANES, insert_field(y, x, 0, width - 1)) \
    MIN_AND_MAX(X, nan,     ".NaN",             F32, MOD_FTZ, SLOWLY, KEEP_NAN) \
    MIN_AND_MAX(X, abs,     ".xorsign.abs",     F32, MOD_FTZ, SLOWLY, BY_MAGNITUDE) \
    MIN_AND_MAX(X, nan_abs, ".NaN.xorsign.abs", F32, MOD_FTZ, SLOWLY, KEEP_NAN | BY_MAGNITUDE) \
    \
    X(div_approx,   "div.approx",       F32,    MOD_FTZ, "dvv", SLOWLY, fabs(b) > 0x1p126f ? a * copysign(0.0f, b) : a / b) \
    X(div_full,     "div.full",         F32,    MOD_FTZ, "dvv", LANES,  a / b) \
    X(rcp_approx,   "rcp.approx",       F32,    MOD_FTZ, "dv",  SLOWLY, 1 / a) \
    X(sqrt_approx,  "sqrt.approx",      F32,    MOD_FTZ, "dv",  SLOWLY, sqrt(a)) \
    X(rsqrt,        "rsqrt.approx",     F32,    MOD_FTZ, "dv",  SLOWLY, (float)(1 / sqrt((double)a))) \
    X(drsqrt,       "rsqrt.approx",     F64,    0,       "dv",  SLOWLY, (double)(1 / sqrt((long double)a))) \
    X(sin,          "sin.approx",       F32,    MOD_FTZ, "dv",  SLOWLY, (float)sin((double)flushed(a))) \
    X(cos,          "cos.approx",       F32,    MOD_FTZ, "dv",  SLOWLY, (float)cos((double)a)) \
    X(lg2,          "lg2.approx",       F32,    MOD_FTZ, "dv",  SLOWLY, (float)log2((double)a)) \
    X(ex2,          "ex2.approx",       F32,    MOD_FTZ, "dv",  SLOWLY, (float)exp2((double)a)) \
    X(tanh,         "tanh.approx",      F32,    0,       "dv",  SLOWLY, (float)tanh((double)a)) \
    X(rcp_coarse,   "rcp.approx.ftz",   F64,    0,       "dv",  SLOWLY, coarse(1 / coarse_value(x))) \
    X(rsqrt_coarse, "rsqrt.approx.ftz", F64,    0,       "dv",  SLOWLY, coarse(1 / sqrt(coarse_value(x)))) \
    \
    X(hadd,        "add",         HALVES, SMALL_SUM,   "dvv",  SMALL, sticky_sum(a, b)) \
    X(hsub,        "sub",         HALVES, SMALL_SUM,   "dvv",  SMALL, sticky_sum(a, -b)) \
    X(hmul,        "mul",         HALVES, SMALL_SUM,   "dvv",  SMALL, (a * b)) \
    X(hfma,        "fma",         HALVES, SMALL_SUM | MOD_RELU, "dvvv", SMALL, sticky_sum(a * b, c)) \
    X(hneg,        "neg",         HALVES, SMALL_MODES, "dv",   SMALL, -a) \
    X(habs,        "abs",         HALVES, SMALL_MODES, "dv",   SMALL, fabs(a)) \
    X(hex2,        "ex2.approx",  HALVES, SMALL_MODES, "dv",   SMALL, exp2(a)) \
    X(htanh,       "tanh.approx", HALVES, 0,           "dv",   SMALL, tanh(a)) \
    MIN_AND_MAX(X, h,         "",                 HALVES, SMALL_MODES, SMALL, 0) \
    MIN_AND_MAX(X, h_nan,     ".NaN",             HALVES, SMALL_MODES, SMALL, KEEP_NAN) \
    MIN_AND_MAX(X, h_abs,     ".xorsign.abs",     HALVES, SMALL_MODES, SMALL, BY_MAGNITUDE) \
    MIN_AND_MAX(X, h_nan_abs, ".NaN.xorsign.abs", HALVES, SMALL_MODES, SMALL, KEEP_NAN | BY_MAGNITUDE) \
    \
    X(eq,          "setp.eq",     VALUES,   MOD_FTZ, "pvv",  TEST,  a == b) \
    X(ne,          "setp.ne",     VALUES,   MOD_FTZ, "pvv",  TEST,  (a < b) | (a > b)) \
    X(lt,          "setp.lt",     NUMBERS,  MOD_FTZ, "pvv",  TEST,  a < b) \
    X(le,          "setp.le",     NUMBERS,  MOD_FTZ, "pvv",  TEST,  a <= b) \
    X(gt,          "setp.gt",     NUMBERS,  MOD_FTZ, "pvv",  TEST,  a > b) \
    X(ge,          "setp.ge",     NUMBERS,  MOD_FTZ, "pvv",  TEST,  a >= b) \
    X(lo,          "setp.lo",     UNSIGNED, 0,       "pvv",  TEST,  a < b) \
    X(ls,          "setp.ls",     UNSIGNED, 0,       "pvv",  TEST,  a <= b) \
    X(hi,          "setp.hi",     UNSIGNED, 0,       "pvv",  TEST,  a > b) \
    X(hs,          "setp.hs",     UNSIGNED, 0,       "pvv",  TEST,  a >= b) \
    X(equ,         "setp.equ",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !islessgreater(a, b)) \
    X(neu,         "setp.neu",    FLOATS,   MOD_FTZ, "pvv",  TEST,  a != b) \
    X(ltu,         "setp.ltu",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !(a >= b)) \
    X(leu,         "setp.leu",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !(a > b)) \
    X(gtu,         "setp.gtu",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !(a <= b)) \
    X(geu,         "setp.geu",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !(a < b)) \
    X(num,         "setp.num",    FLOATS,   MOD_FTZ, "pvv",  TEST,  !isunordered(a, b)) \
    X(nan,         "setp.nan",    FLOATS,   MOD_FTZ, "pvv",  TEST,  isunordered(a, b)) \
    X(setp,        "setp",        COMPARABLE, COMPARISON,                   "Pvv",  CALL, compare_generally(warp, in, active)) \
    X(setp_with,   "setp",        COMPARABLE, COMPARISON | MOD_COMBINATION, "PvvN", CALL, compare_generally(warp, in, active)) \
    X(set,         "set",         COMPARABLE, COMPARISON,                   "Tvv",  CALL, compare_generally(warp, in, active)) \
    X(set_with,    "set",         COMPARABLE, COMPARISON | MOD_COMBINATION, "TvvN", CALL, compare_generally(warp, in, active)) \
    X(finite,      "testp.finite",     FLOATS, 0,    "pv",   TEST,  isfinite(a) != 0) \
    X(infinite,    "testp.infinite",   FLOATS, 0,    "pv",   TEST,  isinf(a) != 0) \
    X(number,      "testp.number",     FLOATS, 0,    "pv",   TEST,  !isnan(a)) \
    X(notanumber,  "testp.notanumber", FLOATS, 0,    "pv",   TEST,  isnan(a) != 0) \
    X(normal,      "testp.normal",     FLOATS, 0,    "pv",   TEST,  isnormal(a) || a == 0) \
    X(subnormal,   "testp.subnormal",  FLOATS, 0,    "pv",   TEST,  fpclassify(a) == FP_SUBNORMAL) \
    X(slct,        "slct",        SELECTORS, SMALL_MODES, "Tttv", SLOWLY, (in->flush ? flushed(c) : c) >= 0 ? x : y) \
    X(selp,        "selp",        VALUES,   0,       "dvvq", LANES, third[0] & lane_bits[lane] ? x : y) \
    X(pand,        "and",         PRED,     0,       "pqq",  MASKS, (x & y)) \
    X(por,         "or",          PRED,     0,       "pqq",  MASKS, x | y) \
    X(pxor,        "xor",         PRED,     0,       "pqq",  MASKS, x ^ y) \
    X(pnot,        "not",         PRED,     0,       "pq",   MASKS, ~x) \
    X(pmov,        "mov",         PRED,     0,       "pq",   MASKS, x) \
    \
    X(mov,         "mov",     VALUES,    0,                    "dv", LANES, x) \
    X(pack,        "mov",     BITS,      0,                    "dh", SLOWLY, pack(x, y, z, w, width, in->elements)) \
    X(unpack,      "mov",     BITS,      0,                    "Hv", CALL,  unpack(warp, in, active)) \
    X(int_to_int,  "cvt",     ALL_INTS,  0,                    "Iv", LANES, extend_bits(EXTEND(a), result)) \
    X(int_to_f32,  "cvt",     ALL_INTS,  ROUNDED | CLAMPS,     "Fv", LANES, (float)a) \
    X(int_to_f64,  "cvt",     ALL_INTS,  ROUNDED | MOD_SAT,    "Dv", LANES, (double)a) \
    X(to_int,      "cvt",     FLOATS,    TO_INTEGER | MOD_FTZ, "Iv", SLOWLY, to_integer(a, in)) \
    X(round_f32,   "cvt",     F32,       TO_INTEGER | CLAMPS,  "Fv", LANES, (float)to_whole(a, in->rounding)) \
    X(round_f64,   "cvt",     F64,       TO_INTEGER | MOD_SAT, "Dv", LANES, to_whole(a, in->rounding)) \
    X(clamp_f32,   "cvt",     F32,       CLAMPS,               "Fv", LANES, x) \
    X(clamp_f64,   "cvt",     F64,       MOD_SAT,              "Dv", SLOWLY, a) \
    X(narrow,      "cvt",     F64,       ROUNDED | MOD_SAT,    "Fv", LANES, f32_exact_bits((float)a)) \
    X(narrow_ftz,  "cvt.ftz", F64,       ROUNDED | MOD_SAT,    "Fv", SLOWLY, f32_exact_bits(unless_tiny((float)a, (float)(2 * a)))) \
    X(widen,       "cvt",     F32,       CLAMPS,               "Dv", LANES, in->flush && isnan(a) ? (uint64_t)INT64_MAX >> 29 << 29 : f64_bits(a)) \
    X(clamp_int,   "cvt.sat", ALL_INTS,  0,                    "Iv", SLOWLY, clamp_integer(EXTEND(a), type, in->result_type)) \
    X(to_int_sat,  "cvt.sat", FLOATS,    TO_INTEGER | MOD_FTZ, "Iv", SLOWLY, to_integer(a, in)) \
    X(pack_two,    "cvt.pack.sat",     S32, 0,                 "Ivv",  SLOWLY, pack_clamped(a, b, 0, in->result_type)) \
    X(pack_more,   "cvt.pack.sat.b32", S32, 0,                 "Ivvv", SLOWLY, pack_clamped(a, b, z, in->result_type)) \
    X(to_small,    "cvt",     CONVERTIBLE,  CONVERSION,        "Sv",  CALL, small_convert(warp, in, active)) \
    X(to_pair,     "cvt",     F32,          CONVERSION,        "Svv", CALL, small_convert(warp, in, active)) \
    X(from_small,  "cvt",     HALF_ONES,    CONVERSION,        "Tv",  CALL, small_convert(warp, in, active)) \
    X(is_global,   "isspacep.global", UNTYPED, 0,              "pa", TEST,  lies_in(x, SPACE_GLOBAL) && !is_constant(warp, x)) \
    X(is_const,    "isspacep.const",  UNTYPED, 0,              "pa", TEST,  is_constant(warp, x)) \
    X(is_shared,   "isspacep.shared", UNTYPED, 0,              "pa", TEST,  lies_in(x, SPACE_SHARED)) \
    X(is_cta,      "isspacep.shared::cta",     UNTYPED, 0,     "pa", TEST,  lies_in(x, SPACE_SHARED)) \
    X(is_cluster,  "isspacep.shared::cluster", UNTYPED, 0,     "pa", TEST,  lies_in(x, SPACE_SHARED)) \
    X(is_local,    "isspacep.local",  UNTYPED, 0,              "pa", TEST,  lies_in(x, SPACE_LOCAL)) \
    X(is_param,    "isspacep.param",  UNTYPED, 0,              "pa", TEST,  lies_in(x, SPACE_PARAM)) \
    X(to_generic,  "cvta",    U64,       MOD_SPACE,            "dv", LANES, x + window) \
    X(to_space,    "cvta.to", U64,       MOD_SPACE,            "dv", LANES, x - window) \
    \
    X(ld,          "ld",        STORABLE,  PLAIN_ACCESS,  "Rr",   CALL,   access_load(warp, in, active)) \
    X(ldu,         "ldu",       STORABLE,  MOD_SPACE | MOD_VECTOR, "Rr", CALL, access_load(warp, in, active)) \
    X(st,          "st",        STORABLE,  PLAIN_ACCESS,  "mV",   CALL,   access_store(warp, in, active)) \
    X(ld_hinted,   "ld.L2::cache_hint", STORABLE, PLAIN_ACCESS, "Rra", CALL, access_load(warp, in, active)) \
    X(st_hinted,   "st.L2::cache_hint", STORABLE, PLAIN_ACCESS, "mVa", CALL, access_store(warp, in, active)) \
    X(policy,      "createpolicy.fractional", B64, MOD_CACHE,   "d",   SLOWLY, 0) \
    X(policy_part, "createpolicy.fractional", B64, MOD_CACHE,   "dv",  SLOWLY, 0) \
    X(atom_exch,   "atom.exch", WIDE_BITS, ATOMIC_ACCESS | MOD_POLLS, "dmv",  ATOMIC, y) \
    X(atom_cas,    "atom.cas",  BITS,      ATOMIC_ACCESS | MOD_POLLS, "dmvv", ATOMIC, a == b ? z : x) \
    ATOM_AND_RED(X, add,   "add", SUMMABLE,  x + y) \
    ATOM_AND_RED(X, add_f, "add", F32,       shared ? a + b : flushed(flushed(a) + flushed(b))) \
    ATOM_AND_RED(X, add_d, "add", F64,       shared ? or_nan(a + b, x, y, 0) : isnan(b) ? y : isnan(a) ? x : or_nan(a + b, 0, 0, 0)) \
    ATOM_AND_RED(X, add_h, "add.noftz", HALVES, small_sum(x, y, type)) \
    ATOM_AND_RED(X, min,   "min", WIDE_INTS, a < b ? x : y) \
    ATOM_AND_RED(X, max,   "max", WIDE_INTS, a > b ? x : y) \
    ATOM_AND_RED(X, inc,   "inc", U32,       a >= b ? 0 : x + 1) \
    ATOM_AND_RED(X, dec,   "dec", U32,       a == 0 || a > b ? y : x - 1) \
    ATOM_AND_RED(X, and,   "and", WIDE_BITS, (x & y)) \
    ATOM_AND_RED(X, or,    "or",  WIDE_BITS, x | y) \
    ATOM_AND_RED(X, xor,   "xor", WIDE_BITS, x ^ y) \
    \
    X(membar,      "membar",       UNTYPED, MOD_SCOPE,               "",  CALL, fence()) \
    X(fence,       "fence",        UNTYPED, MOD_SCOPE | MOD_ORDER,   "",  CALL, fence()) \
    X(prefetch,    "prefetch",     UNTYPED, MOD_SPACE | MOD_CACHE,   "r", CALL, STEP_NEXT) \
    X(prefetchu,   "prefetchu",    UNTYPED, MOD_CACHE,               "r", CALL, STEP_NEXT) \
    /* A copy is complete at once, and a grid starts only when the one before it has finished. */ \
    COPY_ASYNC(X, copy,     "cp.async.shared.global") \
    COPY_ASYNC(X, copy_cta, "cp.async.shared::cta.global") \
    X(copy_commit, "cp.async.commit_group",            UNTYPED, 0, "",  CALL, STEP_NEXT) \
    X(copy_wait,   "cp.async.wait_group",              UNTYPED, 0, "n", CALL, STEP_NEXT) \
    X(copies_wait, "cp.async.wait_all",                UNTYPED, 0, "",  CALL, STEP_NEXT) \
    X(grid_wait,   "griddepcontrol.wait",              UNTYPED, 0, "",  CALL, STEP_NEXT) \
    X(grid_signal, "griddepcontrol.launch_dependents", UNTYPED, 0, "",  CALL, STEP_NEXT) \
    X(copy_signal, "cp.async.mbarrier.arrive",         B64, MOD_SPACE, "m", CALL, STEP_NEXT) \
    \
    MBARRIER(X, copied,      "cp.async.mbarrier.arrive.noinc", "_m1",  ARRIVE) \
    MBARRIER(X, init,        "mbarrier.init",                  "_mn",  INIT) \
    MBARRIER(X, arrive,      "mbarrier.arrive",                "dm1",  ARRIVE) \
    MBARRIER(X, arrive_many, "mbarrier.arrive",                "dmn",  ARRIVE) \
    MBARRIER(X, arrive_some, "mbarrier.arrive.noComplete",     "dmn",  ARRIVE) \
    MBARRIER(X, drop,        "mbarrier.arrive_drop",           "dm1",  DROP) \
    MBARRIER(X, drop_many,   "mbarrier.arrive_drop",           "dmn",  DROP) \
    MBARRIER(X, test,        "mbarrier.test_wait",             "pmv",  TEST) \
    MBARRIER(X, try,         "mbarrier.try_wait",              "pmv",  TEST) \
    MBARRIER(X, try_for,     "mbarrier.try_wait",              "pmvn", TEST) \
    MBARRIER(X, test_parity, "mbarrier.test_wait.parity",      "pmn",  TEST_PARITY) \
    MBARRIER(X, try_parity,  "mbarrier.try_wait.parity",       "pmn",  TEST_PARITY) \
    MBARRIER(X, parity_for,  "mbarrier.try_wait.parity",       "pmnn", TEST_PARITY) \
    X(mbarrier_end, "mbarrier.inval", B64, MOD_SPACE, "m", CALL, STEP_NEXT) \
    \
    BAR_AND_BARRIER(X, sync,      "sync",     UNTYPED, "_b",   BARRIER_SYNC) \
    BAR_AND_BARRIER(X, sync_some, "sync",     UNTYPED, "_bn",  BARRIER_SYNC) \
    BAR_AND_BARRIER(X, arrive,    "arrive",   UNTYPED, "_bn",  BARRIER_ARRIVE) \
    BAR_AND_BARRIER(X, popc,      "red.popc", U32,     "ub0N", BARRIER_POPC) \
    BAR_AND_BARRIER(X, popc_some, "red.popc", U32,     "ubnN", BARRIER_POPC) \
    BAR_AND_BARRIER(X, and,       "red.and",  PRED,    "pb0N", BARRIER_AND) \
    BAR_AND_BARRIER(X, and_some,  "red.and",  PRED,    "pbnN", BARRIER_AND) \
    BAR_AND_BARRIER(X, or,        "red.or",   PRED,    "pb0N", BARRIER_OR) \
    BAR_AND_BARRIER(X, or_some,   "red.or",   PRED,    "pbnN", BARRIER_OR) \
    \
    X(activemask,  "activemask",       B32,       0, "d",     SLOWLY, active) \
    X(warp_sync,   "bar.warp.sync",    UNTYPED,   0, "_k",    JOINT, 0) \
    X(shfl_up,     "shfl.sync.up",     B32,       0, "Uvvvk", EACH,  shuffled(met, lane, y, z, SHUFFLE_UP)) \
    X(shfl_down,   "shfl.sync.down",   B32,       0, "Uvvvk", EACH,  shuffled(met, lane, y, z, SHUFFLE_DOWN)) \
    X(shfl_bfly,   "shfl.sync.bfly",   B32,       0, "Uvvvk", EACH,  shuffled(met, lane, y, z, SHUFFLE_BUTTERFLY)) \
    X(shfl_idx,    "shfl.sync.idx",    B32,       0, "Uvvvk", EACH,  shuffled(met, lane, y, z, SHUFFLE_INDEX)) \
    X(vote_all,    "vote.sync.all",    PRED,      0, "pNk",   JOINT, met->votes == met->members) \
    X(vote_any,    "vote.sync.any",    PRED,      0, "pNk",   JOINT, met->votes != 0) \
    X(vote_uni,    "vote.sync.uni",    PRED,      0, "pNk",   JOINT, !met->votes || met->votes == met->members) \
    X(ballot,      "vote.sync.ballot", B32,       0, "uNk",   JOINT, met->votes) \
    X(match_any,   "match.any.sync",   WIDE_BITS, 0, "uvk",   EACH,  matching(met, lane)) \
    X(match_all,   "match.all.sync",   WIDE_BITS, 0, "Uvk",   JOINT, matching(met, lane) == met->members ? met->members | SECOND_IS_TRUE : 0) \
    X(elect,       "elect.sync",       UNTYPED,   0, "Uk",    EACH,  elected(met, lane)) \
    X(redux_add,   "redux.sync.add",   INTS_32,   0, "dvk",   JOINT, reduced(met, REDUCE_ADD, type)) \
    X(redux_min,   "redux.sync.min",   INTS_32,   0, "dvk",   JOINT, reduced(met, REDUCE_MIN, type)) \
    X(redux_max,   "redux.sync.max",   INTS_32,   0, "dvk",   JOINT, reduced(met, REDUCE_MAX, type)) \
    X(redux_and,   "redux.sync.and",   B32,       0, "dvk",   JOINT, reduced(met, REDUCE_AND, type)) \
    X(redux_or,    "redux.sync.or",    B32,       0, "dvk",   JOINT, reduced(met, REDUCE_OR, type)) \
    X(redux_xor,   "redux.sync.xor",   B32,       0, "dvk",   JOINT, reduced(met, REDUCE_XOR, type)) \
    \
    X(bra,         "bra",          UNTYPED, MOD_UNIFORM,             "l",  CALL, STEP_BRANCH) \
    X(brx,         "brx.idx",      UNTYPED, MOD_UNIFORM,             "nj", CALL, warp_jump(warp, in, active)) \
    X(call,        "call",         UNTYPED, MOD_UNIFORM,             "(",  CALL, call_enter(warp, in, active)) \
    X(ret,         "ret",          UNTYPED, MOD_UNIFORM,             "",   CALL, active & warp->in_calls ? call_return(warp, in, active) : STEP_EXIT) \
    X(alloca,      "alloca",       U64,     0,                       "dv0", CALL, call_allocate(warp, in, active)) \
    X(alloca_at,   "alloca",       U64,     0,                       "dvn", CALL, call_allocate(warp, in, active)) \
    X(stacksave,   "stacksave",    U64,     0,                       "d",  SLOWLY, call_local_bytes(warp, lane)) \
    X(stack_back,  "stackrestore", U64,     0,                       "v",  CALL, call_restore_stack(warp, in, active)) \
    X(exit,        "exit",         UNTYPED, 0,                       "",   CALL, STEP_EXIT) \
    X(nanosleep,   "nanosleep",    U32,     0,                       "v",  CALL, sleep_begin(warp, in, active)) \
    X(trap,        "trap",         UNTYPED, 0,                       "",   CALL, trap(warp, in, active)) \
    X(brkpt,       "brkpt",        UNTYPED, 0,                       "",   CALL, trap(warp, in, active)) \
    /* No text can spell this one. It goes before each instruction that names a clock. */ \
    X(clock,       "<clock>",      UNTYPED, 0,                       "",   CALL, rows_read_clock(warp, in, active))
/* clang-format on */

#endif
