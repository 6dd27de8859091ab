/* Synchronisation between threads. All of it is reported to the observer. */
#ifndef CUPRIC_PTX_MACHINE_SYNC_H
#define CUPRIC_PTX_MACHINE_SYNC_H

#include "ptx/machine/machine.h"

/* barrier.c */
ptx_operation barrier_sync, barrier_arrive, barrier_popc, barrier_and, barrier_or;
/* Acts on a warp that has exited, or whose lanes have all reached a barrier. False after a fault. */
bool barrier_after_turn(ptx_warp *warp);

/* mbarrier.c */
ptx_operation mbarrier_init, mbarrier_arrive, mbarrier_drop, mbarrier_test_token, mbarrier_test_parity;

/* collective.c. When all the members of a warp-wide instruction have reached it, this writes their results.
 * Each member's instruction and rows are in the warp's `waits`. */
typedef void collective_finisher(ptx_warp *warp, uint32_t members);
ptx_step collective_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t active,
                         collective_finisher *finish);
/* Finishes every collective whose members have all arrived, and makes them ready. */
void collective_release(ptx_warp *warp, collective_finisher *finish);

/* fence.c */
ptx_operation sync_fence;
/* For instructions whose condition always holds here. */
ptx_operation sync_without_waiting;

#endif
