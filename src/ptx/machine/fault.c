/* Stopping a grid, and saying where it went wrong. */
#include "ptx/machine/fault.h"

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

/* Leaves `text` alone if the unit has no line information for the function. */
static void describe_source(const ptx_unit *unit, const ptx_function *function, uint32_t line, char *text,
                            size_t capacity) {
    const ptx_origin *origin = ptx_origin_of(unit, line);
    if (!origin || origin->ptx_line < function->body->first_line || !origin->written.line)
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
    const ptx_block *block = warp->block;
    const ptx_launch *launch = block->launch;
    describe_source(&launch->program->units.items[warp->function->unit], warp->function, in->line, source,
                    sizeof source);
    error_record(code, "kernel %.200s, block (%u,%u,%u), thread (%u,%u,%u), PTX line %u%s: %s",
                 launch->kernel->name, block->index[0], block->index[1], block->index[2],
                 warp_thread_index(warp, 0)[lane], warp_thread_index(warp, 1)[lane],
                 warp_thread_index(warp, 2)[lane], in->line, source, what);
    grid_stop(block->grid);
    return STEP_FAULT;
}

static void describe_wait(const ptx_warp *warp, unsigned lane, char *text, size_t capacity) {
    const ptx_wait *wait = &warp->waits[lane];
    if (warp->in_collective >> lane & 1)
        snprintf(text, capacity, "%s with mask 0x%08x", opcode_of(wait->in)->spelling,
                 (uint32_t)wait->rows[wait->in->member_mask][lane]);
    else
        snprintf(text, capacity, "barrier %u", (uint32_t)wait->rows[wait->in->barrier][lane]);
}

/* Finds a thread whose wait is described otherwise than `unlike`. */
static void describe_others(const ptx_block *block, const char *unlike, char *text, size_t capacity) {
    char other[64];
    for (const ptx_warp *warp = block->warps; warp < block->warps + block->resident_warps; warp++)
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

void block_report_deadlock(ptx_block *block) {
    ptx_warp *warp = block->warps;
    while (!warp->live)
        warp++;
    unsigned lane = __builtin_ctz(warp->in_collective ? warp->in_collective : warp->live);
    char here[64], reason[128];
    describe_wait(warp, lane, here, sizeof here);
    describe_others(block, here, reason, sizeof reason);
    warp->function = warp->waits[lane].function;
    warp_fault(warp, warp->waits[lane].in, lane, PTX_FAULT_FAILED, "%s can never complete: %s", here, reason);
}
