/* Running one warp. Each lane has its own place in the code. The lanes that are furthest behind run together
 * until they reach or pass the next lanes, which is how paths that parted meet again. Lanes inside a
 * call are behind those that made it. */
#include "ptx/machine/machine.h"

/* A turn counts one, and so does each loop that it used up. */
enum { EFFORT_PER_POLL = 4096 };

typedef struct {
    uint32_t lanes, pc;
    uint32_t next_waiting; /* the lowest pc among the other ready lanes */
} path;

static path hindmost_path(const ptx_warp *warp, uint32_t lanes) {
    path found = {0, UINT32_MAX, UINT32_MAX};
    FOR_EACH_LANE (lane, lanes) {
        uint32_t pc = warp->pc[lane];
        if (pc < found.pc)
            found = (path){0, pc, found.pc};
        if (pc == found.pc)
            found.lanes |= 1u << lane;
        else if (pc < found.next_waiting)
            found.next_waiting = pc;
    }
    return found;
}

static path next_path(ptx_warp *warp) {
    if (warp->ready & warp->in_calls)
        return hindmost_path(warp, call_choose_lanes(warp));
    warp->function = warp->worker->launch->kernel;
    warp->rows = warp->kernel_rows;
    uint32_t differences = 0;
    FOR_ALL_LANES (lane)
        differences |= warp->pc[lane] ^ warp->pc[0];
    return differences ? hindmost_path(warp, warp->ready) : (path){warp->ready, warp->pc[0], UINT32_MAX};
}

static void park(ptx_warp *warp, uint32_t lanes, uint32_t pc) {
    if (lanes == ALL_LANES) {
        FOR_ALL_LANES (lane)
            warp->pc[lane] = pc;
        return;
    }
    FOR_EACH_LANE (lane, lanes)
        warp->pc[lane] = pc;
}

ptx_step warp_yield(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    (void)in;
    warp->ready &= ~active;
    warp->yielded |= active;
    return STEP_PAUSE;
}

ptx_step warp_jump(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint32_t index = warp->rows[in->operand[0]][lane];
        if (index >= in->listed)
            return warp_fault(warp, in, lane, PTX_FAULT_INVALID_PC, "jump to entry %u of a table of %u",
                              index, in->listed);
        warp->pc[lane] = warp->function->jump_targets.items[in->immediate + index];
    }
    return STEP_JUMPED;
}

/* True if the lanes have now stood aside. */
static bool count_loop(ptx_warp *warp, uint32_t lanes) {
    if (--warp->loops_left)
        return false;
    warp->loops_left = LOOPS_PER_TURN;
    warp_yield(warp, NULL, lanes);
    return true;
}

/* Lanes may be waiting for those that leave. */
static void retire(ptx_warp *warp, uint32_t lanes) {
    warp->live &= ~lanes;
    warp->ready &= ~lanes;
    if (warp->gathering)
        gather_release(warp);
}

/* Runs until the path's lanes part, stop, or catch up with others. False after a fault. */
static bool run_path(ptx_warp *warp, path now) {
    const ptx_instruction *code = warp->function->code.items;
    while (now.pc < now.next_waiting) {
        const ptx_instruction *in = &code[now.pc++];
        uint32_t active = now.lanes & ((uint32_t)warp->rows[in->guard][0] ^ in->guard_flip);
        ptx_step step = active ? in->run(warp, in, active) : STEP_NEXT;
        if (step == STEP_NEXT)
            continue;
        if (step == STEP_BRANCH) {
            uint32_t target = (uint32_t)in->immediate;
            if (!(target < now.pc && count_loop(warp, active)) && active == now.lanes) {
                now.pc = target;
                continue;
            }
            park(warp, active, target);
        } else if (step == STEP_JUMPED) {
            count_loop(warp, active);
        } else if (step == STEP_EXIT) {
            retire(warp, active);
        } else if (step == STEP_FAULT) {
            return false;
        }
        now.lanes &= step == STEP_PAUSE ? ALL_LANES : ~active;
        break;
    }
    park(warp, now.lanes, now.pc);
    return true;
}

/* Lanes that have stood aside say where the time goes. */
static bool poll_launch(ptx_warp *warp) {
    const ptx_launch *launch = warp->worker->launch;
    const char *reason = launch->poll(launch->watcher);
    warp->worker->effort = 0;
    if (!reason)
        return true;
    warp->ready = warp->yielded;
    warp->function = launch->kernel;
    path now = warp->ready ? next_path(warp) : (path){.lanes = 1};
    warp_fault(warp, &warp->function->code.items[now.pc], __builtin_ctz(now.lanes), PTX_FAULT_FAILED,
               "stopped %s", reason);
    return false;
}

bool warp_run(ptx_warp *warp) {
    warp->loops_left = LOOPS_PER_TURN;
    if (warp->sleeping)
        sleep_wake_lanes(warp);
    warp->ready |= warp->yielded & ~warp->sleeping;
    warp->yielded = warp->sleeping;
    while (warp->ready)
        if (!run_path(warp, next_path(warp)))
            return false;
    ptx_worker *worker = warp->worker;
    worker->effort += 1 + LOOPS_PER_TURN - warp->loops_left + (warp->yielded ? EFFORT_PER_POLL / 8 : 0);
    if (worker->effort >= EFFORT_PER_POLL && !poll_launch(warp))
        return false;
    return !atomic_load_explicit(&worker->grid->stopped, memory_order_relaxed);
}
