/* Directed rounding, .ftz and .sat, applied around a handler that knows nothing of them. */
#ifndef CUPRIC_PTX_INTERP_FLOAT_MODES_H
#define CUPRIC_PTX_INTERP_FLOAT_MODES_H

#include "ptx/interp/op.h"

bool needs_float_modes(const ptx_instruction *in);

/* Runs the op's `wrapped` handler. */
interp_handler run_with_float_modes;

#endif
