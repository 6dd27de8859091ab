/* Running one warp. Each lane has its own place in the code. The lanes that are furthest behind run together
 * until they reach or pass the next lanes, which is how paths that parted meet again. */
#include "cpu/ptx/machine.h"

#include <stdarg.h>
#include <stdio.h>

/* Lanes that have looped this often stand aside, in case they are waiting for other lanes or warps. */
enum { LOOPS_PER_TURN = 4096 };

typedef struct {
    uint32_t lanes, pc;
    uint32_t next_waiting; /* the lowest pc among the other ready lanes */
} path;

void grid_stop(ptx_grid *grid) {
    if (!atomic_exchange(&grid->stopped, true))
        grid->fault = error_save();
}

ptx_step warp_fault(ptx_warp *warp, const ptx_instruction *in, unsigned lane, CUresult code,
                    const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    ptx_worker *worker = warp->worker;
    const uint32_t *block = worker->block_index;
    unsigned thread = warp->first_thread + lane;
    error_record(code, "kernel %.300s, block (%u,%u,%u), thread (%u,%u,%u), PTX line %u: %s",
                 worker->launch->kernel->name, block[0], block[1], block[2], worker->thread_index[0][thread],
                 worker->thread_index[1][thread], worker->thread_index[2][thread], in->line, what);
    grid_stop(worker->grid);
    return STEP_FAULT;
}

static path hindmost_path(const ptx_warp *warp) {
    path found = {0, UINT32_MAX, UINT32_MAX};
    FOR_EACH_LANE (lane, warp->ready) {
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

static path next_path(const ptx_warp *warp) {
    uint32_t differences = 0;
    FOR_ALL_LANES (lane)
        differences |= warp->pc[lane] ^ warp->pc[0];
    return differences ? hindmost_path(warp) : (path){warp->ready, warp->pc[0], UINT32_MAX};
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

/* A barrier waits for every thread that has not exited, so two of them in use at once wait for each other. */
static bool arrive(ptx_warp *warp, const ptx_instruction *in, uint32_t lanes) {
    const ptx_instruction *other = warp->worker->barrier;
    if (other && other->immediate != in->immediate) {
        warp_fault(warp, in, __builtin_ctz(lanes), CUDA_ERROR_LAUNCH_FAILED,
                   "barrier %u can never complete: other threads wait at barrier %u on line %u",
                   (unsigned)in->immediate, (unsigned)other->immediate, other->line);
        return false;
    }
    warp->worker->barrier = other ? other : in;
    warp->at_barrier |= lanes;
    return true;
}

/* Runs until the path's lanes part, stop, or catch up with others. False after a fault. */
static bool run_path(ptx_warp *warp, path now, unsigned *loops_left) {
    const ptx_instruction *code = warp->worker->launch->kernel->code.items;
    while (now.lanes && now.pc < now.next_waiting) {
        const ptx_instruction *in = &code[now.pc++];
        uint32_t active = now.lanes & ((uint32_t)warp->rows[in->guard][0] ^ in->guard_flip);
        ptx_step step = active ? in->run(warp, in, active) : STEP_NEXT;
        if (step == STEP_NEXT)
            continue;
        if (step == STEP_BRANCH) {
            uint32_t target = (uint32_t)in->immediate;
            if (target < now.pc && --*loops_left == 0) {
                *loops_left = LOOPS_PER_TURN;
                warp->ready &= ~active;
                warp->yielded |= active;
            } else if (active == now.lanes) {
                now.pc = target;
                continue;
            }
            park(warp, active, target);
            now.lanes &= ~active;
            break;
        }
        if (step == STEP_FAULT || (step == STEP_BARRIER && !arrive(warp, in, active)))
            return false;
        park(warp, active, now.pc);
        warp->ready &= ~active;
        now.lanes &= ~active;
    }
    park(warp, now.lanes, now.pc);
    return true;
}

bool warp_run(ptx_warp *warp) {
    unsigned loops_left = LOOPS_PER_TURN;
    warp->ready |= warp->yielded;
    warp->yielded = 0;
    while (warp->ready)
        if (!run_path(warp, next_path(warp), &loops_left))
            return false;
    return !atomic_load_explicit(&warp->worker->grid->stopped, memory_order_relaxed);
}
