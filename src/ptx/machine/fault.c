/* Stopping a grid, and saying where it went wrong. */
#include "ptx/machine/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool grid_stop(ptx_grid *grid) {
    if (!atomic_exchange(&grid->stopped, true))
        grid->fault = error_save();
    return false;
}

bool grid_stop_for_memory(ptx_grid *grid) {
    (void)FAIL_NO_MEMORY();
    return grid_stop(grid);
}

static const char *file_name(const ptx_unit *unit, uint32_t number) {
    for (size_t i = 0; i < unit->files.count; i++) {
        const char *name = unit->files.items[i].name;
        if (unit->files.items[i].number == number && name)
            return basename(name);
    }
    return "?";
}

ptx_origin *ptx_origin_of(const ptx_unit *unit, uint32_t line) {
    size_t low = 0;
    for (size_t high = unit->origins.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (unit->origins.items[middle].ptx_line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &unit->origins.items[low - 1] : NULL;
}

/* Leaves `text` alone if the unit does not say. */
static void describe_source(const ptx_unit *unit, const ptx_function *function, uint32_t line, char *text,
                            size_t capacity) {
    const ptx_origin *origin = ptx_origin_of(unit, line);
    if (!origin || origin->ptx_line < function->first_line || !origin->written.line)
        return;
    ptx_place inner = origin->written, outer = origin->inlined;
    if (inner.file == outer.file && inner.line == outer.line)
        snprintf(text, capacity, " (%.60s:%u)", file_name(unit, inner.file), inner.line);
    else
        snprintf(text, capacity, " (%.60s:%u, inlined at %.60s:%u)", file_name(unit, inner.file), inner.line,
                 file_name(unit, outer.file), outer.line);
}

ptx_step warp_fault(ptx_warp *warp, const ptx_instruction *in, unsigned lane, ptx_fault code,
                    const char *format, ...) {
    char what[512], source[192] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    ptx_worker *worker = warp->worker;
    const ptx_launch *launch = worker->launch;
    describe_source(&launch->program->units.items[warp->function->unit], warp->function, in->line, source,
                    sizeof source);
    const uint32_t *block = worker->block_index;
    unsigned thread = warp->first_thread + lane;
    error_record(code, "kernel %.200s, block (%u,%u,%u), thread (%u,%u,%u), PTX line %u%s: %s",
                 launch->kernel->name, block[0], block[1], block[2], worker->thread_index[0][thread],
                 worker->thread_index[1][thread], worker->thread_index[2][thread], in->line, source, what);
    grid_stop(worker->grid);
    return STEP_FAULT;
}

static uint32_t waits_on(const ptx_warp *warp, unsigned lane) {
    const ptx_wait *wait = &warp->waits[lane];
    return wait->rows[warp->gathering >> lane & 1 ? wait->in->base : wait->in->operand[1]][lane];
}

static void describe_wait(const ptx_warp *warp, unsigned lane, char *text, size_t capacity) {
    if (warp->gathering >> lane & 1)
        snprintf(text, capacity, "%s with mask 0x%08x", ptx_opcodes[warp->waits[lane].in->opcode].spelling,
                 waits_on(warp, lane));
    else
        snprintf(text, capacity, "barrier %u", waits_on(warp, lane));
}

static void describe_others(const ptx_worker *worker, const char *unlike, char *text, size_t capacity) {
    char other[64];
    for (const ptx_warp *warp = worker->warps; warp < worker->warps + MAX_WARPS; warp++)
        FOR_EACH_LANE (lane, warp->live) {
            describe_wait(warp, lane, other, sizeof other);
            if (strcmp(other, unlike) != 0) {
                snprintf(text, capacity, "other threads wait at %s on PTX line %u", other,
                         warp->waits[lane].in->line);
                return;
            }
        }
    snprintf(text, capacity, "it expects more threads than are left");
}

void worker_report_deadlock(ptx_worker *worker) {
    ptx_warp *warp = worker->warps;
    while (!warp->live)
        warp++;
    unsigned lane = __builtin_ctz(warp->gathering ? warp->gathering : warp->live);
    char here[64], reason[128];
    describe_wait(warp, lane, here, sizeof here);
    describe_others(worker, here, reason, sizeof reason);
    warp->function = warp->waits[lane].function;
    warp_fault(warp, warp->waits[lane].in, lane, PTX_FAULT_FAILED, "%s can never complete: %s", here, reason);
}
