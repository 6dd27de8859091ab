/* Stopping a grid. It keeps only its first fault. */
#ifndef CUPRIC_PTX_MACHINE_FAULT_H
#define CUPRIC_PTX_MACHINE_FAULT_H

#include "ptx/machine/machine.h"

/* `in` is an instruction of the warp's current function. Returns STEP_FAULT. */
ptx_step warp_fault(ptx_warp *warp, const ptx_instruction *in, unsigned lane, ptx_fault code,
                    const char *format, ...) PRINTF_LIKE(5);

/* Stops with the calling thread's error record. Both return false. */
bool grid_stop(ptx_grid *grid);
bool grid_stop_for_memory(ptx_grid *grid);

/* For a block in which every thread waits at a barrier or a warp-wide instruction. */
void block_report_deadlock(ptx_block *block);

#endif
