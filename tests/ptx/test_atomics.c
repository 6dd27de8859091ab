/* What each atom and red stores and returns, in global and shared memory. Contention is in test_kernels.c. */
#include "sweep.h"

#include <float.h>
#include <math.h>

/* As floats: zeros, subnormals, ones and an infinity. */
static const uint64_t edges[] = {0,
                                 1,
                                 5,
                                 0x3f800000,
                                 0x7f800000,
                                 0x80000000,
                                 0xbfc00000,
                                 0xffffffff,
                                 0x3ff0000000000000,
                                 0x8000000000000000,
                                 0xc008000000000001,
                                 UINT64_MAX};

typedef struct {
    const char *name;
    const value_type *type;
    bool shared;
} atomic;

static float flushed_unless(bool shared, float value) {
    return !shared && fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static uint64_t float_sum(uint64_t a, uint64_t b, const atomic *op) {
    union {
        uint64_t bits;
        float single;
        double whole;
    } x = {a}, y = {b};
    if (op->type == &F64)
        x.whole += y.whole;
    else
        x.single = flushed_unless(op->shared, flushed_unless(op->shared, x.single) +
                                                  flushed_unless(op->shared, y.single));
    return x.bits;
}

static bool expect_stored(const uint64_t *in, const void *details, uint64_t *expected) {
    const atomic *op = details;
    uint64_t mask = UINT64_MAX >> (64 - op->type->width), a = in[0] & mask, b = in[1] & mask;
    uint64_t sign = op->type->kind == 's' ? mask / 2 + 1 : 0;
    bool less = (a ^ sign) < (b ^ sign);
    const struct {
        const char *name;
        uint64_t value;
    } results[] = {{"add", op->type->kind == 'f' ? float_sum(a, b, op) : a + b},
                   {"min", less ? a : b},
                   {"max", less ? b : a},
                   {"inc", less ? a + 1 : 0},
                   {"dec", a && a <= b ? a - 1 : b},
                   {"and", a & b},
                   {"or", a | b},
                   {"xor", a ^ b},
                   {"exch", b},
                   {"cas", a == b ? in[2] : a}};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (strcmp(results[i].name, op->name) == 0) {
            *expected = results[i].value;
            return true;
        }
    return false;
}

static bool expect_old(const uint64_t *in, const void *details, uint64_t *expected) {
    (void)details;
    *expected = in[0];
    return true;
}

static void sweep_atomic(const sweep_inputs *inputs, atomic op) {
    const char *space = op.shared ? "shared" : "global";
    const char *cell = op.shared ? "mov.u32 %n, %tid.x; mov.u64 %d3, ours; mad.wide.u32 %d3, %n, 8, %d3;"
                                 : "cvta.to.global.u64 %d3, %out;";
    bool swaps = strcmp(op.name, "cas") == 0, has_red = !swaps && strcmp(op.name, "exch") != 0;
    char store[256], atom[256], read_back[64];
    snprintf(store, sizeof store, "%s st.%s.# [%%d3], $0;", cell, space);
    snprintf(atom, sizeof atom, "atom.%s.%s.# $, [%%d3], $1%s;", space, op.name, swaps ? ", $2" : "");
    snprintf(read_back, sizeof read_back, "ld.volatile.%s.# $, [%%d3];", space);
    sweep(inputs, instantiate(format("%s %s", store, atom), op.type), op.type, expect_old, NULL);
    sweep(inputs, instantiate(format("%s %s %s", store, atom, read_back), op.type), op.type, expect_stored,
          &op);
    if (has_red) {
        const char *pattern =
            format("%s red.relaxed.gpu.%s.%s.# [%%d3], $1; %s", store, space, op.name, read_back);
        sweep(inputs, instantiate(pattern, op.type), op.type, expect_stored, &op);
    }
}

int main(void) {
    const struct {
        const char *name;
        const value_type *const *types;
    } operations[] = {{"add", TYPES(&U32, &S32, &U64, &F32, &F64)},
                      {"min", TYPES(&U32, &S32, &U64, &S64)},
                      {"max", TYPES(&U32, &S32, &U64, &S64)},
                      {"inc", TYPES(&U32)},
                      {"dec", TYPES(&U32)},
                      {"and", TYPES(&B32, &B64)},
                      {"or", TYPES(&B32, &B64)},
                      {"xor", TYPES(&B32, &B64)},
                      {"exch", TYPES(&B32, &B64)},
                      {"cas", TYPES(&B32, &B64)}};
    start_device();
    sweep_inputs inputs = sweep_inputs_create(edges, COUNT_OF(edges));
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        for (const value_type *const *type = operations[i].types; *type; type++) {
            sweep_atomic(&inputs, (atomic){operations[i].name, *type, false});
            sweep_atomic(&inputs, (atomic){operations[i].name, *type, true});
        }
    sweep_inputs_destroy(inputs);
}
