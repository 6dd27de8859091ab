/* Expands the opcode table into one handler for each opcode and type. */
#include "ptx/opcodes.h"

#include "ptx/interp/collective.h"
#include "ptx/interp/small_float.h"

#include <fenv.h>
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

/* A load from a table vectorises where a shift by the lane's number does not. */
#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
static const uint32_t lane_bits[PTX_WARP_SIZE] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                                  FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

static ptx_step keep_active_lanes(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active)
        warp->rows[in->operand[0]][lane] = warp->rows[ROW_RESULT][lane];
    return STEP_NEXT;
}

INLINE ptx_step set_predicate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, uint32_t mask) {
    uint64_t *predicate = warp->rows[in->operand[0]];
    *predicate = (*predicate & ~active) | (mask & active);
    return STEP_NEXT;
}

static ptx_step unpack(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    FOR_EACH_LANE (lane, active) {
        uint64_t whole = warp->rows[in->operand[in->elements]][lane];
        for (unsigned i = 0; i < in->elements; i++)
            warp->rows[in->operand[i]][lane] = whole >> i * 8 * type_bytes(in->type) / in->elements;
    }
    return STEP_NEXT;
}

static bool is_constant(const ptx_warp *warp, uint64_t address) {
    const ptx_launch *launch = warp->worker->launch;
    const ptx_program *program = launch->program;
    for (size_t i = 0; program->constant_bytes && i < program->variables.count; i++)
        if (program->variables.items[i].constant &&
            address - launch->variable_addresses[i] < program->variables.items[i].size)
            return true;
    return false;
}

static ptx_step fence(void) {
    atomic_thread_fence(memory_order_seq_cst);
    return STEP_NEXT;
}

static ptx_step trap(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return warp_fault(warp, in, __builtin_ctz(active), PTX_FAULT_FAILED, "executed %s",
                      ptx_opcodes[in->opcode].spelling);
}

typedef uint64_t atomic_meaning(uint64_t x, uint64_t y, uint64_t z, bool shared);

/* Only this host thread sees a block's shared memory, so there a plain update is atomic. */
#define DEFINE_UPDATE(name, word)                                                                           \
    INLINE uint64_t name(void *where, bool shared, atomic_meaning *meaning, uint64_t y, uint64_t z) {       \
        word old = __atomic_load_n((word *)where, __ATOMIC_RELAXED);                                        \
        if (shared)                                                                                         \
            *(word *)where = (word)meaning(old, y, z, true);                                                \
        else                                                                                                \
            while (!__atomic_compare_exchange_n((word *)where, &old, (word)meaning(old, y, z, false), true, \
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {                      \
            }                                                                                               \
        return old;                                                                                         \
    }
DEFINE_UPDATE(update_16, uint16_t)
DEFINE_UPDATE(update_32, uint32_t)
DEFINE_UPDATE(update_64, uint64_t)

INLINE ptx_step run_atomic(ptx_warp *warp, const ptx_instruction *in, uint32_t active, size_t bytes,
                           atomic_meaning *meaning) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_ATOMIC, where))
        return STEP_FAULT;
    uintptr_t shared_start = (uintptr_t)warp->worker->shared;
    size_t shared_bytes = warp->worker->shared_bytes;
    unsigned count = in->elements;
    ptx_row sources[MAX_ROW_OPERANDS / 2]; /* a vector's results may overwrite its later sources */
    for (unsigned i = 1; i < count; i++)
        memcpy(sources[i], warp->rows[in->operand[count + i]], sizeof(ptx_row));
    for (unsigned i = 0; i < count; i++) {
        uint64_t *old = warp->rows[in->operand[i]];
        const uint64_t *y = i ? sources[i] : warp->rows[in->operand[count]], *z = warp->rows[in->operand[2]];
        FOR_EACH_LANE (lane, active) {
            unsigned char *place = where[lane] + i * bytes;
            bool shared = (uintptr_t)place - shared_start < shared_bytes;
            old[lane] = bytes == 2   ? update_16(place, shared, meaning, y[lane], z[lane])
                        : bytes == 4 ? update_32(place, shared, meaning, y[lane], z[lane])
                                     : update_64(place, shared, meaning, y[lane], z[lane]);
        }
    }
    if (in->polls)
        sleep_watch(warp, in, active, where[__builtin_ctz(active)]);
    else
        sleep_unwatch(warp, active);
    return STEP_NEXT;
}

