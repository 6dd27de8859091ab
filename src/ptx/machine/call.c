/* Calls. Each lane has its own stack. A warp has one set of rows for each function, so a lane that enters a
 * function which it is already in saves its values first. */
#include "ptx/machine/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SERVICE_ARGUMENTS = 5 };

/* A lane's stay in one function. */
typedef struct {
    const ptx_function *function;
    const ptx_instruction *call; /* in the function before */
    uint32_t frame;              /* in the lane's local memory */
    uint32_t caller_allocated;
    bool reentered;
} activation;

typedef struct {
    LIST_OF(activation) activations; /* without the kernel's */
    LIST_OF(uint64_t) saved;
} lane_stack;

typedef struct {
    ptx_row *rows;
    uint64_t warp_serial; /* of the warp for which the rows are fresh, and `entered` holds */
    uint32_t entered;
} instance;

struct ptx_calls {
    lane_stack stacks[PTX_WARP_SIZE];
    uint64_t warp_serial;
    size_t instance_count;
    instance instances[];
};

void calls_restart(struct ptx_calls *calls) {
    calls->warp_serial++;
    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)
        calls->stacks[lane].activations.count = calls->stacks[lane].saved.count = 0;
}

void calls_destroy(struct ptx_calls *calls) {
    if (!calls)
        return;
    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++) {
        free(calls->stacks[lane].activations.items);
        free(calls->stacks[lane].saved.items);
    }
    for (size_t i = 0; i < calls->instance_count; i++)
        free(calls->instances[i].rows);
    free(calls);
}

static activation innermost(const ptx_warp *warp, unsigned lane) {
    if (!(warp->in_calls >> lane & 1))
        return (activation){.function = warp->worker->launch->kernel};
    const lane_stack *stack = &warp->calls->stacks[lane];
    return stack->activations.items[stack->activations.count - 1];
}

uint32_t call_local_bytes(const ptx_warp *warp, unsigned lane) {
    activation now = innermost(warp, lane);
    return now.frame + now.function->frame_bytes + warp->allocated[lane];
}

uint32_t call_choose_lanes(ptx_warp *warp) {
    uint32_t chosen = 0;
    size_t deepest = 0;
    FOR_EACH_LANE (lane, warp->ready & warp->in_calls) {
        size_t depth = warp->calls->stacks[lane].activations.count;
        const ptx_function *function = innermost(warp, lane).function;
        if (depth > deepest) {
            deepest = depth;
            warp->function = function;
            chosen = 0;
        }
        chosen |= (uint32_t)(depth == deepest && function == warp->function) << lane;
    }
    warp->rows = warp->calls->instances[warp->function->index].rows;
    return chosen;
}

static unsigned char *local_at(const ptx_warp *warp, unsigned lane, uint32_t offset) {
    return warp->local + (size_t)lane * warp->local_stride + offset;
}

static bool grow_local(ptx_warp *warp, size_t needed) {
    size_t stride = round_up(max_size(needed, 2 * (size_t)warp->local_stride), WIDEST_ACCESS);
    unsigned char *grown = malloc(stride * PTX_WARP_SIZE);
    if (!grown)
        return grid_stop_for_memory(warp->worker->grid);
    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)
        memcpy(grown + lane * stride, local_at(warp, lane, 0), warp->local_stride);
    free(warp->local);
    warp->local = grown;
    warp->local_stride = stride;
    return true;
}

/* Null after stopping the grid. */
static instance *instance_of(ptx_warp *warp, const ptx_function *function) {
    if (!warp->calls) {
        size_t count = warp->worker->launch->program->functions.count;
        warp->calls = calloc(1, sizeof *warp->calls + count * sizeof(instance));
        if (!warp->calls) {
            grid_stop_for_memory(warp->worker->grid);
            return NULL;
        }
        warp->calls->instance_count = count;
        calls_restart(warp->calls);
    }
    instance *found = &warp->calls->instances[function->index];
    if (found->warp_serial == warp->calls->warp_serial)
        return found;
    *found = (instance){found->rows ? found->rows : rows_create(warp, function), warp->calls->warp_serial, 0};
    if (!found->rows)
        return NULL;
    rows_refresh(warp, function, found->rows);
    return found;
}

