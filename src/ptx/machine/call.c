/* A warp has only one set of rows for each function. So when a lane enters a function recursively, it first
 * saves its values from those rows on its stack. */
#include "ptx/machine/call.h"

#include "ptx/machine/builtins.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/registers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One lane's call of one function. */
typedef struct {
    const ptx_function *function;
    const ptx_instruction *call; /* in the caller */
    uint32_t frame;              /* in the lane's local memory */
    uint32_t caller_allocated;
    bool is_recursive;
} activation;

typedef struct {
    LIST_OF(activation) activations; /* without the kernel's */
    LIST_OF(uint64_t) saved;
} lane_stack;

/* What a warp has for each function that it has called. */
typedef struct {
    ptx_row *rows;
    uint64_t warp_serial; /* the warp constants and `entered` are valid if this is the current serial */
    uint32_t entered;     /* the lanes that are in the function */
} instance;

struct ptx_calls {
    lane_stack stacks[PTX_WARP_SIZE];
    uint64_t warp_serial; /* counts the warps that have used this storage */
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
        return (activation){.function = warp->block->launch->kernel};
    const lane_stack *stack = &warp->calls->stacks[lane];
    return stack->activations.items[stack->activations.count - 1];
}

uint32_t call_stack_top(const ptx_warp *warp, unsigned lane) {
    activation now = innermost(warp, lane);
    return now.frame + now.function->body->frame_bytes + warp->allocated[lane];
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
        return grid_stop_for_memory(warp->block->grid);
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
        size_t count = warp->block->launch->program->functions.count;
        warp->calls = calloc(1, sizeof *warp->calls + count * sizeof(instance));
        if (!warp->calls) {
            grid_stop_for_memory(warp->block->grid);
            return NULL;
        }
        warp->calls->instance_count = count;
        calls_restart(warp->calls);
    }
    instance *found = &warp->calls->instances[function->index];
    if (found->warp_serial == warp->calls->warp_serial)
        return found;
    *found =
        (instance){found->rows ? found->rows : registers_create(warp, function), warp->calls->warp_serial, 0};
    if (!found->rows)
        return NULL;
    registers_set_warp_constants(warp, function, found->rows);
    return found;
}

static void set_frame_constants(const ptx_body *body, ptx_row *rows, unsigned lane, uint32_t frame) {
    for (size_t i = 0; i < body->frame_constants.count; i++)
        rows[body->frame_constants.items[i].value][lane] = frame + body->frame_constants.items[i].offset;
}

static void save_values(lane_stack *stack, const ptx_body *body, ptx_row *rows, unsigned lane) {
    for (size_t i = 0; i < body->registers.count; i++) {
        ptx_register each = body->registers.items[i];
        stack->saved.items[stack->saved.count++] =
            each.is_predicate ? lane_predicate(rows, each.value, lane) : rows[each.value][lane];
    }
    for (size_t i = 0; i < body->frame_constants.count; i++)
        stack->saved.items[stack->saved.count++] = rows[body->frame_constants.items[i].value][lane];
}

static void restore_values(lane_stack *stack, const ptx_body *body, ptx_row *rows, unsigned lane) {
    for (size_t i = body->frame_constants.count; i-- > 0;)
        rows[body->frame_constants.items[i].value][lane] = stack->saved.items[--stack->saved.count];
    for (size_t i = body->registers.count; i-- > 0;) {
        ptx_register each = body->registers.items[i];
        uint64_t bits = stack->saved.items[--stack->saved.count];
        if (each.is_predicate)
            set_lane_predicate(rows, each.value, lane, bits);
        else
            rows[each.value][lane] = bits;
    }
}

/* The activations count against the limit on local memory too, and so does a word for each row of a function
 * that is entered recursively. */
static bool make_room(ptx_warp *warp, unsigned lane, const activation *added) {
    lane_stack *stack = &warp->calls->stacks[lane];
    size_t top = (size_t)added->frame + added->function->body->frame_bytes, depth = stack->activations.count;
    size_t values = added->is_recursive ? added->function->body->value_count + SPARE_ROWS : 0;
    if (top + depth * sizeof *added + (stack->saved.count + values) * sizeof(uint64_t) >
        PTX_MAX_LOCAL_BYTES) {
        warp_fault(warp, added->call, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                   "the stack overflows %d bytes, %zu calls deep", PTX_MAX_LOCAL_BYTES, depth);
        return false;
    }
    if (LIST_RESERVE(stack->activations, 1) != CUPRIC_OK || LIST_RESERVE(stack->saved, values) != CUPRIC_OK)
        return grid_stop_for_memory(warp->block->grid);
    return top <= warp->local_stride || grow_local(warp, top);
}

static bool enter(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const ptx_function *callee) {
    instance *target = instance_of(warp, callee);
    if (!target)
        return false;
    uint32_t frame = innermost(warp, lane).frame, top = call_stack_top(warp, lane);
    activation added = {callee, in, round_up(top, callee->body->frame_alignment), warp->allocated[lane],
                        target->entered >> lane & 1};
    if (!make_room(warp, lane, &added))
        return false;
    lane_stack *stack = &warp->calls->stacks[lane];
    stack->activations.items[stack->activations.count++] = added;
    if (added.is_recursive)
        save_values(stack, callee->body, target->rows, lane);
    set_frame_constants(callee->body, target->rows, lane, added.frame);
    registers_unset(callee, target->rows, 1u << lane);
    memset(local_at(warp, lane, top), UNSET_BYTE, added.frame + callee->body->frame_bytes - top);
    const ptx_extent *arguments = call_arguments(warp->function, in);
    for (size_t i = 0; i < in->arguments.count; i++)
        memcpy(local_at(warp, lane, added.frame + callee->parameters.items[i].offset),
               local_at(warp, lane, frame + arguments[i].offset), arguments[i].size);
    target->entered |= 1u << lane;
    warp->in_calls |= 1u << lane;
    warp->allocated[lane] = warp->pc[lane] = 0;
    return true;
}

