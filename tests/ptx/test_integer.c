/* Integer, logic, predicate and data-movement instructions, against 128-bit arithmetic and loops over bits.
 */
// MARKERS: slow_under_tsan
#include "sweep.h"

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

static const uint64_t edges[] = {0,
                                 1,
                                 2,
                                 7,
                                 15,
                                 16,
                                 31,
                                 32,
                                 33,
                                 63,
                                 64,
                                 0x80,
                                 0xff,
                                 0x7fff,
                                 0x8000,
                                 0x7fffffff,
                                 0x80000000,
                                 0xffffffff,
                                 INT64_MAX,
                                 0x8000000000000000,
                                 UINT64_MAX,
                                 UINT64_MAX - 6,
                                 0x123456789abcdef0,
                                 0xfedcba98765c3a19};

static sweep_inputs inputs;

static wide value_of(uint64_t bits, const value_type *type) {
    wide range = (wide)1 << type->width, value = bits % range;
    return type->kind == 's' && value >= range / 2 ? value - range : value;
}

static unsigned bit(wide value, unsigned index) {
    return value >> (index < 127 ? index : 127) & 1;
}

static unsigned count_ones(wide a) {
    return a ? bit(a, 0) + count_ones(a >> 1) : 0;
}

static int highest(wide a) {
    return a == 0 || a == -1 ? -1 : 1 + highest(a >> 1);
}

static uint64_t reversed(wide a, unsigned width) {
    uint64_t result = 0;
    for (unsigned i = 0; i < width; i++)
        result = result << 1 | bit(a, i);
    return result;
}

static uint64_t extracted(wide a, unsigned start, unsigned length, const value_type *type) {
    uint64_t result = 0;
    for (unsigned i = 0; i < type->width && length; i++)
        result |= (uint64_t)(i < length ? bit(a, start + i) : type->kind == 's' && bit(a, start + length - 1))
                  << i;
    return result;
}

static uint64_t inserted(wide a, uint64_t b, unsigned start, unsigned length) {
    for (unsigned i = 0; i < length && start + i < 64; i++)
        b = (b & ~(UINT64_C(1) << (start + i))) | (uint64_t)bit(a, i) << (start + i);
    return b;
}

static uint32_t permuted(uint32_t a, uint32_t b, uint32_t selector) {
    int8_t from[8], to[4];
    memcpy(from, (uint32_t[]){a, b}, sizeof from);
    for (unsigned i = 0; i < 4; i++, selector /= 16)
        to[i] = selector & 8 ? -(from[selector % 8] < 0) : from[selector % 8];
    memcpy(&a, to, sizeof a);
    return a;
}

#define PRODUCT ((unsigned_wide)a * (unsigned_wide)b)
#define PAIR (b << 32 | a)
#define DIVISIBLE (b != 0 && (b != -1 || a != -((wide)1 << (width - 1))))
#define CLAMP(count, most) ((uint32_t)(count) < (most) ? (uint32_t)(count) : (most))
#define TWO_PREDICATES "setp.lt.# %p0, $0, $1; setp.lt.# %p1, $1, $2; "
#define MY_SHARED "mov.u32 %n, %tid.x; mov.u64 %d3, ours; mad.wide.u32 %d3, %n, 32, %d3; "

#define SIGNED &S16, &S32, &S64
#define UNSIGNED &U16, &U32, &U64
#define INTS SIGNED, UNSIGNED
#define BITS &B16, &B32, &B64
#define WIDE_INTS &S32, &U32, &S64, &U64
#define STORABLE &S8, &U8, &B8, INTS, BITS

