/* Runs a fragment of PTX over every triple of some edge values, and compares each result with plain C.
 * The fragment finds the triple in %h0-2, %r0-2 and %d0-2 (16, 32 and 64 bits), and a small number in %r3.
 * It leaves its result in %h, %r, %d or the predicate %p. */
#ifndef CUPRIC_TESTS_PTX_SWEEP_H
#define CUPRIC_TESTS_PTX_SWEEP_H

#include "../driver/helpers.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    unsigned width; /* 1 for a predicate */
    char kind;      /* b, u, s or f */
} value_type;

static const value_type PRED = {"pred", 1, 'b'}, B8 = {"b8", 8, 'b'}, B16 = {"b16", 16, 'b'},
                        B32 = {"b32", 32, 'b'}, B64 = {"b64", 64, 'b'}, U8 = {"u8", 8, 'u'},
                        U16 = {"u16", 16, 'u'}, U32 = {"u32", 32, 'u'}, U64 = {"u64", 64, 'u'},
                        S8 = {"s8", 8, 's'}, S16 = {"s16", 16, 's'}, S32 = {"s32", 32, 's'},
                        S64 = {"s64", 64, 's'}, F32 = {"f32", 32, 'f'}, F64 = {"f64", 64, 'f'};

#define TYPES(...) ((const value_type *const[]){__VA_ARGS__, NULL})

static inline const char *register_for(const value_type *type) {
    return type->width == 1 ? "%p" : type->width <= 16 ? "%h" : type->width == 32 ? "%r" : "%d";
}

typedef struct {
    uint64_t in[4];
} sweep_case;

/* False where PTX leaves the result to the machine. */
typedef bool sweep_reference(const uint64_t *in, const void *details, uint64_t *expected);

typedef struct {
    sweep_case *cases;
    unsigned count;
    CUdeviceptr inputs, outputs;
} sweep_inputs;

static inline sweep_inputs sweep_inputs_create(const uint64_t *values, unsigned n) {
    sweep_inputs made = {.count = n * n * n};
    made.cases = allocate(made.count * sizeof *made.cases);
    for (unsigned i = 0; i < made.count; i++)
        made.cases[i] =
            (sweep_case){{values[i % n], values[i / n % n], values[i / n / n], next_random() % 70}};
    made.inputs = upload(made.cases, made.count * sizeof *made.cases);
    made.outputs = upload(NULL, made.count * sizeof(uint64_t));
    return made;
}

static inline void sweep_inputs_destroy(sweep_inputs inputs) {
    free(inputs.cases);
    CHECK_OK(call_cuMemFree(inputs.inputs));
    CHECK_OK(call_cuMemFree(inputs.outputs));
}

static inline const char *sweep_kernel(const char *fragment, const value_type *result) {
    static const char before[] =
        PTX_HEADER ".visible .entry sweep(.param .u64 inputs, .param .u64 outputs, .param .u32 count) {\n"
                   ".reg .b16 %h, %h<3>; .reg .b32 %r, %r<4>, %i, %n; .reg .b64 %d, %d<4>, %in, %out;\n"
                   ".reg .pred %p, %p<3>; .local .align 16 .b8 mine[32]; .shared .align 16 .b8 ours[3200];\n"
                   "mov.u32 %i, %tid.x; mov.u32 %n, %ctaid.x; mad.lo.u32 %i, %n, 100, %i;\n"
                   "ld.param.u32 %n, [count]; setp.hs.u32 %p, %i, %n; @%p ret;\n"
                   "ld.param.u64 %in, [inputs]; mad.wide.u32 %in, %i, 32, %in;\n"
                   "ld.param.u64 %out, [outputs]; mad.wide.u32 %out, %i, 8, %out;\n"
                   "ld.v2.u64 {%d0, %d1}, [%in]; ld.v2.u64 {%d2, %d3}, [%in+16];\n"
                   "cvt.u32.u64 %r0, %d0; cvt.u32.u64 %r1, %d1; cvt.u32.u64 %r2, %d2; cvt.u32.u64 %r3, %d3;\n"
                   "cvt.u16.u64 %h0, %d0; cvt.u16.u64 %h1, %d1; cvt.u16.u64 %h2, %d2;\n";
    const char *widen = result->width == 1    ? "selp.u64 %d, 1, 0, %p;"
                        : result->width <= 16 ? "cvt.u64.u16 %d, %h;"
                        : result->width == 32 ? "cvt.u64.u32 %d, %r;"
                                              : "";
    return format("%s%s\n%s st.u64 [%%out], %%d;\n}\n", before, fragment, widen);
}

static inline bool is_nan_bits(uint64_t bits, unsigned width) {
    return width == 32 ? (bits & INT32_MAX) > 0x7f800000 : (bits & INT64_MAX) > 0x7ff0000000000000;
}

static inline void sweep(const sweep_inputs *inputs, const char *fragment, const value_type *result,
                         sweep_reference *reference, const void *details) {
    CUmodule module = load(sweep_kernel(fragment, result));
    sweep_inputs given = *inputs;
    /* Blocks of 100 threads have both full and partial warps. */
    run(function_in(module, "sweep"), (given.count + 99) / 100, 100,
        ARGUMENTS(&given.inputs, &given.outputs, &given.count));
    CHECK_OK(call_cuModuleUnload(module));
    uint64_t *actual = allocate(given.count * sizeof *actual), mask = UINT64_MAX >> (64 - result->width);
    CHECK_OK(call_cuMemcpyDtoH(actual, given.outputs, given.count * sizeof *actual));
    unsigned compared = 0;
    for (unsigned i = 0; i < given.count; i++) {
        const uint64_t *in = given.cases[i].in;
        uint64_t expected;
        if (!reference(in, details, &expected))
            continue;
        compared++;
        bool both_nan = result->kind == 'f' && is_nan_bits(expected, result->width) &&
                        is_nan_bits(actual[i], result->width);
        if ((actual[i] ^ expected) & mask && !both_nan)
            FAIL_TEST("%s of %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 ", %" PRIu64 " is %#" PRIx64
                      ", not %#" PRIx64,
                      fragment, in[0], in[1], in[2], in[3], actual[i], expected & mask);
    }
    free(actual);
    CHECK(compared > given.count / 2);
}

/* Fills in a pattern: # is the type's name and $ its register, as in "add.# $, $0, $1;". */
static inline const char *instantiate(const char *pattern, const value_type *type) {
    char text[1024], *end = text;
    for (; *pattern; pattern++) {
        CHECK(end < text + sizeof text - 8);
        char plain[] = {*pattern, 0};
        end = stpcpy(end, *pattern == '#' ? type->name : *pattern == '$' ? register_for(type) : plain);
    }
    return format("%.*s", (int)(end - text), text);
}

#endif
