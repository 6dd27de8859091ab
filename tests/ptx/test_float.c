/* Floating-point arithmetic, comparisons and conversions, in every rounding mode. NaNs match any NaN. */
// MARKERS: slow_under_tsan
#include "sweep.h"

#include <fenv.h>
#include <float.h>
#include <tgmath.h>

/* clang-format off */
#define EDGES(tiny, least, most) \
    {0.0, -0.0, 1, -1, 0.5, 1.5, -2.5, 0.1, 3, -1e-3, 255.5, -32768.5, 16777217.0, 2147483648.0, -2147483904.0, \
     4294967296.0, 9223372036854775808.0, 2e19, 1e-40, -(tiny), least, most, INFINITY, -INFINITY, NAN}
static const float single_edges[] = EDGES(FLT_TRUE_MIN, FLT_MIN, FLT_MAX);
static const double double_edges[] = EDGES(DBL_TRUE_MIN, DBL_MIN, DBL_MAX);
static const uint64_t integer_edges[] = {0, 1, 0x80, 0x8001, 0x1000001, 0x1000003, 0x7fffffff, 0x80000001, 0xffffffff,
    0x20000000000001, INT64_MAX, 0x8000000000000001, 0x8000008000000001, UINT64_MAX, 0xfedcba9876543210};
/* clang-format on */

static const struct {
    const char *name;
    int mode;
} roundings[] = {{".rn", FE_TONEAREST}, {".rz", FE_TOWARDZERO}, {".rm", FE_DOWNWARD}, {".rp", FE_UPWARD}};

static sweep_inputs singles, doubles, integers;

enum { ROUNDS = 1, FLUSHES = 2, SATURATES = 4, ALL = ROUNDS | FLUSHES | SATURATES };

typedef struct {
    const value_type *from, *to;
    float (*in_single)(float a, float b, float c);
    double (*in_double)(double a, double b, double c);
    int mode;
    unsigned modifiers;
} operation;

