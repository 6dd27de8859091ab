/* Instructions that order accesses and wait for no thread. */
#include "ptx/machine/events.h"
#include "ptx/machine/sync.h"

/* The host has one coherent memory, so its strongest fence serves for every scope and ordering. */
ptx_step sync_fence(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    observe(warp, in, active, EVENT_FENCE);
    atomic_thread_fence(memory_order_seq_cst);
    return STEP_NEXT;
}

ptx_step sync_without_waiting(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    observe(warp, in, active, EVENT_OTHER_SYNC);
    return STEP_NEXT;
}
