/* Decoded code: what the parser writes and the interpreter reads. */
#ifndef CUPRIC_PTX_IR_H
#define CUPRIC_PTX_IR_H

#include "ptx/ptx.h"

/* X(name, C type, bytes, kind) */
#define PTX_TYPES(X)                   \
    X(none, uint32_t, 0, KIND_NONE)    \
    X(pred, uint32_t, 0, KIND_NONE)    \
    X(b8, uint8_t, 1, KIND_BITS)       \
    X(b16, uint16_t, 2, KIND_BITS)     \
    X(b32, uint32_t, 4, KIND_BITS)     \
    X(b64, uint64_t, 8, KIND_BITS)     \
    X(u8, uint8_t, 1, KIND_UNSIGNED)   \
    X(u16, uint16_t, 2, KIND_UNSIGNED) \
    X(u32, uint32_t, 4, KIND_UNSIGNED) \
    X(u64, uint64_t, 8, KIND_UNSIGNED) \
    X(s8, int8_t, 1, KIND_SIGNED)      \
    X(s16, int16_t, 2, KIND_SIGNED)    \
    X(s32, int32_t, 4, KIND_SIGNED)    \
    X(s64, int64_t, 8, KIND_SIGNED)    \
    X(f32, float, 4, KIND_FLOAT)       \
    X(f64, double, 8, KIND_FLOAT)      \
    X(f16, uint16_t, 2, KIND_SMALL)    \
    X(bf16, uint16_t, 2, KIND_SMALL)   \
    X(f16x2, uint32_t, 4, KIND_SMALL)  \
    X(bf16x2, uint32_t, 4, KIND_SMALL) \
    X(e4m3x2, uint16_t, 2, KIND_SMALL) \
    X(e5m2x2, uint16_t, 2, KIND_SMALL) \
    X(u16x2, uint32_t, 4, KIND_BITS)   \
    X(s16x2, uint32_t, 4, KIND_BITS)

/* KIND_SMALL is for floats of fewer than 32 bits, alone or in pairs. */
typedef enum { KIND_NONE, KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_SMALL } ptx_type_kind;

#define X(name, ...) TYPE_##name,
typedef enum { PTX_TYPES(X) TYPE_COUNT } ptx_type;
#undef X

static inline unsigned type_bytes(ptx_type type) {
#define X(name, c_type, bytes, kind) bytes,
    static const uint8_t table[] = {PTX_TYPES(X)};
#undef X
    return table[type];
}

static inline ptx_type_kind type_kind(ptx_type type) {
#define X(name, c_type, bytes, kind) kind,
    static const uint8_t table[] = {PTX_TYPES(X)};
#undef X
    return table[type];
}

typedef enum { SPACE_GENERIC, SPACE_GLOBAL, SPACE_CONST, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM } ptx_space;
typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } ptx_rounding;

/* Shared, local and parameter addresses are 32-bit offsets. As generic addresses they lie in windows of
 * 4 GiB where no host pointer can be. Global and constant addresses are generic as they stand. */
static inline bool space_has_window(ptx_space space) {
    return space >= SPACE_SHARED;
}

static inline uint64_t space_window(ptx_space space) {
    return space_has_window(space) ? (UINT64_C(0x7e000000) + space) << 32 : 0;
}

/* Every operand is a row: one value for each lane of a warp. Bits above the width of a value's type mean
 * nothing, so readers truncate. A predicate is a mask of lanes, kept in its row's first element. */
typedef uint64_t ptx_row[PTX_WARP_SIZE];

enum {
    ROW_ZERO,
    ROW_SINK,   /* takes results that nobody wants */
    ROW_RESULT, /* takes a result of which only some lanes are wanted */
    ROW_CARRY,
    ROW_CLOCK,
    ROW_FLUSHED, /* three rows, for sources with their subnormals flushed */
    ROW_FIRST_FREE = ROW_FLUSHED + 3,
    ROW_LIMIT = UINT16_MAX,
};

/* X(name, whether it has axes). Those from `warpid` on change from one warp to the next. */
/* clang-format off */
#define PTX_SPECIALS(X) \
    X(laneid, false) X(lanemask_eq, false) X(lanemask_lt, false) X(lanemask_le, false) X(lanemask_gt, false) \
    X(lanemask_ge, false) X(ntid, true) X(nctaid, true) X(nwarpid, false) X(smid, false) X(nsmid, false) \
    X(gridid, false) X(dynamic_smem_size, false) X(total_smem_size, false) X(is_explicit_cluster, false) \
    X(nclusterid, true) X(cluster_nctaid, true) X(cluster_nctarank, false) X(reserved_smem_offset_1, false) \
    X(envreg1, false) X(envreg2, false) \
    X(warpid, false) X(tid, true) X(ctaid, true) X(clusterid, true) X(cluster_ctaid, true) X(cluster_ctarank, false)
/* clang-format on */

#define X(name, has_axes) SPECIAL_##name,
typedef enum { PTX_SPECIALS(X) } ptx_special;
#undef X

/* Rows that no instruction writes. The comments say what `value` is. */
typedef enum {
    PRESET_CONSTANT,
    PRESET_PARAMETER, /* an offset in the launch's buffer */
    PRESET_VARIABLE,  /* an index in the program */
    PRESET_FUNCTION,  /* an index in the program */
    PRESET_FRAME,     /* an offset in the function's frame */
    PRESET_SPECIAL,   /* a ptx_special */
} ptx_preset_kind;

