/* clang-format off */
/* Every instruction that the engine runs: X(name, spelling, types, modifiers, operands, effects, shape, meaning).
 * The first row that fits an instruction is chosen, and an instruction that fits none is refused.
 *
 * spelling   the root, then the modifiers that must be present
 * types      the family of types that may come last in the mnemonic
 * modifiers  the classes of modifier that may be present: see MOD_ in ir.h
 * operands   their roles, in the order in which they are written. Each is IN or OUT, with the field of
 *            ptx_instruction that holds it, the rule for its type, and its syntax if that is not plain
 * effects    what it does besides writing its outputs, then the ordering and scope that PTX gives it by default
 * shape      how a back end applies the meaning, and which names the meaning may use
 *              SIMD       each lane's result. The inputs are a, b, c in the instruction's type, x, y, z, w as the
 *                         raw bits of a, b, c, d, and `predicate`. It is computed for inactive lanes too
 *              SCALAR     the same, for the active lanes only. Slower, with less machine code
 *              TEST       each lane's predicate, from the same names
 *              LOGIC      the predicate of a whole warp, from those of the inputs, x and y
 *              CARRY      a carry_sum, from the same names as SIMD and the flag `carry`
 *              SMALL      each half's result as a double, from doubles a, b, c
 *              ATOMIC     what to store, from a (or x) in memory, the inputs b, c (or y, z), and the flag `shared`
 *              PER_LANE   each lane's result, from the `group` of lanes, its own `lane` and its inputs y, z
 *              PER_GROUP  one result for the whole `group`
 *              NAMED      the name of a function of the warp, the instruction and the mask of active lanes
 * meaning    see the shape. Integer arithmetic that may overflow uses the raw bits, which are unsigned
 *
 * The front end and the IR read the first six columns, and only a back end reads the last two. */
#ifndef CUPRIC_PTX_OPCODES_H
#define CUPRIC_PTX_OPCODES_H

/* Types */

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

/* Modifiers */

#define ROUNDED       (MOD_ROUND | MOD_MUST_ROUND)
#define TO_INTEGER    (MOD_ROUND_INTEGER | MOD_MUST_ROUND)
#define CLAMPS        (MOD_FTZ | MOD_SAT)
#define SMALL_MODES   (MOD_IN_MEANING | MOD_FTZ)
#define SMALL_SUM     (SMALL_MODES | MOD_ROUND | MOD_SAT)
#define CONVERSION    (SMALL_SUM | MOD_ROUND_INTEGER | MOD_RELU | MOD_FINITE)
#define COMPARISON    (SMALL_MODES | MOD_RELATION)
#define ATOMIC_ACCESS (MOD_SPACE | MOD_ORDER | MOD_SCOPE)
#define PLAIN_ACCESS  (ATOMIC_ACCESS | MOD_VECTOR | MOD_CACHE)

/* Operands: roles that several rows share */

#define OUT_RESULT    OUT(result, OF_TYPE)
#define OUT_PREDICATE OUT(result, OF_PRED)
#define OUT_VECTOR    OUT(results, OF_TYPE, AS_VECTOR)
#define IN_A          IN(a, OF_TYPE)
#define IN_B          IN(b, OF_TYPE)
#define IN_C          IN(c, OF_TYPE)
#define IN_VECTOR     IN(values, OF_TYPE, AS_VECTOR)
#define IN_ADDRESS    IN(address, OF_ADDRESS, AS_ADDRESS)
#define IN_POLICY     IN(cache_policy, OF_U64)
#define IN_PREDICATE  IN(predicate, OF_PRED, AS_NEGATABLE)
#define IN_MEMBERS    IN(member_mask, OF_U32)
#define IN_BARRIER    IN(barrier, OF_U32, AS_BARRIER)
#define IN_THREADS    IN(thread_count, OF_U32)
#define IN_COUNT      IN(count, OF_U32)
#define IN_COUNT_1    IN(count, OF_U32, AS_IMPLIED_ONE)
#define IN_TOKEN      IN(phase, OF_TYPE)
#define IN_PARITY     IN(phase, OF_U32)
#define IN_TIME_LIMIT IN(time_limit, OF_U32)
#define IN_SIZE       IN(size, OF_TYPE)
#define IN_ALIGNMENT  IN(alignment, OF_U32)
#define IN_LABEL      IN(target, OF_ADDRESS, AS_LABEL)
#define IN_CALLEE     IN(callee, OF_ADDRESS, AS_CALL)
#define IN_COPY       IN(shared_address, OF_ADDRESS, AS_SHARED_ADDRESS), IN(address, OF_ADDRESS, AS_GLOBAL_ADDRESS), IN(copy_size, OF_U32)

/* Operands: whole lists */

#define NO_OPERANDS      ({ROLE_END})
#define UNARY            (OUT_RESULT, IN_A)
#define BINARY           (OUT_RESULT, IN_A, IN_B)
#define TERNARY          (OUT_RESULT, IN_A, IN_B, IN_C)
#define WIDE_BINARY      (OUT(result, OF_WIDE), IN_A, IN_B)
#define WIDE_TERNARY     (OUT(result, OF_WIDE), IN_A, IN_B, IN(c, OF_WIDE))
#define VIDEO            (OUT(result, OF_U32), IN(a, OF_U32), IN(b, OF_U32), IN(c, OF_U32))
#define SHIFT            (OUT_RESULT, IN_A, IN(b, OF_U32))
#define FUNNEL_SHIFT     (OUT_RESULT, IN_A, IN_B, IN(c, OF_U32))
#define BIT_COUNT        (OUT(result, OF_U32), IN_A)
#define FIELD_EXTRACT    (OUT_RESULT, IN_A, IN(b, OF_U32), IN(c, OF_U32))
#define FIELD_INSERT     (OUT_RESULT, IN_A, IN_B, IN(c, OF_U32), IN(d, OF_U32))
#define TRUTH_TABLE      (OUT_RESULT, IN_A, IN_B, IN_C, IN(d, OF_U32))
#define UNARY_TEST       (OUT_PREDICATE, IN_A)
#define BINARY_TEST      (OUT_PREDICATE, IN_A, IN_B)
#define ADDRESS_TEST     (OUT_PREDICATE, IN(a, OF_U64))
#define UNARY_LOGIC      (OUT_PREDICATE, IN(a, OF_PRED))
#define BINARY_LOGIC     (OUT_PREDICATE, IN(a, OF_PRED), IN(b, OF_PRED))
#define SETP             (OUT(result, OF_PRED, AS_PAIR), IN_A, IN_B)
#define SETP_COMBINED    (OUT(result, OF_PRED, AS_PAIR), IN_A, IN_B, IN_PREDICATE)
#define SET              (OUT(result, OF_FIRST), IN_A, IN_B)
#define SET_COMBINED     (OUT(result, OF_FIRST), IN_A, IN_B, IN_PREDICATE)
#define SELECT           (OUT_RESULT, IN_A, IN_B, IN(predicate, OF_PRED))
#define SELECT_BY_SIGN   (OUT(result, OF_FIRST), IN(a, OF_FIRST), IN(b, OF_FIRST), IN_C)
#define PACK             (OUT_RESULT, IN(values, OF_PART, AS_PARTS))
#define UNPACK           (OUT(results, OF_PART, AS_PARTS), IN_A)
#define TO_ANY           (OUT(result, OF_FIRST), IN_A)
#define TO_INT           (OUT(result, OF_FIRST_INT), IN_A)
#define TO_INT_BINARY    (OUT(result, OF_FIRST_INT), IN_A, IN_B)
#define TO_INT_TERNARY   (OUT(result, OF_FIRST_INT), IN_A, IN_B, IN_C)
#define TO_F32           (OUT(result, OF_FIRST_F32), IN_A)
#define TO_F64           (OUT(result, OF_FIRST_F64), IN_A)
#define TO_SMALL         (OUT(result, OF_FIRST_SMALL), IN_A)
#define TO_SMALL_PAIR    (OUT(result, OF_FIRST_SMALL), IN_A, IN_B)
#define EXCHANGE         (OUT_RESULT, IN_ADDRESS, IN(values, OF_TYPE))
#define COMPARE_AND_SWAP (OUT_RESULT, IN_ADDRESS, IN(expected, OF_TYPE), IN(replacement, OF_TYPE))
#define SHUFFLE          (OUT(result, OF_U32, AS_PAIR), IN_A, IN_B, IN_C, IN_MEMBERS)
#define WARP_VOTE        (OUT_PREDICATE, IN_PREDICATE, IN_MEMBERS)
#define BALLOT           (OUT(result, OF_U32), IN_PREDICATE, IN_MEMBERS)
#define MATCH_ANY        (OUT(result, OF_U32), IN_A, IN_MEMBERS)
#define MATCH_ALL        (OUT(result, OF_U32, AS_PAIR), IN_A, IN_MEMBERS)
#define ELECT            (OUT(result, OF_U32, AS_PAIR), IN_MEMBERS)
#define WARP_REDUCE      (OUT_RESULT, IN_A, IN_MEMBERS)
#define INDEXED_JUMP     (IN(index, OF_U32), IN(targets, OF_ADDRESS, AS_JUMP_TABLE))

