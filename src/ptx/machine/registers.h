/* A function's rows for one warp: its registers, and the values of its constants. */
#ifndef CUPRIC_PTX_MACHINE_REGISTERS_H
#define CUPRIC_PTX_MACHINE_REGISTERS_H

#include "ptx/machine/machine.h"

/* A back end's temporaries. These rows follow the function's own, from its `value_count` on. */
enum { SPARE_ROWS = 4 };
_Static_assert(BUILT_IN_VALUES + MAX_VALUES + SPARE_ROWS <= UINT16_MAX, "every row has a ptx_value");

/* Allocates the rows, and fills in the launch constants. Null after stopping the grid. */
ptx_row *registers_create(const ptx_warp *warp, const ptx_function *function);
void registers_set_warp_constants(const ptx_warp *warp, const ptx_function *function, ptx_row *rows);
/* Fills with UNSET_BYTE the registers that the function may read before it writes them. */
void registers_unset(const ptx_function *function, ptx_row *rows, uint32_t lanes);

ptx_operation registers_read_clock;

#endif