static double flush(double value) {
    return fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

/* A long double holds every value of every type exactly. */
static long double source_value(uint64_t bits, const operation *op) {
    float single;
    double value;
    memcpy(&single, &bits, sizeof single);
    memcpy(&value, &bits, sizeof value);
    unsigned spare = 64 - op->from->width;
    if (op->from->kind == 'f')
        return op->from == &F64 ? value : op->modifiers & FLUSHES ? flush(single) : single;
    return op->from->kind == 's' ? (long double)((int64_t)(bits << spare) >> spare)
                                 : (long double)(bits << spare >> spare);
}

static uint64_t result_bits(double value, const operation *op) {
    uint64_t bits = 0;
    if (op->to == &PRED)
        return value != 0;
    if (op->to == &F64) {
        memcpy(&bits, &value, sizeof value);
        return bits;
    }
    value = op->modifiers & FLUSHES ? flush(value) : value;
    if (op->modifiers & SATURATES)
        value = isnan(value) || value <= 0 ? 0 : fmin(value, 1);
    float single = value;
    memcpy(&bits, &single, sizeof single);
    return bits;
}

/* The variables are volatile to keep the arithmetic between the two changes of mode. */
static bool expect_arithmetic(const uint64_t *in, const void *details, uint64_t *expected) {
    const operation *op = details;
    volatile double a = source_value(in[0], op), b = source_value(in[1], op), c = source_value(in[2], op);
    fesetround(op->mode);
    volatile double result = op->from == &F32 ? op->in_single(a, b, c) : op->in_double(a, b, c);
    fesetround(FE_TONEAREST);
    *expected = result_bits(result, op);
    return true;
}

static uint64_t clamped(long double whole, const operation *op) {
    unsigned width = op->to->width;
    if (isnan(whole))
        return op->from == &F64 || width == 64 ? UINT64_C(1) << (width - 1) : 0;
    long double least = op->to->kind == 's' ? -ldexpl(1, width - 1) : 0, most = least + ldexpl(1, width) - 1;
    whole = fmin(fmax(whole, least), most);
    return whole < 0 ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

static bool expect_conversion(const uint64_t *in, const void *details, uint64_t *expected) {
    const operation *op = details;
    volatile long double value = source_value(in[0], op);
    fesetround(op->mode);
    if (op->modifiers & ROUNDS && (op->to->kind != 'f' || op->to == op->from))
        value = nearbyintl(value);
    else if (op->to == &F32)
        value = (float)value;
    else
        value = (double)value;
    fesetround(FE_TONEAREST);
    *expected = op->to->kind == 'f' ? result_bits(value, op) : clamped(value, op);
    return true;
}

/* Sweeps `root` + modifiers + `rest` in each rounding mode, then with .ftz and with .sat, as `allowed`. */
static void sweep_modifiers(const char *root, const char *rest, unsigned allowed, operation op,
                            sweep_reference *reference) {
    const sweep_inputs *inputs = op.from == &F32 ? &singles : op.from == &F64 ? &doubles : &integers;
    bool to_whole = reference == expect_conversion && (op.to->kind != 'f' || op.to == op.from);
    char operands[128];
    snprintf(operands, sizeof operands, "%s", rest);
    for (unsigned variant = 0; variant < 6; variant++) {
        unsigned rounding = variant < 4 ? variant : 0, extra = variant == 4   ? FLUSHES
                                                               : variant == 5 ? SATURATES
                                                                              : 0;
        if (variant && !(allowed & (extra ? extra : ROUNDS)))
            continue;
        op.mode = roundings[rounding].mode;
        op.modifiers = (allowed & ROUNDS) | extra;
        const char *fragment = format("%s%s%s%s%s", root, allowed & ROUNDS ? roundings[rounding].name : "",
                                      allowed & ROUNDS && to_whole ? "i" : "",
                                      extra == FLUSHES ? ".ftz"
                                      : extra          ? ".sat"
                                                       : "",
                                      operands);
        sweep(inputs, fragment, op.to, reference, &op);
    }
}

#define BOTH_ZERO (a == 0 && b == 0)
#define UNORDERED (isnan(a) || isnan(b))

/* X(name, root, operands, modifiers, expected value) */
/* clang-format off */
#define CASES(X) \
    X(add,      "add",      "$, $0, $1",     ALL,              a + b) \
    X(plain,    "add",      "$, $0, $1",     0,                a + b) \
    X(decimal,  "add",      "$, $0, -1.25e+2", 0,              a - 125) \
    X(sub,      "sub",      "$, $0, $1",     ALL,              a - b) \
    X(mul,      "mul",      "$, $0, $1",     ALL,              (a * b)) \
    X(fma,      "fma",      "$, $0, $1, $2", ALL,              fma(a, b, c)) \
    X(div,      "div",      "$, $0, $1",     ROUNDS | FLUSHES, a / b) \
    X(rcp,      "rcp",      "$, $0",         ROUNDS | FLUSHES, 1 / a) \
    X(sqrt,     "sqrt",     "$, $0",         ROUNDS | FLUSHES, sqrt(a)) \
    X(abs,      "abs",      "$, $0",         FLUSHES,          fabs(a)) \
    X(neg,      "neg",      "$, $0",         FLUSHES,          -a) \
    X(min,      "min",      "$, $0, $1",     FLUSHES,          BOTH_ZERO ? -(-a - b) : fmin(a, b)) \
    X(max,      "max",      "$, $0, $1",     FLUSHES,          BOTH_ZERO ? a + b : fmax(a, b)) \
    X(copysign, "copysign", "$, $0, $1",     0,                copysign(b, a)) \
    X(mov,      "mov",      "$, $0",         0,                a) \
    X(eq,       "setp.eq",  "%p, $0, $1",    FLUSHES,          a == b) \
    X(ne,       "setp.ne",  "%p, $0, $1",    FLUSHES,          !UNORDERED && a != b) \
    X(lt,       "setp.lt",  "%p, $0, $1",    FLUSHES,          a < b) \
    X(le,       "setp.le",  "%p, $0, $1",    FLUSHES,          a <= b) \
    X(gt,       "setp.gt",  "%p, $0, $1",    FLUSHES,          a > b) \
    X(ge,       "setp.ge",  "%p, $0, $1",    FLUSHES,          a >= b) \
    X(equ,      "setp.equ", "%p, $0, $1",    FLUSHES,          UNORDERED || a == b) \
    X(neu,      "setp.neu", "%p, $0, $1",    FLUSHES,          UNORDERED || a != b) \
    X(ltu,      "setp.ltu", "%p, $0, $1",    FLUSHES,          UNORDERED || a < b) \
    X(leu,      "setp.leu", "%p, $0, $1",    FLUSHES,          UNORDERED || a <= b) \
    X(gtu,      "setp.gtu", "%p, $0, $1",    FLUSHES,          UNORDERED || a > b) \
    X(geu,      "setp.geu", "%p, $0, $1",    FLUSHES,          UNORDERED || a >= b) \
    X(num,      "setp.num", "%p, $0, $1",    FLUSHES,          !UNORDERED) \
    X(nan,      "setp.nan", "%p, $0, $1",    FLUSHES,          UNORDERED)
/* clang-format on */

#define REFERENCE(name, real, value)                    \
    static real name##_##real(real a, real b, real c) { \
        (void)b, (void)c;                               \
        return value;                                   \
    }
#define X(name, root, operands, modifiers, value) REFERENCE(name, float, value) REFERENCE(name, double, value)
CASES(X)
#undef X

static void sweep_arithmetic(const char *root, const char *operands, unsigned allowed, operation op) {
    for (const value_type *const *type = TYPES(&F32, &F64); *type; type++) {
        op.from = *type;
        op.to = operands[0] == '%' ? &PRED : *type;
        sweep_modifiers(root, instantiate(format(".# %s;", operands), *type),
                        *type == &F32 ? allowed : allowed & ROUNDS, op, expect_arithmetic);
    }
}

static void sweep_conversion(const value_type *from, const value_type *to, unsigned allowed) {
    const char *rest = format(".%s.%s %s, %s0;", to->name, from->name, register_for(to), register_for(from));
    sweep_modifiers("cvt", rest, allowed, (operation){.from = from, .to = to}, expect_conversion);
}

static void sweep_conversions(void) {
    for (const value_type *const *integer = TYPES(&S8, &U8, &S16, &U16, &S32, &U32, &S64, &U64); *integer;
         integer++) {
        sweep_conversion(*integer, &F32, ROUNDS);
        sweep_conversion(*integer, &F64, ROUNDS);
        sweep_conversion(&F32, *integer, ROUNDS | FLUSHES);
        sweep_conversion(&F64, *integer, ROUNDS);
    }
    sweep_conversion(&F32, &F32, ALL);
    sweep_conversion(&F32, &F32, FLUSHES | SATURATES);
    sweep_conversion(&F64, &F64, ROUNDS);
    sweep_conversion(&F64, &F32, ALL);
    sweep_conversion(&F32, &F64, FLUSHES);
}

static sweep_inputs inputs_from(const void *values, size_t size, unsigned count) {
    uint64_t bits[32] = {0};
    CHECK(count <= COUNT_OF(bits));
    for (unsigned i = 0; i < count; i++)
        memcpy(&bits[i], (const char *)values + i * size, size);
    return sweep_inputs_create(bits, count);
}

int main(void) {
    start_device();
    singles = inputs_from(single_edges, sizeof(float), COUNT_OF(single_edges));
    doubles = inputs_from(double_edges, sizeof(double), COUNT_OF(double_edges));
    integers = sweep_inputs_create(integer_edges, COUNT_OF(integer_edges));
#define X(name, root, operands, modifiers, value) \
    sweep_arithmetic(root, operands, modifiers,   \
                     (operation){.in_single = name##_float, .in_double = name##_double});
    CASES(X)
#undef X
    sweep_conversions();
    sweep_inputs_destroy(singles);
    sweep_inputs_destroy(doubles);
    sweep_inputs_destroy(integers);
}