/* Effects */

#define PURE             (0)
#define CARRY_IN         (READS_CARRY)
#define CARRY_OUT        (WRITES_CARRY)
#define CARRY_BOTH       (READS_CARRY | WRITES_CARRY)
#define STATEFUL         (HAS_SIDE_EFFECT)
#define JUMP             (JUMPS)
#define SYNC             (SYNCHRONISES)
#define LOAD             (LOADS,                            ORDER_WEAK)
#define STORE            (STORES,                           ORDER_WEAK)
#define COPY             (LOADS | STORES,                   ORDER_WEAK)
#define CALL             (LOADS | STORES | HAS_SIDE_EFFECT, ORDER_WEAK)
#define UPDATE           (LOADS | STORES,                   ORDER_RELAXED, SCOPE_GPU)
#define LOCK_UPDATE      (LOADS | STORES | POLLS,           ORDER_RELAXED, SCOPE_GPU)
#define FENCE            (SYNCHRONISES,                     ORDER_ACQ_REL, SCOPE_GPU)
#define SC_FENCE         (SYNCHRONISES,                     ORDER_SC,      SCOPE_GPU)
#define BARRIER_ARRIVAL  (SYNCHRONISES,                     ORDER_RELEASE, SCOPE_CTA)
#define BARRIER_WAIT     (SYNCHRONISES,                     ORDER_ACQ_REL, SCOPE_CTA)
#define MBARRIER_SETUP   (SYNCHRONISES | STORES,            ORDER_WEAK)
#define MBARRIER_ARRIVAL (SYNCHRONISES | LOADS | STORES,    ORDER_RELEASE, SCOPE_CTA)
#define MBARRIER_WAIT    (SYNCHRONISES | LOADS,             ORDER_ACQUIRE, SCOPE_CTA)
#define COPY_ARRIVAL     (SYNCHRONISES | LOADS | STORES,    ORDER_RELAXED, SCOPE_CTA)

/* Rows that come in sets */

