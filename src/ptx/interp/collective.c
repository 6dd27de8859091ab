#include "ptx/interp/collective.h"

#include "ptx/machine/simd.h"

/* The lanes that have met at a warp-wide instruction. */
typedef struct {
    uint32_t members;
    uint32_t votes;                 /* the members whose `predicate` is true */
    uint64_t values[PTX_WARP_SIZE]; /* each member's `a`, and 0 for the other lanes */
} lane_group;

/* A meaning gives a lane's `result` in the low 32 bits, and its `predicate_result` in this one. */
#define PREDICATE_TRUE (UINT64_C(1) << 32)

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } shuffle_mode;
typedef enum { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR, REDUCE_XOR } reduction;

/* `control` has a bound on the source lane in its first byte, and the mask of a segment in its second. */
INLINE uint64_t shuffled(const lane_group *group, int lane, uint32_t by, uint32_t control,
                         shuffle_mode mode) {
    int step = by & 31, segment = control >> 8 & 31, bound = (lane & segment) | (control & 31 & ~segment);
    const int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
    int source = sources[mode];
    bool in_range = mode == SHUFFLE_UP ? source >= bound : source <= bound;
    return in_range ? group->values[source] | PREDICATE_TRUE : group->values[lane];
}

INLINE uint64_t elected(const lane_group *group, unsigned lane) {
    unsigned leader = __builtin_ctz(group->members);
    return lane == leader ? leader | PREDICATE_TRUE : leader;
}

/* The members whose value is the same as the lane's. */
static uint32_t matching(const lane_group *group, unsigned lane) {
    uint32_t same = 0;
    FOR_ALL_LANES (other)
        same |= (uint32_t)(group->values[other] == group->values[lane]) << other;
    return same & group->members;
}

static uint32_t reduced(const lane_group *group, reduction how, ptx_type type) {
    uint32_t total = group->values[__builtin_ctz(group->members)], bias = type == TYPE_s32 ? 1u << 31 : 0;
    FOR_EACH_LANE (lane, group->members & (group->members - 1)) {
        uint32_t value = group->values[lane];
        bool less = (value ^ bias) < (total ^ bias);
        const uint32_t totals[] = {total + value, less ? value : total, less ? total : value,
                                   total & value, total | value,        total ^ value};
        total = totals[how];
    }
    return total;
}

static void read_inputs(const ptx_warp *warp, lane_group *group) {
    FOR_EACH_LANE (lane, group->members) {
        const ptx_instruction *in = warp->waits[lane].in;
        ptx_row *rows = warp->waits[lane].rows;
        uint64_t value = rows[in->a][lane];
        group->values[lane] = in->type == TYPE_b64 ? value : (uint32_t)value;
        if (in->predicate != VALUE_ZERO || in->predicate_negated)
            group->votes |= (uint32_t)input_predicate(rows, in, lane) << lane;
    }
}

INLINE void write_outputs(ptx_row *rows, const ptx_instruction *in, unsigned lane, uint64_t result) {
    if (in->result_type == TYPE_pred)
        set_lane_predicate(rows, in->result, lane, result);
    else
        rows[in->result][lane] = result;
    if (in->predicate_result != VALUE_SINK)
        set_lane_predicate(rows, in->predicate_result, lane, result & PREDICATE_TRUE);
}

/* Whether a shape applies its meaning again for each lane. */
enum { PER_GROUP = false, PER_LANE = true };

#define X(name, spelling, types, modifiers, operands, effects, shape, meaning)             \
    static void finish_##name(ptx_warp *warp, const lane_group *group) {                   \
        uint64_t result = 0;                                                               \
        FOR_EACH_LANE (lane, group->members) {                                             \
            const ptx_instruction *in = warp->waits[lane].in;                              \
            ptx_row *rows = warp->waits[lane].rows;                                        \
            __attribute__((unused)) const uint32_t type = in->type, y = rows[in->b][lane], \
                                                   z = rows[in->c][lane];                  \
            if ((shape) || lane == (unsigned)__builtin_ctz(group->members))                \
                result = (meaning);                                                        \
            write_outputs(rows, in, lane, result);                                         \
        }                                                                                  \
    }
COLLECTIVE_OPCODES(X)
#undef X

void finish_collective(ptx_warp *warp, uint32_t members) {
    lane_group group = {.members = members};
    read_inputs(warp, &group);
#define X(name, ...)                 \
    case OP_##name:                  \
        finish_##name(warp, &group); \
        break;
    switch (warp->waits[__builtin_ctz(members)].in->opcode) { COLLECTIVE_OPCODES(X) }
#undef X
}
