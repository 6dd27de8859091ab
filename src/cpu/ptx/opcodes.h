/* Every instruction that the engine runs: X(name, spelling, types, modifiers, operands, shape, meaning).
 * Anything that matches no row is refused.
 *
 * spelling   the root, then the modifiers that must be present
 * types      the family of types that may come last in the mnemonic
 * modifiers  the classes of modifier that may be present
 * operands   one letter each
 *              results  d of the type    w twice as wide    u 32 bits    p predicate
 *                       I, F, D of the mnemonic's first type, which is an integer, f32 or f64
 *                       R as many as the vector modifier says    H two halves
 *              sources  v of the type    x twice as wide    n 32 bits    q predicate
 *                       V as many as the vector modifier says    h two halves
 *              others   r address to read    m address to modify    l label    b barrier number
 * shape      how the meaning is applied, and what it may name
 *              LANES    each lane's result, from sources a, b, c of the type, or their raw bits x, y, z, w
 *              TEST     each lane's predicate, from the same
 *              MASKS    a whole predicate, from predicates x, y
 *              ATOMIC   what to store, from a (or x) in memory and sources b, c (or y, z)
 *              CALL     the next step, from warp, in and active
 *
 * Integer arithmetic that may overflow uses the raw bits, which are unsigned. */
#ifndef CUPRIC_CPU_PTX_OPCODES_H
#define CUPRIC_CPU_PTX_OPCODES_H

/* clang-format off */
#define UNTYPED(Y, ...)      Y(none, __VA_ARGS__)
#define PRED(Y, ...)         Y(pred, __VA_ARGS__)
#define B32(Y, ...)          Y(b32, __VA_ARGS__)
#define U32(Y, ...)          Y(u32, __VA_ARGS__)
#define U64(Y, ...)          Y(u64, __VA_ARGS__)
#define F32(Y, ...)          Y(f32, __VA_ARGS__)
#define F64(Y, ...)          Y(f64, __VA_ARGS__)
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
#define STORABLE(Y, ...)     Y(b8, __VA_ARGS__) Y(s8, __VA_ARGS__) Y(u8, __VA_ARGS__) VALUES(Y, __VA_ARGS__)

#define ROUNDED       (MOD_ROUND | MOD_MUST_ROUND)
#define TO_INTEGER    (MOD_ROUND_INTEGER | MOD_MUST_ROUND)
#define CLAMPS        (MOD_FTZ | MOD_SAT)
#define ATOMIC_ACCESS (MOD_SPACE | MOD_ORDER | MOD_SCOPE)
#define PLAIN_ACCESS  (ATOMIC_ACCESS | MOD_VECTOR | MOD_CACHE)

