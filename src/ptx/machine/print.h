/* A kernel's printf. */
#ifndef CUPRIC_PTX_MACHINE_PRINT_H
#define CUPRIC_PTX_MACHINE_PRINT_H

#include "ptx/machine/builtins.h"

/* vprintf. Its result is the number of arguments that it used, or -1 for a null format. False after a fault.
 */
bool print_run(const builtin_call *call, uint64_t *result);

#endif