static void point_at_frame(const ptx_function *function, ptx_row *rows, unsigned lane, uint32_t frame) {
    for (size_t i = 0; i < function->frame_presets.count; i++)
        rows[function->frame_presets.items[i].row][lane] = frame + function->frame_presets.items[i].value;
}

static void save_values(lane_stack *stack, const ptx_function *function, ptx_row *rows, unsigned lane) {
    for (size_t i = 0; i < function->registers.count; i++) {
        ptx_register each = function->registers.items[i];
        stack->saved.items[stack->saved.count++] =
            each.is_predicate ? lane_predicate(rows, each.row, lane) : rows[each.row][lane];
    }
    for (size_t i = 0; i < function->frame_presets.count; i++)
        stack->saved.items[stack->saved.count++] = rows[function->frame_presets.items[i].row][lane];
}

static void restore_values(lane_stack *stack, const ptx_function *function, ptx_row *rows, unsigned lane) {
    for (size_t i = function->frame_presets.count; i-- > 0;)
        rows[function->frame_presets.items[i].row][lane] = stack->saved.items[--stack->saved.count];
    for (size_t i = function->registers.count; i-- > 0;) {
        ptx_register each = function->registers.items[i];
        uint64_t value = stack->saved.items[--stack->saved.count];
        if (each.is_predicate)
            set_lane_predicate(rows, each.row, lane, value);
        else
            rows[each.row][lane] = value;
    }
}

static bool make_room(ptx_warp *warp, unsigned lane, const activation *added) {
    lane_stack *stack = &warp->calls->stacks[lane];
    size_t top = (size_t)added->frame + added->function->frame_bytes, depth = stack->activations.count;
    size_t values = added->reentered ? added->function->row_count : 0;
    if (top + depth * sizeof *added + (stack->saved.count + values) * sizeof(uint64_t) >
        PTX_MAX_LOCAL_BYTES) {
        warp_fault(warp, added->call, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                   "the stack overflows %d bytes, %zu calls deep", PTX_MAX_LOCAL_BYTES, depth);
        return false;
    }
    if (LIST_RESERVE(stack->activations, 1) != CUPRIC_OK || LIST_RESERVE(stack->saved, values) != CUPRIC_OK)
        return grid_stop_for_memory(warp->worker->grid);
    return top <= warp->local_stride || grow_local(warp, top);
}

static bool enter(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const ptx_function *callee) {
    instance *target = instance_of(warp, callee);
    if (!target)
        return false;
    uint32_t frame = innermost(warp, lane).frame, top = call_local_bytes(warp, lane);
    activation added = {callee, in, round_up(top, callee->frame_alignment), warp->allocated[lane],
                        target->entered >> lane & 1};
    if (!make_room(warp, lane, &added))
        return false;
    lane_stack *stack = &warp->calls->stacks[lane];
    stack->activations.items[stack->activations.count++] = added;
    if (added.reentered)
        save_values(stack, callee, target->rows, lane);
    point_at_frame(callee, target->rows, lane, added.frame);
    rows_unset(callee, target->rows, 1u << lane);
    memset(local_at(warp, lane, top), UNSET_BYTE, added.frame + callee->frame_bytes - top);
    const ptx_extent *arguments = &warp->function->arguments.items[in->immediate + 1];
    for (size_t i = 0; i < in->listed; i++)
        memcpy(local_at(warp, lane, added.frame + callee->parameters.items[i].offset),
               local_at(warp, lane, frame + arguments[i].offset), arguments[i].size);
    target->entered |= 1u << lane;
    warp->in_calls |= 1u << lane;
    warp->allocated[lane] = warp->pc[lane] = 0;
    return true;
}

static bool serve(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const ptx_service *service) {
    const ptx_extent *listed = &warp->function->arguments.items[in->immediate];
    unsigned char *frame = local_at(warp, lane, innermost(warp, lane).frame);
    uint64_t arguments[MAX_SERVICE_ARGUMENTS] = {0}, result = 0;
    for (size_t i = 0; i < in->listed; i++)
        memcpy(&arguments[i], frame + listed[1 + i].offset, listed[1 + i].size);
    if (!service->run(warp, in, lane, arguments, &result))
        return false;
    memcpy(frame + listed[0].offset, &result, listed[0].size);
    warp->pc[lane] = in + 1 - warp->function->code.items;
    return true;
}