/* `red` is `atom` without the result. */
#define ATOM_AND_RED(X, name, operation, types, meaning) \
    X(atom_##name, "atom." operation, types, ATOMIC_ACCESS, "dmv", ATOMIC, meaning) \
    X(red_##name,  "red." operation,  types, ATOMIC_ACCESS, "mv",  ATOMIC, meaning)

#define PTX_OPCODES(X) \
    X(add,         "add",         INTS,         0, "dvv",   LANES, x + y) \
    X(sub,         "sub",         INTS,         0, "dvv",   LANES, x - y) \
    X(mul_lo,      "mul.lo",      INTS,         0, "dvv",   LANES, EXTEND(a) * EXTEND(b)) \
    X(mul_hi,      "mul.hi",      INTS,         0, "dvv",   LANES, high_product(EXTEND(a), EXTEND(b), type)) \
    X(mul_wide,    "mul.wide",    NARROW_INTS,  0, "wvv",   LANES, EXTEND(a) * EXTEND(b)) \
    X(mad_lo,      "mad.lo",      INTS,         0, "dvvv",  LANES, EXTEND(a) * EXTEND(b) + z) \
    X(mad_hi,      "mad.hi",      INTS,         0, "dvvv",  LANES, high_product(EXTEND(a), EXTEND(b), type) + z) \
    X(mad_wide,    "mad.wide",    NARROW_INTS,  0, "wvvx",  LANES, EXTEND(a) * EXTEND(b) + z) \
    X(div,         "div",         INTS,         0, "dvv",   LANES, quotient(EXTEND(a), EXTEND(b), type)) \
    X(rem,         "rem",         INTS,         0, "dvv",   LANES, x - y * quotient(EXTEND(a), EXTEND(b), type)) \
    X(abs,         "abs",         SIGNED,       0, "dv",    LANES, a < 0 ? -x : x) \
    X(neg,         "neg",         SIGNED,       0, "dv",    LANES, -x) \
    X(min,         "min",         INTS,         0, "dvv",   LANES, a < b ? x : y) \
    X(max,         "max",         INTS,         0, "dvv",   LANES, a > b ? x : y) \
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
    X(clz,         "clz",         WIDE_BITS,    0, "uv",    LANES, width - bit_length(a)) \
    X(bfind,       "bfind",       WIDE_INTS,    0, "uv",    LANES, top_bit(EXTEND(a), type)) \
    X(bfind_shift, "bfind.shiftamt", WIDE_INTS, 0, "uv",    LANES, shift_to_top(EXTEND(a), type)) \
    X(brev,        "brev",        WIDE_BITS,    0, "dv",    LANES, reverse_bits(x) >> (64 - width)) \
    X(bfe,         "bfe",         WIDE_INTS,    0, "dvnn",  LANES, extract_field(EXTEND(a), y, z, type)) \
    X(bfi,         "bfi",         WIDE_BITS,    0, "dvvnn", LANES, insert_field(x, y, z, w)) \
    X(prmt,        "prmt",        B32,          0, "dvvv",  LANES, permute_bytes(join(a, b, 32), c)) \
    \
    X(fadd,        "add",         FLOATS, MOD_ROUND | CLAMPS, "dvv",  LANES, a + b) \
    X(fsub,        "sub",         FLOATS, MOD_ROUND | CLAMPS, "dvv",  LANES, a - b) \
    X(fmul,        "mul",         FLOATS, MOD_ROUND | CLAMPS, "dvv",  LANES, (a * b)) \
    X(fma,         "fma",         FLOATS, ROUNDED | CLAMPS,   "dvvv", LANES, fma(a, b, c)) \
    X(fdiv,        "div",         FLOATS, ROUNDED | MOD_FTZ,  "dvv",  LANES, a / b) \
    X(rcp,         "rcp",         FLOATS, ROUNDED | MOD_FTZ,  "dv",   LANES, 1 / a) \
    X(sqrt,        "sqrt",        FLOATS, ROUNDED | MOD_FTZ,  "dv",   LANES, sqrt(a)) \
    X(fabs,        "abs",         FLOATS, MOD_FTZ,            "dv",   LANES, fabs(a)) \
    X(fneg,        "neg",         FLOATS, MOD_FTZ,            "dv",   LANES, -a) \
    X(fmin,        "min",         FLOATS, MOD_FTZ,            "dvv",  LANES, isnan(b) || below(a, b) ? a : b) \
    X(fmax,        "max",         FLOATS, MOD_FTZ,            "dvv",  LANES, isnan(b) || below(b, a) ? a : b) \
    X(copysign,    "copysign",    FLOATS, 0,                  "dvv",  LANES, insert_field(y, x, 0, width - 1)) \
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
    X(selp,        "selp",        VALUES,   0,       "dvvq", LANES, third[0] & lane_bits[lane] ? x : y) \
    X(pand,        "and",         PRED,     0,       "pqq",  MASKS, (x & y)) \
    X(por,         "or",          PRED,     0,       "pqq",  MASKS, x | y) \
    X(pxor,        "xor",         PRED,     0,       "pqq",  MASKS, x ^ y) \
    X(pnot,        "not",         PRED,     0,       "pq",   MASKS, ~x) \
    X(pmov,        "mov",         PRED,     0,       "pq",   MASKS, x) \
    \
    X(mov,         "mov",     VALUES,    0,                    "dv", LANES, x) \
    X(pack,        "mov",     WIDE_BITS, 0,                    "dh", LANES, join(x, y, width / 2)) \
    X(unpack,      "mov",     WIDE_BITS, 0,                    "Hv", CALL,  unpack(warp, in, active)) \
    X(int_to_int,  "cvt",     ALL_INTS,  0,                    "Iv", LANES, extend_bits(EXTEND(a), result)) \
    X(int_to_f32,  "cvt",     ALL_INTS,  ROUNDED,              "Fv", LANES, (float)a) \
    X(int_to_f64,  "cvt",     ALL_INTS,  ROUNDED,              "Dv", LANES, (double)a) \
    X(to_int,      "cvt",     FLOATS,    TO_INTEGER | MOD_FTZ, "Iv", LANES, to_integer(a, in)) \
    X(round_f32,   "cvt",     F32,       TO_INTEGER | CLAMPS,  "Fv", LANES, (float)to_whole(a, in->rounding)) \
    X(round_f64,   "cvt",     F64,       TO_INTEGER,           "Dv", LANES, to_whole(a, in->rounding)) \
    X(clamp_f32,   "cvt",     F32,       CLAMPS,               "Fv", LANES, a) \
    X(narrow,      "cvt",     F64,       ROUNDED | CLAMPS,     "Fv", LANES, (float)a) \
    X(widen,       "cvt",     F32,       MOD_FTZ,              "Dv", LANES, (double)a) \
    X(to_generic,  "cvta",    U64,       MOD_SPACE,            "dv", LANES, x + window) \
    X(to_space,    "cvta.to", U64,       MOD_SPACE,            "dv", LANES, x - window) \
    \
    X(ld,          "ld",        STORABLE,  PLAIN_ACCESS,  "Rr",   CALL,   access_load(warp, in, active)) \
    X(st,          "st",        STORABLE,  PLAIN_ACCESS,  "mV",   CALL,   access_store(warp, in, active)) \
    X(atom_exch,   "atom.exch", WIDE_BITS, ATOMIC_ACCESS, "dmv",  ATOMIC, y) \
    X(atom_cas,    "atom.cas",  WIDE_BITS, ATOMIC_ACCESS, "dmvv", ATOMIC, a == b ? z : x) \
    ATOM_AND_RED(X, add,   "add", SUMMABLE,  x + y) \
    ATOM_AND_RED(X, add_f, "add", F32,       shared ? a + b : flushed(flushed(a) + flushed(b))) \
    ATOM_AND_RED(X, add_d, "add", F64,       a + b) \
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
    X(bar,         "bar.sync",     UNTYPED, 0,                       "b", CALL, STEP_BARRIER) \
    X(barrier,     "barrier.sync", UNTYPED, MOD_UNIFORM,             "b", CALL, STEP_BARRIER) \
    X(bra,         "bra",          UNTYPED, MOD_UNIFORM,             "l", CALL, STEP_BRANCH) \
    X(ret,         "ret",          UNTYPED, MOD_UNIFORM,             "",  CALL, STEP_EXIT) \
    X(exit,        "exit",         UNTYPED, 0,                       "",  CALL, STEP_EXIT) \
    X(trap,        "trap",         UNTYPED, 0,                       "",  CALL, trap(warp, in, active))
/* clang-format on */

#endif
