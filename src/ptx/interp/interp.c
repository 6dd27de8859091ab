/* The dispatch loop. */
#include "ptx/interp/interp.h"

#include "ptx/interp/collective.h"
#include "ptx/interp/lower.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/scheduler.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

/* Runs until the path's lanes diverge, stop, or catch up with others. False after a fault. */
static bool run_path(ptx_warp *warp, const interp_op *code, ptx_path path) {
    while (path.pc < path.next_pc) {
        const interp_op *op = &code[path.pc++];
        uint32_t active = path.lanes & ((uint32_t)warp->rows[op->guard][0] ^ op->guard_flip);
        ptx_step step = active ? op->run(warp, op, active) : STEP_NEXT;
        if (step == STEP_NEXT)
            continue;
        if (step == STEP_BRANCH) {
            bool has_yielded = op->target < path.pc && warp_count_loop(warp, active);
            if (!has_yielded && active == path.lanes) {
                path.pc = op->target;
                continue;
            }
            warp_set_pc(warp, active, op->target);
        } else if (step == STEP_JUMPED) {
            warp_count_loop(warp, active);
        } else if (step == STEP_EXIT) {
            warp_exit(warp, op->in, active);
            if (warp->in_collective)
                collective_release(warp, finish_collective);
        } else if (step == STEP_FAULT) {
            return false;
        }
        path.lanes &= step == STEP_PAUSE ? ALL_LANES : ~active;
        break;
    }
    warp_set_pc(warp, path.lanes, path.pc);
    return true;
}

bool interp_execute(ptx_warp *warp) {
    const ptx_program *program = warp->block->launch->program;
    while (warp->ready) {
        ptx_path path = warp_next_path(warp);
        const interp_op *code = lowered_code(program, warp->function);
        if (!code)
            return grid_stop_for_memory(warp->block->grid);
        if (!run_path(warp, code, path))
            return false;
    }
    return true;
}

cupric_status ptx_run(const ptx_launch *launch) {
    return scheduler_run(launch, interp_execute);
}
