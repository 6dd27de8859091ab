/* Scheduling within a warp. Each lane has its own pc. The ready lanes with the lowest pc run together until
 * they reach or pass other lanes, which is how paths that have diverged meet again. Lanes inside a call run
 * before the lanes of its caller. */
#ifndef CUPRIC_PTX_MACHINE_WARP_H
#define CUPRIC_PTX_MACHINE_WARP_H

#include "ptx/machine/machine.h"

/* After this many backward branches lanes yield, in case they are waiting for other lanes or warps. */
enum { LOOPS_PER_TURN = 4096, LOOPS_WHILE_POLLING = 32 };

/* Lanes that run together. */
typedef struct {
    uint32_t lanes, pc;
    uint32_t next_pc; /* the lowest pc among the function's other ready lanes, or UINT32_MAX */
} ptx_path;

/* Runs until every lane has exited, yielded or begun to wait. False when the grid has stopped. */
bool warp_take_turn(ptx_warp *warp);

/* Chooses the ready lanes that run next, and makes their function and its rows the warp's current ones. */
ptx_path warp_next_path(ptx_warp *warp);

static inline void warp_set_pc(ptx_warp *warp, uint32_t lanes, uint32_t pc) {
    if (lanes == ALL_LANES) {
        FOR_ALL_LANES (lane)
            warp->pc[lane] = pc;
        return;
    }
    FOR_EACH_LANE (lane, lanes)
        warp->pc[lane] = pc;
}

/* The lanes stop until the warp's next turn. */
static inline ptx_step warp_yield(ptx_warp *warp, uint32_t lanes) {
    warp->ready &= ~lanes;
    warp->yielded |= lanes;
    return STEP_PAUSE;
}

/* For each backward branch, call or return. True if the lanes have now yielded. */
static inline bool warp_count_loop(ptx_warp *warp, uint32_t lanes) {
    if (--warp->loops_left)
        return false;
    warp->loops_left = LOOPS_PER_TURN;
    warp_yield(warp, lanes);
    return true;
}

/* Takes the lanes out of the ready ones, and records the instruction at which they wait. */
static inline void warp_begin_wait(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes) {
    const ptx_wait wait = {in, warp->function, warp->rows};
    if (lanes == ALL_LANES)
        FOR_ALL_LANES (lane)
            warp->waits[lane] = wait;
    else
        FOR_EACH_LANE (lane, lanes)
            warp->waits[lane] = wait;
    warp->ready &= ~lanes;
}

/* The lanes leave the kernel at `in`. The caller must then release any collective that was waiting for them.
 */
void warp_exit(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes);

ptx_operation warp_jump;

#endif