/* The names that a meaning may use. The compiler drops those that it does not. */
#define NAME_ROWS(t)                                                                          \
    MAYBE_UNUSED const ptx_type type = TYPE_##t;                                              \
    MAYBE_UNUSED const unsigned width = 8 * sizeof(t##_value);                                \
    MAYBE_UNUSED const extension result = extension_of(in->result_type);                      \
    MAYBE_UNUSED const uint64_t window = space_window(in->space);                             \
    const uint64_t *first = warp->rows[in->operand[1]], *second = warp->rows[in->operand[2]], \
                   *third = warp->rows[in->operand[3]], *fourth = warp->rows[in->operand[4]]
#define NAME_VALUES(t) \
    MAYBE_UNUSED const t##_value a = FROM_BITS(t, x), b = FROM_BITS(t, y), c = FROM_BITS(t, z)
#define NAME_LANE(t)                                                                                  \
    MAYBE_UNUSED const uint64_t x = first[lane], y = second[lane], z = third[lane], w = fourth[lane]; \
    NAME_VALUES(t)

#define HANDLER(t, name)                                                                            \
    static ptx_step name##_##t(MAYBE_UNUSED ptx_warp *warp, MAYBE_UNUSED const ptx_instruction *in, \
                               MAYBE_UNUSED uint32_t active)

