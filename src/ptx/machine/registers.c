/* A function's rows, and the values of those that no instruction writes. */
#include "base/clock.h"
#include "ptx/interp/scalar.h"
#include "ptx/machine/machine.h"

#include <stdlib.h>

static uint32_t cluster_extent(const ptx_launch *launch, unsigned axis) {
    return launch->cluster[0] ? launch->cluster[axis] : 1;
}

static uint32_t rank_in_cluster(const ptx_worker *worker) {
    uint32_t rank = 0;
    for (unsigned axis = 3; axis-- > 0;) {
        uint32_t extent = cluster_extent(worker->launch, axis);
        rank = rank * extent + worker->block_index[axis] % extent;
    }
    return rank;
}

/* For those that are the same in every lane. */
static uint64_t special_value(const ptx_warp *warp, ptx_special special, unsigned axis) {
    const ptx_worker *worker = warp->worker;
    const ptx_launch *launch = worker->launch;
    switch (special) {
    case SPECIAL_ctaid:
        return worker->block_index[axis];
    case SPECIAL_ntid:
        return launch->block[axis];
    case SPECIAL_nctaid:
        return launch->grid[axis];
    case SPECIAL_warpid:
        return warp->first_thread / PTX_WARP_SIZE;
    case SPECIAL_nwarpid:
        return PTX_MULTIPROCESSOR_WARPS;
    case SPECIAL_smid:
        return worker->number % launch->host_threads;
    case SPECIAL_nsmid:
        return launch->host_threads;
    case SPECIAL_gridid:
        return worker->grid->serial;
    case SPECIAL_dynamic_smem_size:
        return launch->dynamic_shared_bytes;
    case SPECIAL_total_smem_size:
        return launch->kernel->shared_bytes + launch->dynamic_shared_bytes;
    case SPECIAL_reserved_smem_offset_1:
        return worker->shared_bytes - RESERVED_SCRATCH_BYTES;
    case SPECIAL_envreg1: /* the address of a cooperative launch's workspace */
    case SPECIAL_envreg2:
        return 0;
    case SPECIAL_is_explicit_cluster:
        return launch->cluster[0] ? ALL_LANES : 0;
    case SPECIAL_clusterid:
        return worker->block_index[axis] / cluster_extent(launch, axis);
    case SPECIAL_nclusterid:
        return launch->grid[axis] / cluster_extent(launch, axis);
    case SPECIAL_cluster_ctaid:
        return worker->block_index[axis] % cluster_extent(launch, axis);
    case SPECIAL_cluster_nctaid:
        return cluster_extent(launch, axis);
    case SPECIAL_cluster_ctarank:
        return rank_in_cluster(worker);
    default:
        return (uint64_t)cluster_extent(launch, 0) * cluster_extent(launch, 1) * cluster_extent(launch, 2);
    }
}

static uint32_t lane_value(ptx_special special, unsigned lane) {
    uint32_t own = 1u << lane, lower = own - 1;
    const uint32_t values[] = {[SPECIAL_laneid] = lane,        [SPECIAL_lanemask_eq] = own,
                               [SPECIAL_lanemask_lt] = lower,  [SPECIAL_lanemask_le] = lower | own,
                               [SPECIAL_lanemask_ge] = ~lower, [SPECIAL_lanemask_gt] = ~(lower | own)};
    return values[special];
}

static uint64_t variable_address(const ptx_launch *launch, uint64_t index) {
    const ptx_variable *variable = &launch->program->variables.items[index];
    if (!variable->shared)
        return launch->variable_addresses[index];
    return variable->size ? map_get(&launch->kernel->shared_offsets, index + 1) - 1
                          : launch->kernel->dynamic_shared_offset;
}

static uint64_t preset_value(const ptx_warp *warp, const ptx_preset *preset) {
    const ptx_launch *launch = warp->worker->launch;
    uint64_t bits = 0;
    switch (preset->kind) {
    case PRESET_PARAMETER:
        memcpy(&bits, launch->parameters + preset->value, type_bytes(preset->type));
        return extend_bits(bits, extension_of(preset->type));
    case PRESET_VARIABLE:
        return variable_address(launch, preset->value) + preset->addend;
    case PRESET_FUNCTION:
        return function_address(launch->program, preset->value);
    case PRESET_SPECIAL:
        return special_value(warp, preset->value, preset->addend);
    default:
        return preset->value;
    }
}

static void fill(uint64_t *row, uint64_t value) {
    FOR_ALL_LANES (lane)
        row[lane] = value;
}

ptx_row *rows_create(const ptx_warp *warp, const ptx_function *function) {
    ptx_row *rows = aligned_alloc(sizeof(ptx_row), function->row_count * sizeof(ptx_row));
    if (!rows) {
        grid_stop_for_memory(warp->worker->grid);
        return NULL;
    }
    memset(rows, 0, function->row_count * sizeof(ptx_row));
    for (size_t i = 0; i < function->fixed_presets.count; i++) {
        const ptx_preset *preset = &function->fixed_presets.items[i];
        if (preset->kind == PRESET_SPECIAL && preset->value <= SPECIAL_lanemask_ge)
            FOR_EACH_LANE (lane, ALL_LANES)
                rows[preset->row][lane] = lane_value(preset->value, lane);
        else
            fill(rows[preset->row], preset_value(warp, preset));
    }
    return rows;
}

void rows_refresh(const ptx_warp *warp, const ptx_function *function, ptx_row *rows) {
    for (size_t i = 0; i < function->warp_presets.count; i++) {
        const ptx_preset *preset = &function->warp_presets.items[i];
        uint64_t *row = rows[preset->row];
        if (preset->value != SPECIAL_tid) {
            fill(row, special_value(warp, preset->value, preset->addend));
            continue;
        }
        const uint32_t *threads = &warp->worker->thread_index[preset->addend][warp->first_thread];
        FOR_ALL_LANES (lane)
            row[lane] = threads[lane];
    }
}

void rows_unset(const ptx_function *function, ptx_row *rows, uint32_t lanes) {
    const uint64_t filler = UINT64_MAX / UINT8_MAX * UNSET_BYTE;
    for (size_t i = 0; i < function->unset_registers.count; i++) {
        ptx_register each = function->unset_registers.items[i];
        if (each.is_predicate)
            rows[each.row][0] = (rows[each.row][0] & ~lanes) | (filler & lanes);
        else if (lanes == ALL_LANES)
            fill(rows[each.row], filler);
        else
            FOR_EACH_LANE (lane, lanes)
                rows[each.row][lane] = filler;
    }
}

/* Every clock counts nanoseconds. */
ptx_step rows_read_clock(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    (void)in;
    (void)active;
    fill(warp->rows[ROW_CLOCK], clock_now());
    return STEP_NEXT;
}
