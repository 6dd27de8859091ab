/* Each shape of opcodes.h is a macro here, which wraps a meaning in the loop over a warp's lanes. */
#include "ptx/interp/handlers.h"

#include "ptx/interp/atomic.h"
#include "ptx/interp/collective.h"
#include "ptx/interp/compare.h"
#include "ptx/interp/small_float.h"
#include "ptx/interp/transfer.h"
#include "ptx/machine/call.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/memory.h"
#include "ptx/machine/registers.h"
#include "ptx/machine/sleep.h"
#include "ptx/machine/sync.h"
#include "ptx/machine/warp.h"

#include <tgmath.h>

#define MAYBE_UNUSED __attribute__((unused))

#define X(name, c_type, ...) typedef c_type name##_value;
PTX_TYPES(X)
#undef X

#define FROM_BITS(t, bits)                  \
    _Generic((t##_value)0, float            \
             : f32_from_bits(bits), double  \
             : f64_from_bits(bits), default \
             : (t##_value)(bits))
#define TO_BITS(value) _Generic((value), float : f32_bits, double : f64_bits, default : integer_bits)(value)
#define EXTEND(value) ((uint64_t)(value))

INLINE uint64_t integer_bits(uint64_t value) {
    return value;
}

/* The bit of each lane. Compilers vectorise a load from this table, but not a shift by the lane's number. */
#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
static const uint32_t lane_bits[PTX_WARP_SIZE] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                                  FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

/* One lane is copied, and more are blended with vector instructions. */
INLINE ptx_step keep_active_lanes(uint64_t *result, const uint64_t *computed, uint32_t active) {
    if (!(active & (active - 1))) {
        result[__builtin_ctz(active)] = computed[__builtin_ctz(active)];
        return STEP_NEXT;
    }
    FOR_ALL_LANES (lane) {
        uint64_t kept = (uint64_t) - (int64_t)((active & lane_bits[lane]) == 0);
        result[lane] = (result[lane] & kept) | (computed[lane] & ~kept);
    }
    return STEP_NEXT;
}

INLINE ptx_step set_predicate(ptx_warp *warp, const interp_op *op, uint32_t active, uint32_t mask) {
    uint64_t *predicate = warp->rows[op->result];
    *predicate = (*predicate & ~active) | (mask & active);
    return STEP_NEXT;
}

/* Meanings that are too small for a file of their own */

static ptx_step do_nothing(MAYBE_UNUSED ptx_warp *warp, MAYBE_UNUSED const ptx_instruction *in,
                           MAYBE_UNUSED uint32_t active) {
    return STEP_NEXT;
}

static ptx_step take_branch(MAYBE_UNUSED ptx_warp *warp, MAYBE_UNUSED const ptx_instruction *in,
                            MAYBE_UNUSED uint32_t active) {
    return STEP_BRANCH;
}

static ptx_step exit_threads(MAYBE_UNUSED ptx_warp *warp, MAYBE_UNUSED const ptx_instruction *in,
                             MAYBE_UNUSED uint32_t active) {
    return STEP_EXIT;
}

static ptx_step trap(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return warp_fault(warp, in, __builtin_ctz(active), PTX_FAULT_FAILED, "executed %s",
                      opcode_of(in)->spelling);
}

static ptx_step unpack(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t whole = warp->rows[in->a][lane];
        for (unsigned i = 0; i < in->elements; i++)
            warp->rows[in->results[i]][lane] = whole >> i * 8 * type_bytes(in->type) / in->elements;
    }
    return STEP_NEXT;
}

static bool is_constant(const ptx_warp *warp, uint64_t address) {
    const ptx_launch *launch = warp->block->launch;
    const ptx_program *program = launch->program;
    for (size_t i = 0; program->constant_bytes && i < program->variables.count; i++)
        if (program->variables.items[i].constant &&
            address - launch->variable_addresses[i] < program->variables.items[i].size)
            return true;
    return false;
}

/* The names that a meaning may use. The compiler drops those that it does not. */

#define NAME_ROWS(t)                                                                                   \
    const ptx_instruction *in = op->in;                                                                \
    MAYBE_UNUSED const ptx_type type = TYPE_##t;                                                       \
    MAYBE_UNUSED const unsigned width = 8 * sizeof(t##_value);                                         \
    MAYBE_UNUSED const extension result = extension_of(in->result_type);                               \
    MAYBE_UNUSED const uint64_t window = space_window(in->space);                                      \
    const uint32_t predicates = warp->rows[in->predicate][0];                                          \
    const uint64_t *row_a = warp->rows[op->a], *row_b = warp->rows[op->b], *row_c = warp->rows[op->c], \
                   *row_d = warp->rows[in->d]
#define NAME_VALUES(t) \
    MAYBE_UNUSED const t##_value a = FROM_BITS(t, x), b = FROM_BITS(t, y), c = FROM_BITS(t, z)
#define NAME_LANE(t)                                                                                \
    MAYBE_UNUSED const uint64_t x = row_a[lane], y = row_b[lane], z = row_c[lane], w = row_d[lane]; \
    MAYBE_UNUSED const uint32_t predicate = predicates & lane_bits[lane];                           \
    NAME_VALUES(t)

/* The shapes. Each SHAPE defines the handler for one type, and FIND_SHAPE gives it. */

#define HANDLER(t, name) static ptx_step name##_##t(ptx_warp *warp, const interp_op *op, uint32_t active)
#define HANDLER_BODY(t, name) \
    INLINE ptx_step name##_##t##_body(ptx_warp *warp, const interp_op *op, uint32_t active)

#define FIND_SIMD SIMD_BEST
#define SIMD(t, name, meaning)                                                                           \
    HANDLER_BODY(t, name) {                                                                              \
        NAME_ROWS(t);                                                                                    \
        uint64_t *out = warp->rows[active == ALL_LANES ? op->result : op->spare + SPARE_RESULT];         \
        FOR_ALL_LANES (lane) {                                                                           \
            NAME_LANE(t);                                                                                \
            out[lane] = TO_BITS(meaning);                                                                \
        }                                                                                                \
        return active == ALL_LANES ? STEP_NEXT : keep_active_lanes(warp->rows[op->result], out, active); \
    }                                                                                                    \
    SIMD_HANDLER(name##_##t)

#define FIND_SCALAR
#define SCALAR(t, name, meaning)                                           \
    HANDLER(t, name) {                                                     \
        NAME_ROWS(t);                                                      \
        FOR_EACH_LANE (lane, active) {                                     \
            NAME_LANE(t);                                                  \
            MAYBE_UNUSED const bool carry = warp->rows[VALUE_CARRY][lane]; \
            warp->rows[op->result][lane] = TO_BITS(meaning);               \
        }                                                                  \
        return STEP_NEXT;                                                  \
    }

#define FIND_TEST SIMD_BEST
#define TEST(t, name, meaning)                              \
    HANDLER_BODY(t, name) {                                 \
        NAME_ROWS(t);                                       \
        uint32_t mask = 0;                                  \
        FOR_ALL_LANES (lane) {                              \
            NAME_LANE(t);                                   \
            mask |= lane_bits[lane] & -(uint32_t)(meaning); \
        }                                                   \
        return set_predicate(warp, op, active, mask);       \
    }                                                       \
    SIMD_HANDLER(name##_##t)

#define FIND_LOGIC
#define LOGIC(t, name, meaning)                                                         \
    HANDLER(t, name) {                                                                  \
        MAYBE_UNUSED const uint32_t x = warp->rows[op->a][0], y = warp->rows[op->b][0]; \
        return set_predicate(warp, op, active, meaning);                                \
    }

#define FIND_CARRY
#define CARRY(t, name, meaning)                                            \
    HANDLER(t, name) {                                                     \
        NAME_ROWS(t);                                                      \
        FOR_EACH_LANE (lane, active) {                                     \
            NAME_LANE(t);                                                  \
            MAYBE_UNUSED const bool carry = warp->rows[VALUE_CARRY][lane]; \
            carry_sum sum = meaning;                                       \
            warp->rows[op->result][lane] = sum.value;                      \
            warp->rows[VALUE_CARRY][lane] = sum.carry;                     \
        }                                                                  \
        return STEP_NEXT;                                                  \
    }

#define FIND_SMALL
#define SMALL(t, name, meaning)                                                                  \
    static double name##_##t##_meaning(double a, MAYBE_UNUSED double b, MAYBE_UNUSED double c) { \
        return meaning;                                                                          \
    }                                                                                            \
    HANDLER(t, name) {                                                                           \
        return small_arithmetic(warp, op->in, active, name##_##t##_meaning);                     \
    }

#define FIND_ATOMIC
#define ATOMIC(t, name, meaning)                                                                         \
    INLINE uint64_t name##_##t##_meaning(uint64_t x, uint64_t y, uint64_t z, MAYBE_UNUSED bool shared) { \
        MAYBE_UNUSED const ptx_type type = TYPE_##t;                                                     \
        NAME_VALUES(t);                                                                                  \
        return TO_BITS(meaning);                                                                         \
    }                                                                                                    \
    HANDLER(t, name) {                                                                                   \
        return run_atomic(warp, op->in, active, sizeof(t##_value), name##_##t##_meaning);                \
    }

#define FIND_NAMED
#define NAMED(t, name, meaning)               \
    HANDLER(t, name) {                        \
        return meaning(warp, op->in, active); \
    }

/* These two only wait. collective.c applies their meaning, when the last lane has arrived. */
#define FIND_PER_LANE
#define PER_LANE(t, name, meaning)                                       \
    HANDLER(t, name) {                                                   \
        return collective_wait(warp, op->in, active, finish_collective); \
    }
#define FIND_PER_GROUP
#define PER_GROUP PER_LANE

#define X(name, spelling, types, modifiers, operands, effects, shape, meaning) \
    types(shape, run_##name, meaning)
PTX_OPCODES(X)
#undef X

interp_handler *handler_for(ptx_opcode opcode, ptx_type type) {
#define CASE(t, opcode, name, find)       \
    case TYPE_COUNT *(opcode) + TYPE_##t: \
        return find(name##_##t);
#define X(name, spelling, types, modifiers, operands, effects, shape, meaning) \
    types(CASE, OP_##name, run_##name, FIND_##shape)
    switch (TYPE_COUNT * opcode + type) {
        PTX_OPCODES(X)
    default:
        return NULL;
    }
#undef X
}