#define LANES(t, name, meaning)                                                                     \
    INLINE ptx_step name##_##t##_body(ptx_warp *warp, const ptx_instruction *in, uint32_t active) { \
        NAME_ROWS(t);                                                                               \
        uint64_t *out = warp->rows[active == ALL_LANES ? in->operand[0] : ROW_RESULT];              \
        FOR_ALL_LANES (lane) {                                                                      \
            NAME_LANE(t);                                                                           \
            out[lane] = TO_BITS(meaning);                                                           \
        }                                                                                           \
        return active == ALL_LANES ? STEP_NEXT : keep_active_lanes(warp, in, active);               \
    }                                                                                               \
    static ptx_handler name##_##t;                                                                  \
    WIDE_HANDLER(name##_##t)

#define SLOWLY(t, name, meaning)                                         \
    HANDLER(t, name) {                                                   \
        NAME_ROWS(t);                                                    \
        FOR_EACH_LANE (lane, active) {                                   \
            NAME_LANE(t);                                                \
            MAYBE_UNUSED const bool carry = warp->rows[ROW_CARRY][lane]; \
            warp->rows[in->operand[0]][lane] = TO_BITS(meaning);         \
        }                                                                \
        return STEP_NEXT;                                                \
    }

#define CARRY(t, name, meaning)                                          \
    HANDLER(t, name) {                                                   \
        NAME_ROWS(t);                                                    \
        FOR_EACH_LANE (lane, active) {                                   \
            NAME_LANE(t);                                                \
            MAYBE_UNUSED const bool carry = warp->rows[ROW_CARRY][lane]; \
            ptx_sum sum = meaning;                                       \
            warp->rows[in->operand[0]][lane] = sum.value;                \
            warp->rows[ROW_CARRY][lane] = sum.carry;                     \
        }                                                                \
        return STEP_NEXT;                                                \
    }

#define SMALL(t, name, meaning)                                                                  \
    static double name##_##t##_meaning(double a, MAYBE_UNUSED double b, MAYBE_UNUSED double c) { \
        return meaning;                                                                          \
    }                                                                                            \
    HANDLER(t, name) {                                                                           \
        return small_arithmetic(warp, in, active, name##_##t##_meaning);                         \
    }

#define EACH(t, name, meaning) CALL(t, name, gather_wait(warp, in, active))
#define JOINT EACH

#define TEST(t, name, meaning)                                                                      \
    INLINE ptx_step name##_##t##_body(ptx_warp *warp, const ptx_instruction *in, uint32_t active) { \
        NAME_ROWS(t);                                                                               \
        uint32_t mask = 0;                                                                          \
        FOR_ALL_LANES (lane) {                                                                      \
            NAME_LANE(t);                                                                           \
            mask |= lane_bits[lane] & -(uint32_t)(meaning);                                         \
        }                                                                                           \
        return set_predicate(warp, in, active, mask);                                               \
    }                                                                                               \
    static ptx_handler name##_##t;                                                                  \
    WIDE_HANDLER(name##_##t)

#define MASKS(t, name, meaning)                                                                           \
    HANDLER(t, name) {                                                                                    \
        MAYBE_UNUSED const uint32_t x = warp->rows[in->operand[1]][0], y = warp->rows[in->operand[2]][0]; \
        return set_predicate(warp, in, active, meaning);                                                  \
    }

#define ATOMIC(t, name, meaning)                                                                         \
    INLINE uint64_t name##_##t##_meaning(uint64_t x, uint64_t y, uint64_t z, MAYBE_UNUSED bool shared) { \
        MAYBE_UNUSED const ptx_type type = TYPE_##t;                                                     \
        NAME_VALUES(t);                                                                                  \
        return TO_BITS(meaning);                                                                         \
    }                                                                                                    \
    HANDLER(t, name) {                                                                                   \
        return run_atomic(warp, in, active, sizeof(t##_value), name##_##t##_meaning);                    \
    }

#define CALL(t, name, meaning) \
    HANDLER(t, name) {         \
        return meaning;        \
    }

#define X(name, spelling, types, modifiers, operands, shape, meaning) types(shape, run_##name, meaning)
PTX_OPCODES(X)
#undef X

/* Two shapes keep their meaning apart from their handlers, since it is applied when the last lane comes. */
#define DEFINE_JOINT(name, meaning)                                                               \
    static uint64_t joint_##name(MAYBE_UNUSED const ptx_meeting *met, MAYBE_UNUSED unsigned lane, \
                                 MAYBE_UNUSED uint32_t y, MAYBE_UNUSED uint32_t z,                \
                                 MAYBE_UNUSED ptx_type type) {                                    \
        return meaning;                                                                           \
    }
#define X(name, spelling, types, modifiers, operands, shape, meaning) IF_##shape(DEFINE_JOINT(name, meaning))
#define IF_LANES(...)
#define IF_SLOWLY(...)
#define IF_TEST(...)
#define IF_MASKS(...)
#define IF_CARRY(...)
#define IF_SMALL(...)
#define IF_ATOMIC(...)
#define IF_CALL(...)
#define IF_EACH(...) __VA_ARGS__
#define IF_JOINT(...) __VA_ARGS__
PTX_OPCODES(X)
#undef X

enum { SAME_FOR_EACH = false, SAME_FOR_JOINT = true };
#define SLOT(t, name) [TYPE_##t] = name##_##t,
#define X(name, spelling, types, modifiers, operands, shape, ...)          \
    {spelling, operands, modifiers, .handlers = {types(SLOT, run_##name)}, \
     IF_##shape(joint_##name, SAME_FOR_##shape)},
const ptx_opcode ptx_opcodes[] = {PTX_OPCODES(X)};
#undef X

const size_t ptx_opcode_count = COUNT_OF(ptx_opcodes);

static void flush_sources(ptx_warp *warp, ptx_instruction *in) {
    for (unsigned i = 0; i < 3; i++) {
        const uint64_t *source = warp->rows[in->operand[1 + i]];
        FOR_ALL_LANES (lane)
            warp->rows[ROW_FLUSHED + i][lane] = f32_exact_bits(flushed(f32_from_bits(source[lane])));
        in->operand[1 + i] = ROW_FLUSHED + i;
    }
}

static void clamp_result(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    uint64_t *result = warp->rows[in->operand[0]];
    FOR_EACH_LANE (lane, active) {
        if (in->result_type == TYPE_f64) {
            result[lane] = f64_bits(saturated(f64_from_bits(result[lane])));
            continue;
        }
        float value = f32_from_bits(result[lane]);
        value = in->flush ? flushed(value) : value;
        result[lane] = f32_bits(in->saturate ? (float)saturated(value) : value);
    }
}

ptx_step run_in_float_mode(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    static const int modes[] = {
        [ROUND_ZERO] = FE_TOWARDZERO, [ROUND_DOWN] = FE_DOWNWARD, [ROUND_UP] = FE_UPWARD};
    const ptx_opcode *opcode = &ptx_opcodes[in->opcode];
    bool directed = in->rounding != ROUND_NEAREST && opcode->modifiers & MOD_ROUND;
    ptx_instruction plain = *in;
    if (in->flush && in->type == TYPE_f32)
        flush_sources(warp, &plain);
    if (directed)
        fesetround(modes[in->rounding]);
    ptx_step step = opcode->handlers[in->type](warp, &plain, active);
    if (directed)
        fesetround(FE_TONEAREST);
    if (in->saturate || (in->flush && in->result_type == TYPE_f32))
        clamp_result(warp, in, active);
    return step;
}
