#include "ptx/machine/registers.h"

#include "base/clock.h"
#include "ptx/bits.h"
#include "ptx/machine/fault.h"

#include <stdlib.h>

static uint32_t cluster_extent(const ptx_launch *launch, unsigned axis) {
    return launch->cluster[0] ? launch->cluster[axis] : 1;
}

static uint32_t rank_in_cluster(const ptx_block *block) {
    uint32_t rank = 0;
    for (unsigned axis = 3; axis-- > 0;) {
        uint32_t extent = cluster_extent(block->launch, axis);
        rank = rank * extent + block->index[axis] % extent;
    }
    return rank;
}

/* For the special registers that are the same in every lane of a warp. */
static uint64_t special_value(const ptx_warp *warp, ptx_special special, unsigned axis) {
    const ptx_block *block = warp->block;
    const ptx_launch *launch = block->launch;
    switch (special) {
    case SPECIAL_ctaid:
        return block->index[axis];
    case SPECIAL_ntid:
        return launch->block[axis];
    case SPECIAL_nctaid:
        return launch->grid[axis];
    case SPECIAL_warpid:
        return warp->first_thread / PTX_WARP_SIZE;
    case SPECIAL_nwarpid:
        return PTX_MULTIPROCESSOR_WARPS;
    case SPECIAL_smid:
        return block->multiprocessor;
    case SPECIAL_nsmid:
        return launch->host_threads;
    case SPECIAL_gridid:
        return block->grid->serial;
    case SPECIAL_dynamic_smem_size:
        return launch->dynamic_shared_bytes;
    case SPECIAL_total_smem_size:
        return launch->kernel->shared_bytes + launch->dynamic_shared_bytes;
    case SPECIAL_reserved_smem_offset_1:
        return block->grid->shared_bytes - RESERVED_SHARED_BYTES;
    case SPECIAL_envreg1: /* the address of a cooperative launch's workspace */
    case SPECIAL_envreg2:
        return 0;
    case SPECIAL_is_explicit_cluster:
        return launch->cluster[0] ? ALL_LANES : 0;
    case SPECIAL_clusterid:
        return block->index[axis] / cluster_extent(launch, axis);
    case SPECIAL_nclusterid:
        return launch->grid[axis] / cluster_extent(launch, axis);
    case SPECIAL_cluster_ctaid:
        return block->index[axis] % cluster_extent(launch, axis);
    case SPECIAL_cluster_nctaid:
        return cluster_extent(launch, axis);
    case SPECIAL_cluster_ctarank:
        return rank_in_cluster(block);
    default: /* SPECIAL_cluster_nctarank */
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
    return variable->size ? map_get(&launch->kernel->body->shared_offsets, index + 1) - 1
                          : launch->kernel->body->dynamic_shared_offset;
}

static uint64_t constant_value(const ptx_warp *warp, const ptx_constant *constant) {
    const ptx_launch *launch = warp->block->launch;
    uint64_t bits = 0;
    switch (constant->kind) {
    case CONSTANT_PARAMETER:
        memcpy(&bits, launch->parameters + constant->offset, type_bytes(constant->type));
        return extend_bits(bits, extension_of(constant->type));
    case CONSTANT_VARIABLE:
        return variable_address(launch, constant->index) + constant->offset;
    case CONSTANT_FUNCTION:
        return function_address(launch->program, constant->index);
    case CONSTANT_SPECIAL:
        return special_value(warp, constant->index, constant->axis);
    default:
        return constant->bits;
    }
}

static void fill(uint64_t *row, uint64_t value) {
    FOR_ALL_LANES (lane)
        row[lane] = value;
}

ptx_row *registers_create(const ptx_warp *warp, const ptx_function *function) {
    const ptx_body *body = function->body;
    size_t bytes = (body->value_count + SPARE_ROWS) * sizeof(ptx_row);
    ptx_row *rows = aligned_alloc(sizeof(ptx_row), bytes);
    if (!rows) {
        grid_stop_for_memory(warp->block->grid);
        return NULL;
    }
    memset(rows, 0, bytes);
    for (size_t i = 0; i < body->launch_constants.count; i++) {
        const ptx_constant *constant = &body->launch_constants.items[i];
        if (constant->kind == CONSTANT_SPECIAL && constant->index <= SPECIAL_lanemask_ge)
            FOR_EACH_LANE (lane, ALL_LANES)
                rows[constant->value][lane] = lane_value(constant->index, lane);
        else
            fill(rows[constant->value], constant_value(warp, constant));
    }
    return rows;
}

void registers_set_warp_constants(const ptx_warp *warp, const ptx_function *function, ptx_row *rows) {
    const ptx_body *body = function->body;
    for (size_t i = 0; i < body->warp_constants.count; i++) {
        const ptx_constant *constant = &body->warp_constants.items[i];
        uint64_t *row = rows[constant->value];
        if (constant->index != SPECIAL_tid) {
            fill(row, special_value(warp, constant->index, constant->axis));
            continue;
        }
        const uint32_t *threads = warp_thread_index(warp, constant->axis);
        FOR_ALL_LANES (lane)
            row[lane] = threads[lane];
    }
}

void registers_unset(const ptx_function *function, ptx_row *rows, uint32_t lanes) {
    const uint64_t unset = UINT64_MAX / UINT8_MAX * UNSET_BYTE;
    const ptx_body *body = function->body;
    for (size_t i = 0; i < body->live_in.count; i++) {
        ptx_register each = body->live_in.items[i];
        if (each.is_predicate)
            rows[each.value][0] = (rows[each.value][0] & ~lanes) | (unset & lanes);
        else if (lanes == ALL_LANES)
            fill(rows[each.value], unset);
        else
            FOR_EACH_LANE (lane, lanes)
                rows[each.value][lane] = unset;
    }
}

/* Every clock counts nanoseconds. */
ptx_step registers_read_clock(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    (void)in;
    (void)active;
    fill(warp->rows[VALUE_CLOCK], clock_now());
    return STEP_NEXT;
}
