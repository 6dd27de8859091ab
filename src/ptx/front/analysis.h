/* What the parser works out from the whole of a function's code. */
#ifndef CUPRIC_PTX_FRONT_ANALYSIS_H
#define CUPRIC_PTX_FRONT_ANALYSIS_H

#include "ptx/ir.h"
#include "ptx/opcodes.h"

#define X(name, ...) OP_##name,
enum { PTX_OPCODES(X) };
#undef X

static inline bool is_guarded(const ptx_instruction *in) {
    return in->guard != ROW_ZERO;
}

typedef struct {
    uint64_t value;
    bool is_constant;
    bool is_read;
    uint8_t bytes_read; /* no instruction looks at any above these */
} row_facts;

/* liveness.c. Lists the function's `unset_registers`, and lowers each load's `used_bytes`. `rows` comes with
 * the constants filled in. */
cupric_status liveness_analyse(ptx_function *function, row_facts *rows);

/* wait_loops.c. Sets `loops_until_open` on the function's tests of mbarriers. */
void wait_loops_mark(ptx_function *function, const row_facts *rows);

#endif