/* X(name, fragment, types, result type or null for the same, when it is defined, expected value) */
/* clang-format off */
#define CASES(X) \
    X(add,     "add.# $, $0, $1;",        (INTS), NULL, true, a + b) \
    X(add_imm, "add.# $, $0, -0x1F;",     (INTS), NULL, true, a - 31) \
    X(in_place, "mov.# $, $0; add.# $, $, $; sub.# $, $1, $;", (INTS), NULL, true, b - 2 * a) \
    X(sub,     "sub.# $, $0, $1;",        (INTS), NULL, true, a - b) \
    X(mul_lo,  "mul.lo.# $, $0, $1;",     (INTS), NULL, true, PRODUCT) \
    X(mul_hi,  "mul.hi.# $, $0, $1;",     (INTS), NULL, true, PRODUCT >> width) \
    X(mad_lo,  "mad.lo.# $, $0, $1, $2;", (INTS), NULL, true, PRODUCT + c) \
    X(mad_hi,  "mad.hi.# $, $0, $1, $2;", (INTS), NULL, true, (PRODUCT >> width) + c) \
    X(mul_w16, "mul.wide.# %r, $0, $1;",      (&S16, &U16), &U32, true, PRODUCT) \
    X(mul_w32, "mul.wide.# %d, $0, $1;",      (&S32, &U32), &U64, true, PRODUCT) \
    X(mad_w16, "mad.wide.# %r, $0, $1, %r2;", (&S16, &U16), &U32, true, PRODUCT + in[2]) \
    X(mad_w32, "mad.wide.# %d, $0, $1, %d2;", (&S32, &U32), &U64, true, PRODUCT + in[2]) \
    X(div,     "div.# $, $0, $1;", (INTS),   NULL, DIVISIBLE, a / b) \
    X(rem,     "rem.# $, $0, $1;", (INTS),   NULL, DIVISIBLE, a % b) \
    X(abs,     "abs.# $, $0;",     (SIGNED), NULL, true, a < 0 ? -a : a) \
    X(neg,     "neg.# $, $0;",     (SIGNED), NULL, true, -a) \
    X(min,     "min.# $, $0, $1;", (INTS),   NULL, true, a < b ? a : b) \
    X(max,     "max.# $, $0, $1;", (INTS),   NULL, true, a < b ? b : a) \
    X(and,     "and.# $, $0, $1;", (BITS),   NULL, true, (a & b)) \
    X(or,      "or.# $, $0, $1;",  (BITS),   NULL, true, a | b) \
    X(xor,     "xor.# $, $0, $1;", (BITS),   NULL, true, a ^ b) \
    X(not,     "not.# $, $0;",     (BITS),   NULL, true, ~a) \
    X(shl,     "shl.# $, $0, %r1;", (BITS),       NULL, true, (unsigned_wide)a << CLAMP(in[1], width)) \
    X(shr,     "shr.# $, $0, %r1;", (INTS, BITS), NULL, true, a >> CLAMP(in[1], width)) \
    X(shf_lw,  "shf.l.wrap.# $, $0, $1, $2;",  (&B32), NULL, true, PAIR >> (32 - c % 32)) \
    X(shf_lc,  "shf.l.clamp.# $, $0, $1, $2;", (&B32), NULL, true, PAIR >> (32 - CLAMP(c, 32))) \
    X(shf_rw,  "shf.r.wrap.# $, $0, $1, $2;",  (&B32), NULL, true, PAIR >> c % 32) \
    X(shf_rc,  "shf.r.clamp.# $, $0, $1, $2;", (&B32), NULL, true, PAIR >> CLAMP(c, 32)) \
    X(popc,    "popc.# %r, $0;",  (&B32, &B64), &U32, true, count_ones(a)) \
    X(clz,     "clz.# %r, $0;",   (&B32, &B64), &U32, true, (int)width - 1 - highest(a)) \
    X(brev,    "brev.# $, $0;",   (&B32, &B64), NULL, true, reversed(a, width)) \
    X(bfind,   "bfind.# %r, $0;", (WIDE_INTS),  &U32, true, highest(a)) \
    X(bfind_s, "bfind.shiftamt.# %r, $0;", (WIDE_INTS), &U32, true, highest(a) < 0 ? -1 : (int)width - 1 - highest(a)) \
    X(bfe,     "and.b32 %r1, %r1, 255; bfe.# $, $0, %r1, %r3;", (WIDE_INTS), NULL, true, extracted(a, in[1] & 255, in[3], type)) \
    X(bfi,     "and.b32 %r2, %r2, 255; bfi.# $, $0, $1, %r2, %r3;", (&B32, &B64), NULL, true, inserted(a, b, in[2] & 255, in[3])) \
    X(prmt,    "prmt.# $, $0, $1, $2;", (&B32), NULL, true, permuted(a, b, c)) \
    X(eq,      "setp.eq.# %p, $0, $1;", (INTS, BITS), &PRED, true, a == b) \
    X(ne,      "setp.ne.# %p, $0, $1;", (INTS, BITS), &PRED, true, a != b) \
    X(lt,      "setp.lt.# %p, $0, $1;", (INTS),       &PRED, true, a < b) \
    X(le,      "setp.le.# %p, $0, $1;", (INTS),       &PRED, true, a <= b) \
    X(gt,      "setp.gt.# %p, $0, $1;", (INTS),       &PRED, true, a > b) \
    X(ge,      "setp.ge.# %p, $0, $1;", (INTS),       &PRED, true, a >= b) \
    X(lo,      "setp.lo.# %p, $0, $1;", (UNSIGNED),   &PRED, true, a < b) \
    X(ls,      "setp.ls.# %p, $0, $1;", (UNSIGNED),   &PRED, true, a <= b) \
    X(hi,      "setp.hi.# %p, $0, $1;", (UNSIGNED),   &PRED, true, a > b) \
    X(hs,      "setp.hs.# %p, $0, $1;", (UNSIGNED),   &PRED, true, a >= b) \
    X(selp,    "setp.lt.u32 %p, %r3, 30; selp.# $, $0, $1, %p;", (INTS, BITS, &F32, &F64), NULL, true, in[3] < 30 ? a : b) \
    X(pand,    TWO_PREDICATES "and.pred %p, %p0, %p1;", (&S32), &PRED, true, a < b && b < c) \
    X(por,     TWO_PREDICATES "or.pred %p, %p0, %p1;",  (&S32), &PRED, true, a < b || b < c) \
    X(pxor,    TWO_PREDICATES "xor.pred %p, %p0, %p1;", (&S32), &PRED, true, (a < b) != (b < c)) \
    X(pnot,    TWO_PREDICATES "not.pred %p, %p0;",      (&S32), &PRED, true, a >= b) \
    X(pmov,    TWO_PREDICATES "mov.pred %p, -1; @%p0 mov.pred %p, %p1;", (&S32), &PRED, true, a >= b || b < c) \
    X(guards,  TWO_PREDICATES "mov.# $, $0; @%p0 add.# $, $, $1; @!%p1 sub.# $, $, $2;", (&S32), NULL, true, a + (a < b ? b : 0) - (b < c ? 0 : c)) \
    X(scopes,  "mov.# $, $0; { .reg .# $; mov.# $, 5; bra L; L: } { bra L; mov.# $, 6; L: }", (&B32), NULL, true, a) \
    X(mov,     "mov.# $, $0;", (BITS), NULL, true, a) \
    X(pack32,  "mov.# $, {%h0, %h1};", (&B32), NULL, true, a % 65536 + b * 65536) \
    X(pack64,  "mov.# $, {%r0, %r1};", (&B64), NULL, true, (uint32_t)a | b << 32) \
    X(split32, "mov.# {%h1, %h2}, $0; sub.u16 %h, %h1, %h2;", (&B32), &U16, true, a - (a >> 16)) \
    X(split64, "mov.# {_, %r}, $0;",   (&B64), &U32, true, a >> 32) \
    X(laneid,  "mov.u32 %n, %tid.x; rem.u32 %n, %n, WARP_SZ; mov.u32 %r, %laneid; setp.eq.# %p, %r, %n;", (&U32), &PRED, true, 1) \
    X(global,  "cvta.to.global.u64 %in, %in; ld.global.nc.# %d, [%in+8];", (STORABLE), &U64, true, b) \
    X(local,   "st.local.# [mine+8], $0; ld.local.# %d, [mine+8];", (STORABLE), &U64, true, a) \
    X(shared,  MY_SHARED "st.volatile.shared.# [%d3], $0; ld.volatile.shared.# %d, [%d3];", (STORABLE), &U64, true, a) \
    X(vector2, "st.local.v2.# [mine], {$0, $1}; ld.local.v2.# {$2, $}, [mine];", (STORABLE), NULL, true, b) \
    X(vector4, MY_SHARED "st.shared.v4.# [%d3], {$0, $1, $2, $0}; ld.shared.v4.# {$0, $1, $, $2}, [%d3];", (&U8, &S16, &B32), NULL, true, c) \
    X(ordered, "st.release.gpu.# [%out], $0; fence.sc.sys; membar.cta; ld.acquire.gpu.# $, [%out];", (&U32, &U64), NULL, true, a) \
    X(windows, MY_SHARED "st.shared.# [%d3], $0; st.local.# [mine], $1; cvta.shared.u64 %d3, %d3; cvta.local.u64 %in, mine;" \
               "setp.lt.u32 %p, %r3, 30; selp.u64 %in, %d3, %in, %p; ld.# $, [%in];", (&U16, &U64), NULL, true, in[3] < 30 ? a : b) \
    X(to_space, MY_SHARED "cvta.shared.u64 %in, %d3; st.# [%in], $0; cvta.to.shared.u64 %in, %in; ld.shared.# $, [%in];", (&U32), NULL, true, a)
