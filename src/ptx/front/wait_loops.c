/* Waiting for an mbarrier is a loop of the kernel's own, which may have a time limit or watch something else
 * too. This finds the loops that have no such way out, by following every path from a test that has failed.
 */
#include "ptx/front/analysis.h"

#include <string.h>

/* A loop that is larger than these allow counts as having a way out. */
enum { MAX_STEPS = 256, MAX_TESTS = 4, MAX_KNOWN = 8 };

/* Compilers turn the test's predicate into 0 or 1 and back, so no other value is followed. */
typedef enum { IS_0, IS_1, UNKNOWN } flag;

typedef struct {
    size_t count;
    struct {
        uint16_t row;
        flag value;
    } items[MAX_KNOWN];
} known_flags;

typedef struct {
    const ptx_instruction *code;
    const row_facts *rows;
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
    if (in->opcode == OP_nanosleep || in->opcode == OP_clock || in->opcode == OP_fence)
        return true;
    /* The operands of those that modify memory, or wait for a warp or at a barrier. */
    return in->results && !strpbrk(ptx_opcodes[in->opcode].operands, "mkb");
}

static flag flag_in(const search *self, const known_flags *known, unsigned row) {
    if (self->rows[row].is_constant)
        return self->rows[row].value <= 1 ? (flag)self->rows[row].value : UNKNOWN;
    for (size_t i = 0; i < known->count; i++)
        if (known->items[i].row == row)
            return known->items[i].value;
    return UNKNOWN;
}

static void set_flag(known_flags *known, unsigned row, flag value) {
    size_t i = 0;
    while (i < known->count && known->items[i].row != row)
        i++;
    if (i == known->count && (value == UNKNOWN || i == MAX_KNOWN))
        return;
    known->items[i].row = row;
    known->items[i].value = value;
    known->count = max_size(known->count, i + 1);
}

static flag result_of(const search *self, const known_flags *known, const ptx_instruction *in) {
    flag a = flag_in(self, known, in->operand[1]), b = flag_in(self, known, in->operand[2]),
         c = flag_in(self, known, in->operand[3]);
    if (a == UNKNOWN || b == UNKNOWN || c == UNKNOWN || in->flush)
        return UNKNOWN;
    switch (in->opcode) {
    case OP_mov:
    case OP_pmov:
    case OP_int_to_int:
        return a;
    case OP_selp:
        return c ? a : b;
    case OP_eq:
    case OP_pnot:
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
    flag guard = flag_in(self, known, in->guard);
    return guard == UNKNOWN ? UNKNOWN : guard != (in->guard_flip != 0);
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
            bool stays = stays_in_loop(self, self->code + in->immediate, known);
            if (!stays || runs == IS_1)
                return stays;
        } else if (is_test(in) && runs == IS_1) {
            if (was_reached(self, in) || self->test_count == MAX_TESTS)
                return was_reached(self, in);
            self->tests[self->test_count++] = in;
            known.count = 0;
            set_flag(&known, in->operand[0], IS_0);
        } else if (changes_only_registers(in)) {
            flag result = runs == IS_1 ? result_of(self, &known, in) : UNKNOWN;
            for (unsigned i = 0; i < in->results; i++)
                set_flag(&known, in->operand[i], result);
            set_flag(&known, in->second, UNKNOWN);
        } else {
            return false;
        }
    }
    return false;
}

void wait_loops_mark(ptx_function *function, const row_facts *rows) {
    ptx_instruction *code = function->code.items;
    for (ptx_instruction *in = code; in < code + function->code.count; in++)
        if (is_test(in))
            in->loops_until_open = stays_in_loop(&(search){.code = code, .rows = rows}, in, (known_flags){0});
}
