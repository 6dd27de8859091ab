/* Calls, and each lane's stack of frames in its local memory. */
#ifndef CUPRIC_PTX_MACHINE_CALL_H
#define CUPRIC_PTX_MACHINE_CALL_H

#include "ptx/machine/machine.h"

/* A return from the kernel itself gives STEP_EXIT. */
ptx_operation call_enter, call_return, call_alloca, call_restore_stack;

/* Returns ready lanes that are deepest in calls and in the same function, and makes that function current. */
uint32_t call_choose_lanes(ptx_warp *warp);

/* How many bytes of its local memory the lane may use. */
uint32_t call_stack_top(const ptx_warp *warp, unsigned lane);

/* Empties the stacks, for the next warp that uses this storage. */
void calls_restart(struct ptx_calls *calls);
void calls_destroy(struct ptx_calls *calls);

#endif