/* The forms that write the carry, read it, or do both. */
#define WITH_CARRY(X, name, root, suffix, operands, first, second, no_carry) \
    X(name##_cc,   root suffix ".cc",     WIDE_INTS, 0, operands, CARRY_OUT,  CARRY,  sum_of(first, second, no_carry, width)) \
    X(name##_c,    root "c" suffix,       WIDE_INTS, 0, operands, CARRY_IN,   SCALAR, sum_of(first, second, carry, width).value) \
    X(name##_c_cc, root "c" suffix ".cc", WIDE_INTS, 0, operands, CARRY_BOTH, CARRY,  sum_of(first, second, carry, width))

#define MIN_AND_MAX(X, name, suffix, types, modifiers, shape, rules) \
    X(min_##name, "min" suffix, types, modifiers, BINARY, PURE, shape, (__typeof__(a))extreme(a, b, (rules))) \
    X(max_##name, "max" suffix, types, modifiers, BINARY, PURE, shape, (__typeof__(a))extreme(a, b, (rules) | GREATER))

#define FUSED(X, root, shape) \
    X(f##root,       #root,        F32, ROUNDED | MOD_SAT, TERNARY, PURE, shape, fma(a, b, c)) \
    X(f##root##_ftz, #root ".ftz", F32, ROUNDED | MOD_SAT, TERNARY, PURE, shape, flushed_fma(a, b, c)) \
    X(d##root,       #root,        F64, ROUNDED,           TERNARY, PURE, shape, or_nan(fma(a, b, c), y, z, x))

/* `selectors` has what plain `prmt` would take, for each value of the last input's low two bits. */
#define PERMUTE(X, mode, selectors) \
    X(prmt_##mode, "prmt." #mode, B32, 0, TERNARY, PURE, SCALAR, permute_bytes(join(a, b, 32), UINT64_C(selectors) >> 16 * (c & 3)))

#define DIFFERENCES(X, parts) \
    X(differences##parts, "vabsdiff" #parts ".u32.u32.u32",     UNTYPED, 0, VIDEO, PURE, SCALAR, differences(x, y, 32 / (parts), false)) \
    X(distance##parts,    "vabsdiff" #parts ".u32.u32.u32.add", UNTYPED, 0, VIDEO, PURE, SCALAR, z + differences(x, y, 32 / (parts), true))

/* `red` is `atom` without the result. */
#define ATOM_AND_RED(X, name, operation, types, meaning) \
    X(atom_##name, "atom." operation, types, ATOMIC_ACCESS | MOD_VECTOR, (OUT_VECTOR, IN_ADDRESS, IN_VECTOR), UPDATE, ATOMIC, meaning) \
    X(red_##name,  "red." operation,  types, ATOMIC_ACCESS | MOD_VECTOR, (IN_ADDRESS, IN_VECTOR),             UPDATE, ATOMIC, meaning)

#define COPY_ASYNC(X, name, spelling) \
    X(name,        spelling, UNTYPED, MOD_CACHE, (IN_COPY),                          COPY, NAMED, memory_copy) \
    X(name##_part, spelling, UNTYPED, MOD_CACHE, (IN_COPY, IN(source_size, OF_U32)), COPY, NAMED, memory_copy_and_fill)

#define MBARRIER(X, name, spelling, operands, effects, meaning) \
    X(mbarrier_##name, spelling, B64, ATOMIC_ACCESS, operands, effects, NAMED, meaning)

/* `bar` is `barrier` with a promise that whole warps arrive together, which is never relied on. */
#define BAR_AND_BARRIER(X, name, operation, types, operands, effects, meaning) \
    X(bar_##name,     "bar." operation,     types, MOD_UNIFORM | MOD_CTA, operands, effects, NAMED, meaning) \
    X(barrier_##name, "barrier." operation, types, MOD_UNIFORM | MOD_CTA, operands, effects, NAMED, meaning)

/* The table */

#define PTX_OPCODES(X) ARITHMETIC_OPCODES(X) MEMORY_OPCODES(X) SYNC_OPCODES(X) COLLECTIVE_OPCODES(X) CONTROL_OPCODES(X)

#define ARITHMETIC_OPCODES(X) \
    X(add,        "add",          INTS,        0, BINARY,         PURE, SIMD,   x + y) \
    X(sub,        "sub",          INTS,        0, BINARY,         PURE, SIMD,   x - y) \
    X(mul_lo,     "mul.lo",       INTS,        0, BINARY,         PURE, SIMD,   low_product(x, y, width)) \
    X(mul_hi,     "mul.hi",       INTS,        0, BINARY,         PURE, SCALAR, high_product(EXTEND(a), EXTEND(b), type)) \
    X(mul_wide,   "mul.wide",     NARROW_INTS, 0, WIDE_BINARY,    PURE, SIMD,   wide_product(EXTEND(a), EXTEND(b), type)) \
    X(mad_lo,     "mad.lo",       INTS,        0, TERNARY,        PURE, SIMD,   low_product(x, y, width) + z) \
    X(mad_hi,     "mad.hi",       INTS,        0, TERNARY,        PURE, SCALAR, high_product(EXTEND(a), EXTEND(b), type) + z) \
    X(mad_wide,   "mad.wide",     NARROW_INTS, 0, WIDE_TERNARY,   PURE, SIMD,   wide_product(EXTEND(a), EXTEND(b), type) + z) \
    X(div,        "div",          INTS,        0, BINARY,         PURE, SCALAR, quotient(EXTEND(a), EXTEND(b), type)) \
    X(rem,        "rem",          INTS,        0, BINARY,         PURE, SCALAR, b ? x - y * quotient(EXTEND(a), EXTEND(b), type) : UINT64_MAX) \
    X(abs,        "abs",          SIGNED,      0, UNARY,          PURE, SIMD,   a < 0 ? -x : x) \
    X(neg,        "neg",          SIGNED,      0, UNARY,          PURE, SIMD,   -x) \
    X(min,        "min",          INTS,        0, BINARY,         PURE, SIMD,   a < b ? x : y) \
    X(max,        "max",          INTS,        0, BINARY,         PURE, SIMD,   a > b ? x : y) \
    X(add_sat,    "add.sat",      S32,         0, BINARY,         PURE, SCALAR, clamp_integer(EXTEND(a) + EXTEND(b), TYPE_s64, type)) \
    X(sub_sat,    "sub.sat",      S32,         0, BINARY,         PURE, SCALAR, clamp_integer(EXTEND(a) - EXTEND(b), TYPE_s64, type)) \
    X(mad_hi_sat, "mad.hi.sat",   S32,         0, TERNARY,        PURE, SCALAR, clamp_integer(((int64_t)a * b >> 32) + c, TYPE_s64, type)) \
    X(mul24_lo,   "mul24.lo",     INTS_32,     0, BINARY,         PURE, SCALAR, product_24(x, y, type)) \
    X(mul24_hi,   "mul24.hi",     INTS_32,     0, BINARY,         PURE, SCALAR, product_24(x, y, type) >> 16) \
    X(mad24_lo,   "mad24.lo",     INTS_32,     0, TERNARY,        PURE, SCALAR, product_24(x, y, type) + z) \
    X(mad24_hi,   "mad24.hi",     INTS_32,     0, TERNARY,        PURE, SCALAR, (product_24(x, y, type) >> 16) + z) \
    X(mad24_sat,  "mad24.hi.sat", S32,         0, TERNARY,        PURE, SCALAR, clamp_integer((int64_t)(int32_t)(product_24(x, y, type) >> 16) + c, TYPE_s64, type)) \
    X(sad,        "sad",          INTS,        0, TERNARY,        PURE, SCALAR, z + (a < b ? y - x : x - y)) \
    X(dp4a,       "dp4a",         INTS_32,     0, TO_INT_TERNARY, PURE, SCALAR, z + dot_product(x, y, 8, in)) \
    X(dp2a_lo,    "dp2a.lo",      INTS_32,     0, TO_INT_TERNARY, PURE, SCALAR, z + dot_product(x, y, 16, in)) \
    X(dp2a_hi,    "dp2a.hi",      INTS_32,     0, TO_INT_TERNARY, PURE, SCALAR, z + dot_product(x, y >> 16, 16, in)) \
    X(min_relu,   "min.relu",     S32,         0, BINARY,         PURE, SCALAR, a < 0 || b < 0 ? 0 : a < b ? x : y) \
    X(max_relu,   "max.relu",     S32,         0, BINARY,         PURE, SCALAR, a < 0 && b < 0 ? 0 : a > b ? x : y) \
    X(add_pair,   "add",          INT_PAIRS,   0, BINARY,         PURE, SCALAR, join(x + y, (x >> 16) + (y >> 16), 16)) \
    X(min_pair,   "min",          INT_PAIRS,   0, BINARY,         PURE, SCALAR, extreme_halves(x, y, false, type)) \
    X(max_pair,   "max",          INT_PAIRS,   0, BINARY,         PURE, SCALAR, extreme_halves(x, y, true, type)) \
    X(min_relu_2, "min.relu",     S16X2,       0, BINARY,         PURE, SCALAR, extreme_halves(extreme_halves(x, y, false, type), 0, true, type)) \
    X(max_relu_2, "max.relu",     S16X2,       0, BINARY,         PURE, SCALAR, extreme_halves(extreme_halves(x, y, true, type), 0, true, type)) \
    DIFFERENCES(X, 2) \
    DIFFERENCES(X, 4) \
    WITH_CARRY(X, add,    "add", "",    BINARY,  x,                                        y,  false) \
    WITH_CARRY(X, sub,    "sub", "",    BINARY,  x,                                        ~y, true) \
    WITH_CARRY(X, mad_lo, "mad", ".lo", TERNARY, x * y,                                    z,  false) \
    WITH_CARRY(X, mad_hi, "mad", ".hi", TERNARY, high_product(EXTEND(a), EXTEND(b), type), z,  false) \
    \
    X(and,         "and",            BITS,         0, BINARY,        PURE, SIMD,   (x & y)) \
    X(or,          "or",             BITS,         0, BINARY,        PURE, SIMD,   x | y) \
    X(xor,         "xor",            BITS,         0, BINARY,        PURE, SIMD,   x ^ y) \
    X(not,         "not",            BITS,         0, UNARY,         PURE, SIMD,   ~x) \
    X(shl,         "shl",            BITS,         0, SHIFT,         PURE, SIMD,   (uint32_t)y < 64 ? x << (y & 63) : 0) \
    X(shr,         "shr",            INTS_OR_BITS, 0, SHIFT,         PURE, SIMD,   shift_right(EXTEND(a), y, type)) \
    X(shf_l_wrap,  "shf.l.wrap",     B32,          0, FUNNEL_SHIFT,  PURE, SIMD,   join(a, b, 32) << (c & 31) >> 32) \
    X(shf_l_clamp, "shf.l.clamp",    B32,          0, FUNNEL_SHIFT,  PURE, SIMD,   join(a, b, 32) << min_size(c, 32) >> 32) \
    X(shf_r_wrap,  "shf.r.wrap",     B32,          0, FUNNEL_SHIFT,  PURE, SIMD,   join(a, b, 32) >> (c & 31)) \
    X(shf_r_clamp, "shf.r.clamp",    B32,          0, FUNNEL_SHIFT,  PURE, SIMD,   join(a, b, 32) >> min_size(c, 32)) \
    X(popc,        "popc",           WIDE_BITS,    0, BIT_COUNT,     PURE, SIMD,   __builtin_popcountll(a)) \
    X(clz,         "clz",            WIDE_BITS,    0, BIT_COUNT,     PURE, SCALAR, width - bit_length(a)) \
    X(bfind,       "bfind",          WIDE_INTS,    0, BIT_COUNT,     PURE, SCALAR, top_bit(EXTEND(a), type)) \
    X(bfind_shift, "bfind.shiftamt", WIDE_INTS,    0, BIT_COUNT,     PURE, SCALAR, shift_to_top(EXTEND(a), type)) \
    X(brev,        "brev",           WIDE_BITS,    0, UNARY,         PURE, SCALAR, reverse_bits(x) >> (64 - width)) \
    X(bfe,         "bfe",            WIDE_INTS,    0, FIELD_EXTRACT, PURE, SCALAR, extract_field(EXTEND(a), field_bits(y, width), field_bits(z, width), type)) \
    X(bfi,         "bfi",            WIDE_BITS,    0, FIELD_INSERT,  PURE, SCALAR, insert_field(x, y, field_bits(z, width), field_bits(w, width))) \
    X(prmt,        "prmt",           B32,          0, TERNARY,       PURE, SCALAR, permute_bytes(join(a, b, 32), c)) \
    PERMUTE(X, f4e,  0x6543543243213210) \
    PERMUTE(X, b4e,  0x0123701267015670) \
    PERMUTE(X, rc8,  0x3333222211110000) \
    PERMUTE(X, ecl,  0x3333322232113210) \
    PERMUTE(X, ecr,  0x3210221011100000) \
    PERMUTE(X, rc16, 0x3232101032321010) \
    X(cnot,        "cnot",           BITS,         0, UNARY,         PURE, SCALAR, a == 0) \
    X(lop3,        "lop3",           B32,          0, TRUTH_TABLE,   PURE, SCALAR, by_truth_table(x, y, z, w)) \
    X(bmsk_clamp,  "bmsk.clamp",     B32,          0, BINARY,        PURE, SCALAR, low_bits(b) << min_size(a, 32)) \
    X(bmsk_wrap,   "bmsk.wrap",      B32,          0, BINARY,        PURE, SCALAR, low_bits(b & 31) << (a & 31)) \
    X(szext_clamp, "szext.clamp",    INTS_32,      0, SHIFT,         PURE, SCALAR, extract_field(EXTEND(a), 0, min_size((uint32_t)y, 32), type)) \
    X(szext_wrap,  "szext.wrap",     INTS_32,      0, SHIFT,         PURE, SCALAR, extract_field(EXTEND(a), 0, y & 31, type)) \
    X(fns,         "fns",            B32,          0, TERNARY,       PURE, SCALAR, nth_set_bit(a, b, c)) \
    \
    X(fadd,     "add",      F32,    MOD_ROUND | CLAMPS,  BINARY, PURE, SIMD, a + b) \
    X(fsub,     "sub",      F32,    MOD_ROUND | CLAMPS,  BINARY, PURE, SIMD, a - b) \
    X(fmul,     "mul",      F32,    MOD_ROUND | MOD_SAT, BINARY, PURE, SIMD, (a * b)) \
    X(fmul_ftz, "mul.ftz",  F32,    MOD_ROUND | MOD_SAT, BINARY, PURE, SIMD, flushed_product(a, b)) \
    X(fdiv,     "div",      F32,    ROUNDED,             BINARY, PURE, SIMD, a / b) \
    X(fdiv_ftz, "div.ftz",  F32,    ROUNDED,             BINARY, PURE, SIMD, flushed_quotient(a, b)) \
    X(rcp,      "rcp",      F32,    ROUNDED,             UNARY,  PURE, SIMD, 1 / a) \
    X(rcp_ftz,  "rcp.ftz",  F32,    ROUNDED,             UNARY,  PURE, SIMD, flushed_quotient(1, a)) \
    X(sqrt,     "sqrt",     F32,    ROUNDED | MOD_FTZ,   UNARY,  PURE, SIMD, sqrt(a)) \
    X(fabs,     "abs",      F32,    MOD_FTZ,             UNARY,  PURE, SIMD, fabs(a)) \
    X(fneg,     "neg",      F32,    MOD_FTZ,             UNARY,  PURE, SIMD, -a) \
    X(fmin,     "min",      F32,    MOD_FTZ,             BINARY, PURE, SIMD, isnan(b) || below(a, b) ? a : b) \
    X(fmax,     "max",      F32,    MOD_FTZ,             BINARY, PURE, SIMD, isnan(b) || below(b, a) ? a : b) \
    X(dadd,     "add",      F64,    MOD_ROUND,           BINARY, PURE, SIMD, or_nan(a + b, y, x, 0)) \
    X(dsub,     "sub",      F64,    MOD_ROUND,           BINARY, PURE, SIMD, or_nan(a - b, y, x, 0)) \
    X(dmul,     "mul",      F64,    MOD_ROUND,           BINARY, PURE, SIMD, or_nan(a * b, y, x, 0)) \
    X(ddiv,     "div",      F64,    ROUNDED,             BINARY, PURE, SIMD, or_nan(a / b, x, y, 0)) \
    X(drcp,     "rcp",      F64,    ROUNDED,             UNARY,  PURE, SIMD, 1 / a) \
    X(dsqrt,    "sqrt",     F64,    ROUNDED,             UNARY,  PURE, SIMD, or_nan(sqrt(a), x, 0, 0)) \
    X(dabs,     "abs",      F64,    0,                   UNARY,  PURE, SIMD, or_nan(fabs(a), x, 0, 0)) \
    X(dneg,     "neg",      F64,    0,                   UNARY,  PURE, SIMD, or_nan(-a, x, 0, 0)) \
    X(dmin,     "min",      F64,    0,                   BINARY, PURE, SIMD, or_nan(isnan(b) || below(a, b) ? a : b, y, 0, 0)) \
    X(dmax,     "max",      F64,    0,                   BINARY, PURE, SIMD, or_nan(isnan(b) || below(b, a) ? a : b, y, 0, 0)) \
    FUSED(X, fma, SIMD) \
    FUSED(X, mad, SCALAR) \
    X(copysign, "copysign", FLOATS, 0,                   BINARY, PURE, SIMD, insert_field(y, x, 0, width - 1)) \
    MIN_AND_MAX(X, nan,     ".NaN",             F32, MOD_FTZ, SCALAR, KEEP_NAN) \
    MIN_AND_MAX(X, abs,     ".xorsign.abs",     F32, MOD_FTZ, SCALAR, BY_MAGNITUDE) \
    MIN_AND_MAX(X, nan_abs, ".NaN.xorsign.abs", F32, MOD_FTZ, SCALAR, KEEP_NAN | BY_MAGNITUDE) \
    \
    X(div_approx,   "div.approx",       F32, MOD_FTZ, BINARY, PURE, SCALAR, fabs(b) > 0x1p126f ? a * copysign(0.0f, b) : a / b) \
    X(div_full,     "div.full",         F32, MOD_FTZ, BINARY, PURE, SIMD,   a / b) \
    X(rcp_approx,   "rcp.approx",       F32, MOD_FTZ, UNARY,  PURE, SCALAR, 1 / a) \
    X(sqrt_approx,  "sqrt.approx",      F32, MOD_FTZ, UNARY,  PURE, SCALAR, sqrt(a)) \
    X(rsqrt,        "rsqrt.approx",     F32, MOD_FTZ, UNARY,  PURE, SCALAR, (float)(1 / sqrt((double)a))) \
    X(drsqrt,       "rsqrt.approx",     F64, 0,       UNARY,  PURE, SCALAR, (double)(1 / sqrt((long double)a))) \
    X(sin,          "sin.approx",       F32, MOD_FTZ, UNARY,  PURE, SCALAR, (float)sin((double)flushed(a))) \
    X(cos,          "cos.approx",       F32, MOD_FTZ, UNARY,  PURE, SCALAR, (float)cos((double)a)) \
    X(lg2,          "lg2.approx",       F32, MOD_FTZ, UNARY,  PURE, SCALAR, (float)log2((double)a)) \
    X(ex2,          "ex2.approx",       F32, MOD_FTZ, UNARY,  PURE, SCALAR, (float)exp2((double)a)) \
    X(tanh,         "tanh.approx",      F32, 0,       UNARY,  PURE, SCALAR, (float)tanh((double)a)) \
    X(rcp_coarse,   "rcp.approx.ftz",   F64, 0,       UNARY,  PURE, SCALAR, coarse(1 / coarse_value(x))) \
    X(rsqrt_coarse, "rsqrt.approx.ftz", F64, 0,       UNARY,  PURE, SCALAR, coarse(1 / sqrt(coarse_value(x)))) \
    \
    X(hadd,  "add",         HALVES, SMALL_SUM,            BINARY,  PURE, SMALL, sticky_sum(a, b)) \
    X(hsub,  "sub",         HALVES, SMALL_SUM,            BINARY,  PURE, SMALL, sticky_sum(a, -b)) \
    X(hmul,  "mul",         HALVES, SMALL_SUM,            BINARY,  PURE, SMALL, (a * b)) \
    X(hfma,  "fma",         HALVES, SMALL_SUM | MOD_RELU, TERNARY, PURE, SMALL, sticky_sum(a * b, c)) \
    X(hneg,  "neg",         HALVES, SMALL_MODES,          UNARY,   PURE, SMALL, -a) \
    X(habs,  "abs",         HALVES, SMALL_MODES,          UNARY,   PURE, SMALL, fabs(a)) \
    X(hex2,  "ex2.approx",  HALVES, SMALL_MODES,          UNARY,   PURE, SMALL, exp2(a)) \
    X(htanh, "tanh.approx", HALVES, 0,                    UNARY,   PURE, SMALL, tanh(a)) \
    MIN_AND_MAX(X, h,         "",                 HALVES, SMALL_MODES, SMALL, 0) \
    MIN_AND_MAX(X, h_nan,     ".NaN",             HALVES, SMALL_MODES, SMALL, KEEP_NAN) \
    MIN_AND_MAX(X, h_abs,     ".xorsign.abs",     HALVES, SMALL_MODES, SMALL, BY_MAGNITUDE) \
    MIN_AND_MAX(X, h_nan_abs, ".NaN.xorsign.abs", HALVES, SMALL_MODES, SMALL, KEEP_NAN | BY_MAGNITUDE) \
    \
    X(eq,  "setp.eq",  VALUES,   MOD_FTZ, BINARY_TEST, PURE, TEST, a == b) \
    X(ne,  "setp.ne",  VALUES,   MOD_FTZ, BINARY_TEST, PURE, TEST, (a < b) | (a > b)) \
    X(lt,  "setp.lt",  NUMBERS,  MOD_FTZ, BINARY_TEST, PURE, TEST, a < b) \
    X(le,  "setp.le",  NUMBERS,  MOD_FTZ, BINARY_TEST, PURE, TEST, a <= b) \
    X(gt,  "setp.gt",  NUMBERS,  MOD_FTZ, BINARY_TEST, PURE, TEST, a > b) \
    X(ge,  "setp.ge",  NUMBERS,  MOD_FTZ, BINARY_TEST, PURE, TEST, a >= b) \
    X(lo,  "setp.lo",  UNSIGNED, 0,       BINARY_TEST, PURE, TEST, a < b) \
    X(ls,  "setp.ls",  UNSIGNED, 0,       BINARY_TEST, PURE, TEST, a <= b) \
    X(hi,  "setp.hi",  UNSIGNED, 0,       BINARY_TEST, PURE, TEST, a > b) \
    X(hs,  "setp.hs",  UNSIGNED, 0,       BINARY_TEST, PURE, TEST, a >= b) \
    X(equ, "setp.equ", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !islessgreater(a, b)) \
    X(neu, "setp.neu", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, a != b) \
    X(ltu, "setp.ltu", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !(a >= b)) \
    X(leu, "setp.leu", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !(a > b)) \
    X(gtu, "setp.gtu", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !(a <= b)) \
    X(geu, "setp.geu", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !(a < b)) \
    X(num, "setp.num", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, !isunordered(a, b)) \
    X(nan, "setp.nan", FLOATS,   MOD_FTZ, BINARY_TEST, PURE, TEST, isunordered(a, b)) \
    \
    X(setp,      "setp", COMPARABLE, COMPARISON,                   SETP,          PURE, NAMED, compare) \
    X(setp_with, "setp", COMPARABLE, COMPARISON | MOD_COMBINATION, SETP_COMBINED, PURE, NAMED, compare) \
    X(set,       "set",  COMPARABLE, COMPARISON,                   SET,           PURE, NAMED, compare) \
    X(set_with,  "set",  COMPARABLE, COMPARISON | MOD_COMBINATION, SET_COMBINED,  PURE, NAMED, compare) \
    \
    X(finite,     "testp.finite",     FLOATS, 0, UNARY_TEST, PURE, TEST, isfinite(a) != 0) \
    X(infinite,   "testp.infinite",   FLOATS, 0, UNARY_TEST, PURE, TEST, isinf(a) != 0) \
    X(number,     "testp.number",     FLOATS, 0, UNARY_TEST, PURE, TEST, !isnan(a)) \
    X(notanumber, "testp.notanumber", FLOATS, 0, UNARY_TEST, PURE, TEST, isnan(a) != 0) \
    X(normal,     "testp.normal",     FLOATS, 0, UNARY_TEST, PURE, TEST, isnormal(a) || a == 0) \
    X(subnormal,  "testp.subnormal",  FLOATS, 0, UNARY_TEST, PURE, TEST, fpclassify(a) == FP_SUBNORMAL) \
    \
    X(slct, "slct", SELECTORS, SMALL_MODES, SELECT_BY_SIGN, PURE, SCALAR, (in->ftz ? flushed(c) : c) >= 0 ? x : y) \
    X(selp, "selp", VALUES,    0,           SELECT,         PURE, SIMD,   predicate ? x : y) \
    X(pand, "and",  PRED,      0,           BINARY_LOGIC,   PURE, LOGIC,  (x & y)) \
    X(por,  "or",   PRED,      0,           BINARY_LOGIC,   PURE, LOGIC,  x | y) \
    X(pxor, "xor",  PRED,      0,           BINARY_LOGIC,   PURE, LOGIC,  x ^ y) \
    X(pnot, "not",  PRED,      0,           UNARY_LOGIC,    PURE, LOGIC,  ~x) \
    X(pmov, "mov",  PRED,      0,           UNARY_LOGIC,    PURE, LOGIC,  x) \
    \
    X(mov,    "mov", VALUES, 0, UNARY,  PURE, SIMD,   x) \
    X(pack,   "mov", BITS,   0, PACK,   PURE, SCALAR, pack(x, y, z, w, width, in->elements)) \
    X(unpack, "mov", BITS,   0, UNPACK, PURE, NAMED,  unpack) \
    \
    X(int_to_int, "cvt",              ALL_INTS,    0,                    TO_INT,         PURE, SIMD,   extend_bits(EXTEND(a), result)) \
    X(int_to_f32, "cvt",              ALL_INTS,    ROUNDED | CLAMPS,     TO_F32,         PURE, SIMD,   (float)a) \
    X(int_to_f64, "cvt",              ALL_INTS,    ROUNDED | MOD_SAT,    TO_F64,         PURE, SIMD,   (double)a) \
    X(to_int,     "cvt",              FLOATS,      TO_INTEGER | MOD_FTZ, TO_INT,         PURE, SCALAR, to_integer(a, in)) \
    X(round_f32,  "cvt",              F32,         TO_INTEGER | CLAMPS,  TO_F32,         PURE, SIMD,   (float)round_to_integer(a, in->rounding)) \
    X(round_f64,  "cvt",              F64,         TO_INTEGER | MOD_SAT, TO_F64,         PURE, SIMD,   round_to_integer(a, in->rounding)) \
    X(clamp_f32,  "cvt",              F32,         CLAMPS,               TO_F32,         PURE, SIMD,   x) \
    X(clamp_f64,  "cvt",              F64,         MOD_SAT,              TO_F64,         PURE, SCALAR, a) \
    X(narrow,     "cvt",              F64,         ROUNDED | MOD_SAT,    TO_F32,         PURE, SIMD,   f32_exact_bits((float)a)) \
    X(narrow_ftz, "cvt.ftz",          F64,         ROUNDED | MOD_SAT,    TO_F32,         PURE, SCALAR, f32_exact_bits(unless_tiny((float)a, (float)(2 * a)))) \
    X(widen,      "cvt",              F32,         CLAMPS,               TO_F64,         PURE, SIMD,   in->ftz && isnan(a) ? (uint64_t)INT64_MAX >> 29 << 29 : f64_bits(a)) \
    X(clamp_int,  "cvt.sat",          ALL_INTS,    0,                    TO_INT,         PURE, SCALAR, clamp_integer(EXTEND(a), type, in->result_type)) \
    X(to_int_sat, "cvt.sat",          FLOATS,      TO_INTEGER | MOD_FTZ, TO_INT,         PURE, SCALAR, to_integer(a, in)) \
    X(pack_two,   "cvt.pack.sat",     S32,         0,                    TO_INT_BINARY,  PURE, SCALAR, pack_clamped(a, b, 0, in->result_type)) \
    X(pack_more,  "cvt.pack.sat.b32", S32,         0,                    TO_INT_TERNARY, PURE, SCALAR, pack_clamped(a, b, z, in->result_type)) \
    X(to_small,   "cvt",              CONVERTIBLE, CONVERSION,           TO_SMALL,       PURE, NAMED,  small_convert) \
    X(to_pair,    "cvt",              F32,         CONVERSION,           TO_SMALL_PAIR,  PURE, NAMED,  small_convert) \
    X(from_small, "cvt",              HALF_ONES,   CONVERSION,           TO_ANY,         PURE, NAMED,  small_convert) \
    \
    X(is_global,  "isspacep.global",          UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_GLOBAL) && !is_constant(warp, x)) \
    X(is_const,   "isspacep.const",           UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, is_constant(warp, x)) \
    X(is_shared,  "isspacep.shared",          UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_SHARED)) \
    X(is_cta,     "isspacep.shared::cta",     UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_SHARED)) \
    X(is_cluster, "isspacep.shared::cluster", UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_SHARED)) \
    X(is_local,   "isspacep.local",           UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_LOCAL)) \
    X(is_param,   "isspacep.param",           UNTYPED, 0,         ADDRESS_TEST, PURE, TEST, address_in_space(x, SPACE_PARAM)) \
    X(to_generic, "cvta",                     U64,     MOD_SPACE, UNARY,        PURE, SIMD, x + window) \
    X(to_space,   "cvta.to",                  U64,     MOD_SPACE, UNARY,        PURE, SIMD, x - window)

#define MEMORY_OPCODES(X) \
    X(ld,        "ld",                STORABLE, PLAIN_ACCESS,           (OUT_VECTOR, IN_ADDRESS),            LOAD,  NAMED, load) \
    X(ldu,       "ldu",               STORABLE, MOD_SPACE | MOD_VECTOR, (OUT_VECTOR, IN_ADDRESS),            LOAD,  NAMED, load) \
    X(st,        "st",                STORABLE, PLAIN_ACCESS,           (IN_ADDRESS, IN_VECTOR),             STORE, NAMED, store) \
    X(ld_hinted, "ld.L2::cache_hint", STORABLE, PLAIN_ACCESS,           (OUT_VECTOR, IN_ADDRESS, IN_POLICY), LOAD,  NAMED, load) \
    X(st_hinted, "st.L2::cache_hint", STORABLE, PLAIN_ACCESS,           (IN_ADDRESS, IN_VECTOR, IN_POLICY),  STORE, NAMED, store) \
    \
    X(policy,      "createpolicy.fractional", B64,     MOD_CACHE,             (OUT_RESULT), PURE, SCALAR, 0) \
    X(policy_part, "createpolicy.fractional", B64,     MOD_CACHE,             UNARY,        PURE, SCALAR, 0) \
    X(prefetch,    "prefetch",                UNTYPED, MOD_SPACE | MOD_CACHE, (IN_ADDRESS), PURE, NAMED,  do_nothing) \
    X(prefetchu,   "prefetchu",               UNTYPED, MOD_CACHE,             (IN_ADDRESS), PURE, NAMED,  do_nothing) \
    \
    X(atom_exch, "atom.exch", WIDE_BITS, ATOMIC_ACCESS, EXCHANGE,         LOCK_UPDATE, ATOMIC, y) \
    X(atom_cas,  "atom.cas",  BITS,      ATOMIC_ACCESS, COMPARE_AND_SWAP, LOCK_UPDATE, ATOMIC, a == b ? z : x) \
    ATOM_AND_RED(X, add,   "add",       SUMMABLE,  x + y) \
    ATOM_AND_RED(X, add_f, "add",       F32,       shared ? a + b : flushed(flushed(a) + flushed(b))) \
    ATOM_AND_RED(X, add_d, "add",       F64,       shared ? or_nan(a + b, x, y, 0) : isnan(b) ? y : isnan(a) ? x : or_nan(a + b, 0, 0, 0)) \
    ATOM_AND_RED(X, add_h, "add.noftz", HALVES,    small_sum(x, y, type)) \
    ATOM_AND_RED(X, min,   "min",       WIDE_INTS, a < b ? x : y) \
    ATOM_AND_RED(X, max,   "max",       WIDE_INTS, a > b ? x : y) \
    ATOM_AND_RED(X, inc,   "inc",       U32,       a >= b ? 0 : x + 1) \
    ATOM_AND_RED(X, dec,   "dec",       U32,       a == 0 || a > b ? y : x - 1) \
    ATOM_AND_RED(X, and,   "and",       WIDE_BITS, (x & y)) \
    ATOM_AND_RED(X, or,    "or",        WIDE_BITS, x | y) \
    ATOM_AND_RED(X, xor,   "xor",       WIDE_BITS, x ^ y) \
    \
    COPY_ASYNC(X, copy,     "cp.async.shared.global") \
    COPY_ASYNC(X, copy_cta, "cp.async.shared::cta.global")

#define SYNC_OPCODES(X) \
    X(membar, "membar", UNTYPED, MOD_SCOPE,             NO_OPERANDS, SC_FENCE, NAMED, sync_fence) \
    X(fence,  "fence",  UNTYPED, MOD_SCOPE | MOD_ORDER, NO_OPERANDS, FENCE,    NAMED, sync_fence) \
    \
    /* A copy is complete at once, and a grid starts only when the one before it has finished. */ \
    X(copy_commit, "cp.async.commit_group",            UNTYPED, 0,         NO_OPERANDS,  SYNC,         NAMED, sync_without_waiting) \
    X(copy_wait,   "cp.async.wait_group",              UNTYPED, 0,         (IN_COUNT),   SYNC,         NAMED, sync_without_waiting) \
    X(copies_wait, "cp.async.wait_all",                UNTYPED, 0,         NO_OPERANDS,  SYNC,         NAMED, sync_without_waiting) \
    X(grid_wait,   "griddepcontrol.wait",              UNTYPED, 0,         NO_OPERANDS,  SYNC,         NAMED, sync_without_waiting) \
    X(grid_signal, "griddepcontrol.launch_dependents", UNTYPED, 0,         NO_OPERANDS,  SYNC,         NAMED, sync_without_waiting) \
    X(copy_signal, "cp.async.mbarrier.arrive",         B64,     MOD_SPACE, (IN_ADDRESS), COPY_ARRIVAL, NAMED, sync_without_waiting) \
    \
    MBARRIER(X, copied,      "cp.async.mbarrier.arrive.noinc", (IN_ADDRESS, IN_COUNT_1),                              COPY_ARRIVAL,     mbarrier_arrive) \
    MBARRIER(X, init,        "mbarrier.init",                  (IN_ADDRESS, IN_COUNT),                                MBARRIER_SETUP,   mbarrier_init) \
    MBARRIER(X, arrive,      "mbarrier.arrive",                (OUT_RESULT, IN_ADDRESS, IN_COUNT_1),                  MBARRIER_ARRIVAL, mbarrier_arrive) \
    MBARRIER(X, arrive_many, "mbarrier.arrive",                (OUT_RESULT, IN_ADDRESS, IN_COUNT),                    MBARRIER_ARRIVAL, mbarrier_arrive) \
    MBARRIER(X, arrive_some, "mbarrier.arrive.noComplete",     (OUT_RESULT, IN_ADDRESS, IN_COUNT),                    MBARRIER_ARRIVAL, mbarrier_arrive) \
    MBARRIER(X, drop,        "mbarrier.arrive_drop",           (OUT_RESULT, IN_ADDRESS, IN_COUNT_1),                  MBARRIER_ARRIVAL, mbarrier_drop) \
    MBARRIER(X, drop_many,   "mbarrier.arrive_drop",           (OUT_RESULT, IN_ADDRESS, IN_COUNT),                    MBARRIER_ARRIVAL, mbarrier_drop) \
    MBARRIER(X, test,        "mbarrier.test_wait",             (OUT_PREDICATE, IN_ADDRESS, IN_TOKEN),                 MBARRIER_WAIT,    mbarrier_test_token) \
    MBARRIER(X, try,         "mbarrier.try_wait",              (OUT_PREDICATE, IN_ADDRESS, IN_TOKEN),                 MBARRIER_WAIT,    mbarrier_test_token) \
    MBARRIER(X, try_for,     "mbarrier.try_wait",              (OUT_PREDICATE, IN_ADDRESS, IN_TOKEN, IN_TIME_LIMIT),  MBARRIER_WAIT,    mbarrier_test_token) \
    MBARRIER(X, test_parity, "mbarrier.test_wait.parity",      (OUT_PREDICATE, IN_ADDRESS, IN_PARITY),                MBARRIER_WAIT,    mbarrier_test_parity) \
    MBARRIER(X, try_parity,  "mbarrier.try_wait.parity",       (OUT_PREDICATE, IN_ADDRESS, IN_PARITY),                MBARRIER_WAIT,    mbarrier_test_parity) \
    MBARRIER(X, parity_for,  "mbarrier.try_wait.parity",       (OUT_PREDICATE, IN_ADDRESS, IN_PARITY, IN_TIME_LIMIT), MBARRIER_WAIT,    mbarrier_test_parity) \
    X(mbarrier_end, "mbarrier.inval", B64, MOD_SPACE, (IN_ADDRESS), MBARRIER_SETUP, NAMED, sync_without_waiting) \
    \
    BAR_AND_BARRIER(X, sync,      "sync",     UNTYPED, (IN_BARRIER),                                          BARRIER_WAIT,    barrier_sync) \
    BAR_AND_BARRIER(X, sync_some, "sync",     UNTYPED, (IN_BARRIER, IN_THREADS),                              BARRIER_WAIT,    barrier_sync) \
    BAR_AND_BARRIER(X, arrive,    "arrive",   UNTYPED, (IN_BARRIER, IN_THREADS),                              BARRIER_ARRIVAL, barrier_arrive) \
    BAR_AND_BARRIER(X, popc,      "red.popc", U32,     (OUT_RESULT, IN_BARRIER, IN_PREDICATE),                BARRIER_WAIT,    barrier_popc) \
    BAR_AND_BARRIER(X, popc_some, "red.popc", U32,     (OUT_RESULT, IN_BARRIER, IN_THREADS, IN_PREDICATE),    BARRIER_WAIT,    barrier_popc) \
    BAR_AND_BARRIER(X, and,       "red.and",  PRED,    (OUT_PREDICATE, IN_BARRIER, IN_PREDICATE),             BARRIER_WAIT,    barrier_and) \
    BAR_AND_BARRIER(X, and_some,  "red.and",  PRED,    (OUT_PREDICATE, IN_BARRIER, IN_THREADS, IN_PREDICATE), BARRIER_WAIT,    barrier_and) \
    BAR_AND_BARRIER(X, or,        "red.or",   PRED,    (OUT_PREDICATE, IN_BARRIER, IN_PREDICATE),             BARRIER_WAIT,    barrier_or) \
    BAR_AND_BARRIER(X, or_some,   "red.or",   PRED,    (OUT_PREDICATE, IN_BARRIER, IN_THREADS, IN_PREDICATE), BARRIER_WAIT,    barrier_or)

/* Those for which the lanes in a mask wait for each other. */
#define COLLECTIVE_OPCODES(X) \
    X(warp_sync, "bar.warp.sync",    UNTYPED,   0, (IN_MEMBERS), BARRIER_WAIT, PER_GROUP, 0) \
    X(shfl_up,   "shfl.sync.up",     B32,       0, SHUFFLE,      SYNC,         PER_LANE,  shuffled(group, lane, y, z, SHUFFLE_UP)) \
    X(shfl_down, "shfl.sync.down",   B32,       0, SHUFFLE,      SYNC,         PER_LANE,  shuffled(group, lane, y, z, SHUFFLE_DOWN)) \
    X(shfl_bfly, "shfl.sync.bfly",   B32,       0, SHUFFLE,      SYNC,         PER_LANE,  shuffled(group, lane, y, z, SHUFFLE_BUTTERFLY)) \
    X(shfl_idx,  "shfl.sync.idx",    B32,       0, SHUFFLE,      SYNC,         PER_LANE,  shuffled(group, lane, y, z, SHUFFLE_INDEX)) \
    X(vote_all,  "vote.sync.all",    PRED,      0, WARP_VOTE,    SYNC,         PER_GROUP, group->votes == group->members) \
    X(vote_any,  "vote.sync.any",    PRED,      0, WARP_VOTE,    SYNC,         PER_GROUP, group->votes != 0) \
    X(vote_uni,  "vote.sync.uni",    PRED,      0, WARP_VOTE,    SYNC,         PER_GROUP, !group->votes || group->votes == group->members) \
    X(ballot,    "vote.sync.ballot", B32,       0, BALLOT,       SYNC,         PER_GROUP, group->votes) \
    X(match_any, "match.any.sync",   WIDE_BITS, 0, MATCH_ANY,    SYNC,         PER_LANE,  matching(group, lane)) \
    X(match_all, "match.all.sync",   WIDE_BITS, 0, MATCH_ALL,    SYNC,         PER_GROUP, matching(group, lane) == group->members ? group->members | PREDICATE_TRUE : 0) \
    X(elect,     "elect.sync",       UNTYPED,   0, ELECT,        SYNC,         PER_LANE,  elected(group, lane)) \
    X(redux_add, "redux.sync.add",   INTS_32,   0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_ADD, type)) \
    X(redux_min, "redux.sync.min",   INTS_32,   0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_MIN, type)) \
    X(redux_max, "redux.sync.max",   INTS_32,   0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_MAX, type)) \
    X(redux_and, "redux.sync.and",   B32,       0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_AND, type)) \
    X(redux_or,  "redux.sync.or",    B32,       0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_OR, type)) \
    X(redux_xor, "redux.sync.xor",   B32,       0, WARP_REDUCE,  SYNC,         PER_GROUP, reduced(group, REDUCE_XOR, type))

#define CONTROL_OPCODES(X) \
    X(bra,          "bra",          UNTYPED, MOD_UNIFORM, (IN_LABEL),                          JUMP,     NAMED,  take_branch) \
    X(brx,          "brx.idx",      UNTYPED, MOD_UNIFORM, INDEXED_JUMP,                        JUMP,     NAMED,  warp_jump) \
    X(call,         "call",         UNTYPED, MOD_UNIFORM, (IN_CALLEE),                         CALL,     NAMED,  call_enter) \
    X(ret,          "ret",          UNTYPED, MOD_UNIFORM, NO_OPERANDS,                         JUMP,     NAMED,  call_return) \
    X(exit,         "exit",         UNTYPED, 0,           NO_OPERANDS,                         JUMP,     NAMED,  exit_threads) \
    X(trap,         "trap",         UNTYPED, 0,           NO_OPERANDS,                         JUMP,     NAMED,  trap) \
    X(brkpt,        "brkpt",        UNTYPED, 0,           NO_OPERANDS,                         STATEFUL, NAMED,  trap) \
    X(alloca,       "alloca",       U64,     0,           (OUT_RESULT, IN_SIZE),               STATEFUL, NAMED,  call_alloca) \
    X(alloca_at,    "alloca",       U64,     0,           (OUT_RESULT, IN_SIZE, IN_ALIGNMENT), STATEFUL, NAMED,  call_alloca) \
    X(stacksave,    "stacksave",    U64,     0,           (OUT_RESULT),                        STATEFUL, SCALAR, call_stack_top(warp, lane)) \
    X(stackrestore, "stackrestore", U64,     0,           (IN(stack_top, OF_TYPE)),            STATEFUL, NAMED,  call_restore_stack) \
    X(nanosleep,    "nanosleep",    U32,     0,           (IN(duration, OF_TYPE)),             STATEFUL, NAMED,  sleep_begin) \
    X(activemask,   "activemask",   B32,     0,           (OUT_RESULT),                        STATEFUL, SCALAR, active) \
    /* No text can spell this one. The parser puts it before each instruction that names a clock register. */ \
    X(read_clock,   "<clock>",      UNTYPED, 0,           NO_OPERANDS,                         STATEFUL, NAMED,  registers_read_clock)
/* clang-format on */

#endif