typedef struct ptx_preset {
    uint64_t value;
    uint64_t addend; /* to an address; for a special register, the axis */
    uint16_t row;
    uint8_t kind, type;
} ptx_preset;

typedef struct ptx_register {
    uint16_t row;
    bool is_predicate;
} ptx_register;

enum { FUNCTION_ADDRESS_STEP = 16, BARRIER_COUNT = 16, WIDEST_ACCESS = 16 };

/* Unused addresses after each part of shared memory, so that a small overrun never lands in the next. */
enum { SHARED_GAP_BYTES = 512 };

static inline uint64_t function_address(const ptx_program *program, uint64_t index) {
    return program->first_function_address + index * FUNCTION_ADDRESS_STEP;
}

/* What the lanes that ran an instruction do next. */
typedef enum {
    STEP_NEXT,
    STEP_BRANCH,
    STEP_JUMPED, /* the handler has given each its own place */
    STEP_PAUSE,  /* on to the next instruction, but the handler has changed which lanes are ready */
    STEP_EXIT,
    STEP_FAULT,
} ptx_step;

/* The outcomes of a comparison. A relation is the set of those that make it true. */
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };
typedef enum { COMBINE_NONE, COMBINE_AND, COMBINE_OR, COMBINE_XOR } ptx_combination;

typedef struct ptx_warp ptx_warp;
typedef struct ptx_instruction ptx_instruction;
typedef ptx_step ptx_handler(ptx_warp *warp, const ptx_instruction *in, uint32_t active);

enum { MAX_ROW_OPERANDS = 8 };

struct ptx_instruction {
    ptx_handler *run;
    uint64_t immediate; /* an address's offset, a branch's target, or the start of a list in the function */
    uint32_t listed;    /* the length of that list, of jump targets or of arguments */
    uint32_t line;
    uint32_t guard_flip; /* lanes run where `guard ^ guard_flip` is set */
    uint16_t guard;
    uint16_t base;                      /* an address, a mask of lanes or what is called */
    uint16_t second;                    /* the predicate after `|` */
    uint16_t operand[MAX_ROW_OPERANDS]; /* the others as written, with vectors flattened */
    uint16_t opcode;
    uint8_t type, result_type, space, rounding, relation, combination;
    uint8_t elements;   /* of a vector, or 1 */
    uint8_t results;    /* the operands before this one are written, and the rest read */
    uint8_t used_bytes; /* if not 0, a load's bytes after these are never used, and need not exist */
    bool flush : 1, saturate : 1, fenced : 1, negated : 1, relu : 1, finite : 1, to_whole : 1;
    bool polls : 1;            /* it may be how a loop waits for another thread */
    bool loops_until_open : 1; /* lanes that find this mbarrier closed can do nothing but test again */
};

/* Classes of modifier that an opcode may take. */
enum {
    MOD_ROUND = 1 << 0,
    MOD_ROUND_INTEGER = 1 << 1,
    MOD_FTZ = 1 << 2,
    MOD_SAT = 1 << 3,
    MOD_SPACE = 1 << 4,
    MOD_VECTOR = 1 << 5,
    MOD_ORDER = 1 << 6,
    MOD_SCOPE = 1 << 7,
    MOD_CACHE = 1 << 8,
    MOD_UNIFORM = 1 << 9,
    MOD_RELATION = 1 << 10,
    MOD_COMBINATION = 1 << 11,
    MOD_RELU = 1 << 12,
    MOD_FINITE = 1 << 13,
    MOD_BLOCK = 1 << 14,
    /* These are no classes. */
    MOD_MUST_ROUND = 1 << 15, /* the rounding cannot be left out */
    MOD_OWN_MODES = 1 << 16,  /* the handler itself rounds, flushes and saturates */
    MOD_POLLS = 1 << 17,      /* locks are made of it */
    MOD_READS_CARRY = 1 << 18,
};

/* One lane's result at a warp-wide instruction, from its other sources. Bit 32 is the predicate after `|`. */
struct ptx_meeting;
typedef uint64_t ptx_joint_meaning(const struct ptx_meeting *met, unsigned lane, uint32_t y, uint32_t z,
                                   ptx_type type);

typedef struct {
    const char *spelling, *operands;
    unsigned modifiers;
    ptx_handler *handlers[TYPE_COUNT]; /* null for a type that the opcode does not take */
    ptx_joint_meaning *joint;
    bool same_for_all; /* `joint` does not depend on the lane */
} ptx_opcode;

/* Made from the table in opcodes.h. */
extern const ptx_opcode ptx_opcodes[];
extern const size_t ptx_opcode_count;

/* Stands in for the handler of an instruction with directed rounding, .ftz or .sat. */
ptx_handler run_in_float_mode;

/* A function that the device supplies. Its handler finds the arguments as the call lists them. */
typedef struct ptx_service {
    const char *name;
    const char *sizes; /* a digit for the bytes of the result, then one for each parameter */
    bool (*run)(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const uint64_t *arguments,
                uint64_t *result); /* false after a fault */
} ptx_service;

/* Null if there is none of that name. */
const ptx_service *service_named(const char *name);

#endif
