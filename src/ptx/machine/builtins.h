/* The functions that a GPU's driver supplies to kernels. */
#ifndef CUPRIC_PTX_MACHINE_BUILTINS_H
#define CUPRIC_PTX_MACHINE_BUILTINS_H

#include "ptx/machine/machine.h"

/* One lane's call. */
typedef struct {
    ptx_warp *warp;
    const ptx_instruction *in;
    unsigned lane;
    const uint64_t *arguments;
} builtin_call;

/* False after a fault. */
bool builtin_run(ptx_builtin builtin, const builtin_call *call, uint64_t *result);

#endif
