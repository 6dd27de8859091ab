/* The interpreter's own form of an instruction. */
#ifndef CUPRIC_PTX_INTERP_OP_H
#define CUPRIC_PTX_INTERP_OP_H

#include "ptx/machine/machine.h"
#include "ptx/machine/simd.h"

typedef struct interp_op interp_op;

/* Runs an op for the `active` lanes, of which there is at least one. */
typedef ptx_step interp_handler(ptx_warp *warp, const interp_op *op, uint32_t active);

/* It repeats the operands that the common handlers need, so that they never touch the IR. */
struct interp_op {
    interp_handler *run;
    interp_handler *wrapped; /* what `run` calls, if that is run_with_float_modes */
    const ptx_instruction *in;
    uint32_t guard_flip; /* lanes run where `guard ^ guard_flip` is set */
    union {
        struct {
            ptx_value result, a, b, c;
        };
        uint32_t target; /* of `bra` */
    };
    ptx_value guard;
    ptx_value spare; /* the first of the function's SPARE_ROWS */
};

/* The uses of the spare rows. */
enum {
    SPARE_RESULT,    /* a result of which only some lanes are kept */
    SPARE_FLUSHED_A, /* the inputs, with their subnormals flushed */
    SPARE_FLUSHED_B,
    SPARE_FLUSHED_C,
};

/* Defines the SIMD variants of the inline handler NAME_body. */
#define SIMD_HANDLER(name) \
    SIMD_VARIANTS(ptx_step, name, (ptx_warp * warp, const interp_op *op, uint32_t active), (warp, op, active))

#endif