/* Place 0 is the result's, and the parameters follow. */
static uint32_t size_at(const ptx_function *callee, size_t place) {
    if (callee->service)
        return callee->service->sizes[place] - '0';
    return place ? callee->parameters.items[place - 1].size : callee->result.size;
}

/* A caller may ignore the result. */
static bool signatures_agree(const ptx_function *caller, const ptx_instruction *in,
                             const ptx_function *callee) {
    const ptx_extent *listed = &caller->arguments.items[in->immediate];
    if (in->listed != (callee->service ? strlen(callee->service->sizes) - 1 : callee->parameters.count))
        return false;
    for (size_t place = !listed[0].size; place <= in->listed; place++)
        if (listed[place].size != size_at(callee, place))
            return false;
    return true;
}

/* Null after a fault. */
static const ptx_function *find_callee(ptx_warp *warp, const ptx_instruction *in, unsigned lane,
                                       uint64_t address) {
    const ptx_program *program = warp->worker->launch->program;
    uint64_t index = (address - program->first_function_address) / FUNCTION_ADDRESS_STEP;
    const ptx_function *callee = index < program->functions.count ? &program->functions.items[index] : NULL;
    if (!callee || address != function_address(program, index) || callee->is_kernel ||
        !(callee->strength || callee->service))
        warp_fault(warp, in, lane, PTX_FAULT_INVALID_PC,
                   "call to 0x%" PRIx64 ", which is no device function of this module", address);
    else if (callee->refusal)
        warp_fault(warp, in, lane, PTX_FAULT_NOT_SUPPORTED, "call to %.200s: %s", callee->name,
                   callee->refusal);
    else if (!signatures_agree(warp->function, in, callee))
        warp_fault(warp, in, lane, PTX_FAULT_FAILED,
                   "call to %.200s, whose parameters or result differ from the call's", callee->name);
    else
        return callee;
    return NULL;
}

ptx_step call_enter(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    const ptx_function *callee = NULL;
    uint64_t found_at = 0;
    FOR_EACH_LANE (lane, active) {
        uint64_t address = warp->rows[in->base][lane];
        if (!callee || address != found_at)
            callee = find_callee(warp, in, lane, found_at = address);
        if (!callee ||
            !(callee->service ? serve(warp, in, lane, callee->service) : enter(warp, in, lane, callee)))
            return STEP_FAULT;
    }
    return STEP_JUMPED;
}

ptx_step call_return(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    (void)in;
    const ptx_function *callee = warp->function;
    FOR_EACH_LANE (lane, active) {
        lane_stack *stack = &warp->calls->stacks[lane];
        activation left = stack->activations.items[--stack->activations.count];
        if (!stack->activations.count)
            warp->in_calls &= ~(1u << lane);
        if (left.reentered)
            restore_values(stack, callee, warp->rows, lane);
        else
            warp->calls->instances[callee->index].entered &= ~(1u << lane);
        warp->allocated[lane] = left.caller_allocated;
        activation caller = innermost(warp, lane);
        ptx_extent result = caller.function->arguments.items[left.call->immediate];
        memcpy(local_at(warp, lane, caller.frame + result.offset),
               local_at(warp, lane, left.frame + callee->result.offset), result.size);
        warp->pc[lane] = left.call + 1 - caller.function->code.items;
    }
    return STEP_JUMPED;
}

ptx_step call_allocate(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t size = warp->rows[in->operand[1]][lane], top = call_local_bytes(warp, lane);
        size_t start = round_up(top, max_size((uint32_t)warp->rows[in->operand[2]][lane], 8));
        if (start > PTX_MAX_LOCAL_BYTES || size > PTX_MAX_LOCAL_BYTES - start)
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                              "the stack overflows %d bytes, with an alloca of %" PRIu64, PTX_MAX_LOCAL_BYTES,
                              size);
        if (start + size > warp->local_stride && !grow_local(warp, start + size))
            return STEP_FAULT;
        memset(local_at(warp, lane, top), UNSET_BYTE, start + size - top);
        warp->allocated[lane] += start + size - top;
        warp->rows[in->operand[0]][lane] = start;
    }
    return STEP_NEXT;
}

ptx_step call_restore_stack(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t freed = call_local_bytes(warp, lane) - warp->rows[in->operand[0]][lane];
        if (freed > warp->allocated[lane])
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                              "stackrestore to a place outside the function's allocations");
        warp->allocated[lane] -= freed;
    }
    return STEP_NEXT;
}