static bool call_builtin(ptx_warp *warp, const ptx_instruction *in, unsigned lane, ptx_builtin builtin) {
    const ptx_extent *slots = call_arguments(warp->function, in),
                     result_slot = call_result(warp->function, in);
    unsigned char *frame = local_at(warp, lane, innermost(warp, lane).frame);
    uint64_t arguments[MAX_BUILTIN_PARAMETERS] = {0}, result = 0;
    for (size_t i = 0; i < in->arguments.count; i++)
        memcpy(&arguments[i], frame + slots[i].offset, slots[i].size);
    if (!builtin_run(builtin, &(builtin_call){warp, in, lane, arguments}, &result))
        return false;
    memcpy(frame + result_slot.offset, &result, result_slot.size);
    warp->pc[lane] = in + 1 - warp->function->code.items;
    return true;
}

/* A caller may ignore the result. */
static bool signatures_agree(const ptx_function *caller, const ptx_instruction *in,
                             const ptx_function *callee) {
    const ptx_builtin_info *builtin = callee->body->builtin ? &ptx_builtins[callee->body->builtin] : NULL;
    uint32_t result_bytes = call_result(caller, in).size;
    if (result_bytes && result_bytes != (builtin ? builtin->result_bytes : callee->body->result.size))
        return false;
    if (in->arguments.count != (builtin ? builtin->parameter_count : callee->parameters.count))
        return false;
    for (size_t i = 0; i < in->arguments.count; i++)
        if (call_arguments(caller, in)[i].size !=
            (builtin ? builtin->parameter_bytes[i] : callee->parameters.items[i].size))
            return false;
    return true;
}

/* Null after a fault. */
static const ptx_function *find_callee(ptx_warp *warp, const ptx_instruction *in, unsigned lane,
                                       uint64_t address) {
    const ptx_program *program = warp->block->launch->program;
    uint64_t index = (address - program->first_function_address) / FUNCTION_ADDRESS_STEP;
    const ptx_function *callee = index < program->functions.count ? &program->functions.items[index] : NULL;
    if (!callee || address != function_address(program, index) || callee->is_kernel ||
        !(callee->strength || callee->body->builtin))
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
    uint64_t callee_address = 0;
    FOR_EACH_LANE (lane, active) {
        uint64_t address = warp->rows[in->callee][lane];
        if (!callee || address != callee_address)
            callee = find_callee(warp, in, lane, address);
        if (!callee)
            return STEP_FAULT;
        callee_address = address;
        ptx_builtin builtin = callee->body->builtin;
        if (!(builtin ? call_builtin(warp, in, lane, builtin) : enter(warp, in, lane, callee)))
            return STEP_FAULT;
    }
    return STEP_JUMPED;
}

ptx_step call_return(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    (void)in;
    if (!(active & warp->in_calls))
        return STEP_EXIT;
    const ptx_function *callee = warp->function;
    FOR_EACH_LANE (lane, active) {
        lane_stack *stack = &warp->calls->stacks[lane];
        activation left = stack->activations.items[--stack->activations.count];
        if (!stack->activations.count)
            warp->in_calls &= ~(1u << lane);
        if (left.is_recursive)
            restore_values(stack, callee->body, warp->rows, lane);
        else
            warp->calls->instances[callee->index].entered &= ~(1u << lane);
        warp->allocated[lane] = left.caller_allocated;
        activation caller = innermost(warp, lane);
        ptx_extent result = call_result(caller.function, left.call);
        memcpy(local_at(warp, lane, caller.frame + result.offset),
               local_at(warp, lane, left.frame + callee->body->result.offset), result.size);
        warp->pc[lane] = left.call + 1 - caller.function->code.items;
    }
    return STEP_JUMPED;
}

ptx_step call_alloca(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t size = warp->rows[in->size][lane], top = call_stack_top(warp, lane);
        size_t start = round_up(top, max_size((uint32_t)warp->rows[in->alignment][lane], 8));
        if (start > PTX_MAX_LOCAL_BYTES || size > PTX_MAX_LOCAL_BYTES - start)
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                              "the stack overflows %d bytes, with an alloca of %" PRIu64, PTX_MAX_LOCAL_BYTES,
                              size);
        if (start + size > warp->local_stride && !grow_local(warp, start + size))
            return STEP_FAULT;
        memset(local_at(warp, lane, top), UNSET_BYTE, start + size - top);
        warp->allocated[lane] += start + size - top;
        warp->rows[in->result][lane] = start;
    }
    return STEP_NEXT;
}

ptx_step call_restore_stack(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t freed = call_stack_top(warp, lane) - warp->rows[in->stack_top][lane];
        if (freed > warp->allocated[lane])
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_ADDRESS,
                              "stackrestore to a place outside the function's allocations");
        warp->allocated[lane] -= freed;
    }
    return STEP_NEXT;
}
