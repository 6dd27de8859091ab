#include "ptx/interp/lower.h"

#include "ptx/interp/float_modes.h"
#include "ptx/interp/handlers.h"
#include "ptx/interp/transfer.h"
#include "ptx/machine/registers.h"

#include <stdlib.h>

_Static_assert((int)SPARE_FLUSHED_C < (int)SPARE_ROWS, "the machine allocates every spare row");

static interp_op lower_instruction(const ptx_instruction *in, ptx_value spare) {
    /* An instruction with no guard has VALUE_ZERO for one, so flipping it lets every lane run. */
    interp_op op = {.in = in,
                    .guard = in->guard,
                    .guard_flip = in->guard_negated || !is_guarded(in) ? ALL_LANES : 0,
                    .spare = spare};
    if (in->opcode == OP_bra) {
        op.target = in->target;
    } else {
        op.result = in->result;
        op.a = in->a;
        op.b = in->b;
        op.c = in->c;
    }
    op.run = transfer_fast_handler(in);
    if (!op.run)
        op.run = handler_for(in->opcode, in->type);
    if (needs_float_modes(in)) {
        op.wrapped = op.run;
        op.run = run_with_float_modes;
    }
    return op;
}

const interp_op *lower_function(const ptx_program *program, const ptx_function *function) {
    interp_op *code = malloc(function->code.count * sizeof *code);
    if (!code)
        return NULL;
    for (size_t pc = 0; pc < function->code.count; pc++)
        code[pc] = lower_instruction(&function->code.items[pc], function->body->value_count);
    void *earlier = NULL;
    if (atomic_compare_exchange_strong(&program->translations[function->index], &earlier, code))
        return code;
    free(code);
    return earlier;
}
