/* What the front end works out from the whole of a function's IR. */
#ifndef CUPRIC_PTX_FRONT_ANALYSIS_H
#define CUPRIC_PTX_FRONT_ANALYSIS_H

#include "ptx/ir.h"

/* Runs the analyses below on a function that has just been parsed. */
cupric_status analyse_function(ptx_function *function);

/* The analyses share an array of these, indexed by ptx_value. */
typedef struct {
    uint64_t bits; /* of a literal */
    bool is_literal;
    bool is_read;
    uint8_t bytes_read; /* no instruction looks at any bytes above these */
} value_facts;

/* liveness.c. Lists the function's `live_in` registers, and lowers each load's `used_bytes`. */
cupric_status liveness_analyse(ptx_function *function, value_facts *facts);

/* wait_loops.c. Sets `waits_only` on the function's tests of mbarriers. */
void wait_loops_mark(ptx_function *function, const value_facts *facts);

#endif
