/* Translating a function's IR into ops. There is one op for each instruction, so a pc indexes both. */
#ifndef CUPRIC_PTX_INTERP_LOWER_H
#define CUPRIC_PTX_INTERP_LOWER_H

#include "ptx/interp/op.h"

/* Lowers a function and keeps the ops in the program, which frees them. Threads may race to do it, and all
 * get the same ops. Null if there is no memory. */
const interp_op *lower_function(const ptx_program *program, const ptx_function *function);

/* A function is lowered when it first runs, so one that never does costs nothing. */
static inline const interp_op *lowered_code(const ptx_program *program, const ptx_function *function) {
    const interp_op *code =
        atomic_load_explicit(&program->translations[function->index], memory_order_acquire);
    return code ? code : lower_function(program, function);
}

#endif
