/* A kernel waits for an mbarrier in a loop of its own, which may also have a time limit or watch something
 * else. This finds the loops that have no such way out, by following every path from a test that has failed.
 * Only those can be reported as deadlocked. */
#include "ptx/front/analysis.h"

/* A loop that is larger than these allow counts as having a way out. */
enum { MAX_STEPS = 256, MAX_TESTS = 4, MAX_KNOWN = 8 };

/* Compilers turn the test's predicate into 0 or 1 and back, so no other value is followed. */
typedef enum { IS_0, IS_1, UNKNOWN } flag;

typedef struct {
    size_t count;
    struct {
        ptx_value value;
        flag state;
    } items[MAX_KNOWN];
} known_flags;

typedef struct {
    const ptx_instruction *code;
    const value_facts *facts;
    unsigned steps;
    size_t test_count;
    const ptx_instruction *tests[MAX_TESTS];
} search;

static bool is_test(const ptx_instruction *in) {
    return in->opcode == OP_mbarrier_test || in->opcode == OP_mbarrier_try ||
           in->opcode == OP_mbarrier_try_for || in->opcode == OP_mbarrier_test_parity ||
           in->opcode == OP_mbarrier_try_parity || in->opcode == OP_mbarrier_parity_for;
}

static bool changes_only_registers(const ptx_instruction *in) {
    if (in->opcode == OP_nanosleep || in->opcode == OP_read_clock || in->opcode == OP_fence)
        return true;
    const ptx_opcode_info *opcode = opcode_of(in);
    return opcode->roles[0].direction == ROLE_OUTPUT && !(opcode->effects & (STORES | SYNCHRONISES));
}

static flag flag_in(const search *self, const known_flags *known, ptx_value value) {
    if (self->facts[value].is_literal)
        return self->facts[value].bits <= 1 ? (flag)self->facts[value].bits : UNKNOWN;
    for (size_t i = 0; i < known->count; i++)
        if (known->items[i].value == value)
            return known->items[i].state;
    return UNKNOWN;
}

static void set_flag(known_flags *known, ptx_value value, flag state) {
    size_t i = 0;
    while (i < known->count && known->items[i].value != value)
        i++;
    if (i == known->count && (state == UNKNOWN || i == MAX_KNOWN))
        return;
    known->items[i].value = value;
    known->items[i].state = state;
    known->count = max_size(known->count, i + 1);
}

static flag result_of(const search *self, const known_flags *known, const ptx_instruction *in) {
    flag a = flag_in(self, known, in->a), b = flag_in(self, known, in->b),
         predicate = flag_in(self, known, in->predicate);
    if (a == UNKNOWN || b == UNKNOWN || predicate == UNKNOWN || in->ftz)
        return UNKNOWN;
    switch (in->opcode) {
    case OP_mov:
    case OP_pmov:
    case OP_int_to_int:
        return a;
    case OP_selp:
        return predicate ? a : b;
    case OP_pnot:
        return !a;
    case OP_eq:
        return a == b;
    case OP_ne:
        return a != b;
    case OP_and:
        return a & b;
    default:
        return UNKNOWN;
    }
}

static flag is_run(const search *self, const known_flags *known, const ptx_instruction *in) {
    if (!is_guarded(in))
        return IS_1;
    flag guard = flag_in(self, known, in->guard);
    return guard == UNKNOWN ? UNKNOWN : guard != in->guard_negated;
}

static bool was_reached(const search *self, const ptx_instruction *test) {
    for (size_t i = 0; i < self->test_count; i++)
        if (self->tests[i] == test)
            return true;
    return false;
}

/* Whether every path from `in` comes to a test, having changed nothing but registers. */
static bool stays_in_loop(search *self, const ptx_instruction *in, known_flags known) {
    for (; self->steps++ < MAX_STEPS; in++) {
        flag runs = is_run(self, &known, in);
        if (runs == IS_0)
            continue;
        if (in->opcode == OP_bra) {
            bool stays = stays_in_loop(self, self->code + in->target, known);
            if (!stays || runs == IS_1)
                return stays;
        } else if (is_test(in) && runs == IS_1) {
            if (was_reached(self, in) || self->test_count == MAX_TESTS)
                return was_reached(self, in);
            self->tests[self->test_count++] = in;
            known.count = 0;
            set_flag(&known, in->result, IS_0);
        } else if (changes_only_registers(in)) {
            flag result = runs == IS_1 ? result_of(self, &known, in) : UNKNOWN;
            for (const ptx_value *output = in->outputs; output < in->outputs + MAX_OUTPUTS; output++)
                set_flag(&known, *output, output == &in->result ? result : UNKNOWN);
        } else {
            return false;
        }
    }
    return false;
}

void wait_loops_mark(ptx_function *function, const value_facts *facts) {
    ptx_instruction *code = function->code.items;
    for (ptx_instruction *in = code; in < code + function->code.count; in++)
        if (is_test(in))
            in->waits_only = stays_in_loop(&(search){.code = code, .facts = facts}, in, (known_flags){0});
}
