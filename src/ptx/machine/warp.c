#include "ptx/machine/warp.h"

#include "ptx/machine/call.h"
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/sleep.h"

/* How often the launch is asked whether to stop. A turn counts as one unit of work, and so does each loop in
 * it. A turn that ends in a yield counts as more, since it may have taken long in few loops. */
enum { WORK_PER_POLL = 4096, WORK_PER_YIELD = WORK_PER_POLL / 8 };

static ptx_path path_with_lowest_pc(const ptx_warp *warp, uint32_t lanes) {
    ptx_path found = {0, UINT32_MAX, UINT32_MAX};
    FOR_EACH_LANE (lane, lanes) {
        uint32_t pc = warp->pc[lane];
        if (pc < found.pc)
            found = (ptx_path){0, pc, found.pc};
        if (pc == found.pc)
            found.lanes |= 1u << lane;
        else if (pc < found.next_pc)
            found.next_pc = pc;
    }
    return found;
}

ptx_path warp_next_path(ptx_warp *warp) {
    if (warp->ready & warp->in_calls)
        return path_with_lowest_pc(warp, call_choose_lanes(warp));
    warp->function = warp->block->launch->kernel;
    warp->rows = warp->kernel_rows;
    uint32_t differences = 0;
    FOR_ALL_LANES (lane)
        differences |= warp->pc[lane] ^ warp->pc[0];
    return differences ? path_with_lowest_pc(warp, warp->ready)
                       : (ptx_path){warp->ready, warp->pc[0], UINT32_MAX};
}

ptx_step warp_jump(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint32_t index = warp->rows[in->index][lane];
        if (index >= in->targets.count)
            return warp_fault(warp, in, lane, PTX_FAULT_INVALID_PC, "jump to entry %u of a table of %u",
                              index, in->targets.count);
        warp->pc[lane] = warp->function->body->jump_targets.items[in->targets.first + index];
    }
    return STEP_JUMPED;
}

void warp_exit(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes) {
    warp->live &= ~lanes;
    warp->ready &= ~lanes;
    observe(warp, in, lanes, EVENT_EXIT);
}

/* False if the launch is to stop. The message then names a lane that has yielded, if there is one, since that
 * lane is in the loop where the kernel is spending its time. */
static bool poll_launch(ptx_warp *warp) {
    const ptx_launch *launch = warp->block->launch;
    const char *reason = launch->poll(launch->watcher);
    warp->block->worker->work_since_poll = 0;
    if (!reason)
        return true;
    warp->ready = warp->yielded;
    warp->function = launch->kernel;
    ptx_path path = warp->ready ? warp_next_path(warp) : (ptx_path){.lanes = 1};
    warp_fault(warp, &warp->function->code.items[path.pc], __builtin_ctz(path.lanes), PTX_FAULT_FAILED,
               "stopped %s", reason);
    return false;
}

bool warp_take_turn(ptx_warp *warp) {
    ptx_grid *grid = warp->block->grid;
    warp->loops_left = LOOPS_PER_TURN;
    if (warp->sleeping)
        sleep_wake_lanes(warp);
    warp->ready |= warp->yielded & ~warp->sleeping;
    warp->yielded = warp->sleeping;
    if (!grid->execute(warp))
        return false;
    ptx_worker *worker = warp->block->worker;
    worker->work_since_poll += 1 + LOOPS_PER_TURN - warp->loops_left + (warp->yielded ? WORK_PER_YIELD : 0);
    if (worker->work_since_poll >= WORK_PER_POLL && !poll_launch(warp))
        return false;
    return !atomic_load_explicit(&grid->stopped, memory_order_relaxed);
}