/* clang-format on */

#define X(name, fragment, types, result, defined, value)                                      \
    static bool expect_##name(const uint64_t *in, const void *details, uint64_t *expected) {  \
        const value_type *type = details;                                                     \
        unsigned width = type->width;                                                         \
        wide a = value_of(in[0], type), b = value_of(in[1], type), c = value_of(in[2], type); \
        (void)a, (void)b, (void)c, (void)width;                                               \
        *expected = (defined) ? (uint64_t)(value) : 0;                                        \
        return defined;                                                                       \
    }
CASES(X)
#undef X

static void sweep_types(const char *pattern, const value_type *const *types, const value_type *result,
                        sweep_reference *reference) {
    for (; *types; types++)
        sweep(&inputs, instantiate(pattern, *types), result ? result : *types, reference, *types);
}

static bool expect_conversion(const uint64_t *in, const void *details, uint64_t *expected) {
    const value_type *const *types = details;
    *expected = value_of(value_of(in[0], types[0]), types[1]);
    return true;
}

static void sweep_conversions(void) {
    const value_type *const *types = TYPES(&S8, &U8, INTS);
    for (const value_type *const *from = types; *from; from++)
        for (const value_type *const *to = types; *to; to++) {
            /* An 8-bit result is extended to fill its 16-bit register. */
            const value_type *result = (*to)->width == 8 ? &U16 : *to;
            const char *fragment = format("cvt.%s.%s %s, %s0;", (*to)->name, (*from)->name, register_for(*to),
                                          register_for(*from));
            sweep(&inputs, fragment, result, expect_conversion, TYPES(*from, *to));
        }
}

int main(void) {
    start_device();
    inputs = sweep_inputs_create(edges, COUNT_OF(edges));
#define X(name, fragment, types, result, ...) sweep_types(fragment, TYPES types, result, expect_##name);
    CASES(X)
#undef X
    sweep_conversions();
    sweep_inputs_destroy(inputs);
}
