/* Decoded code: what the parser writes and the interpreter reads. */
#ifndef CUPRIC_CPU_PTX_INSTRUCTION_H
#define CUPRIC_CPU_PTX_INSTRUCTION_H

#include "cpu/ptx/ptx.h"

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
    X(f64, double, 8, KIND_FLOAT)

typedef enum { KIND_NONE, KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT } ptx_type_kind;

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
    ROW_SINK,    /* takes results that nobody wants */
    ROW_RESULT,  /* takes a result of which only some lanes are wanted */
    ROW_FLUSHED, /* three rows, for sources with their subnormals flushed */
    ROW_FIRST_FREE = ROW_FLUSHED + 3,
    ROW_LIMIT = UINT16_MAX,
};

/* Rows that no instruction writes. The kinds from PRESET_TID on change from one warp to the next. */
typedef enum {
    PRESET_CONSTANT,
    PRESET_PARAMETER, /* `value` is the offset */
    PRESET_VARIABLE,  /* `value` is the index */
    PRESET_DYNAMIC_SHARED,
    PRESET_DYNAMIC_SHARED_SIZE,
    PRESET_LANEID,
    PRESET_NTID, /* from here on, `value` is the axis */
    PRESET_NCTAID,
    PRESET_TID,
    PRESET_CTAID,
} ptx_preset_kind;

typedef struct ptx_preset {
    uint64_t value;
    uint64_t addend;
    uint16_t row;
    uint8_t kind, type;
} ptx_preset;

/* What the lanes that ran an instruction do next. */
typedef enum { STEP_NEXT, STEP_BRANCH, STEP_EXIT, STEP_BARRIER, STEP_FAULT } ptx_step;

typedef struct ptx_warp ptx_warp;
typedef struct ptx_instruction ptx_instruction;
typedef ptx_step ptx_handler(ptx_warp *warp, const ptx_instruction *in, uint32_t active);

enum { MAX_ROW_OPERANDS = 5 };

struct ptx_instruction {
    ptx_handler *run;
    uint64_t immediate; /* an address's offset, a branch's target or a barrier's number */
    uint32_t line;
    uint32_t guard_flip; /* lanes run where `guard ^ guard_flip` is set */
    uint16_t guard;
    uint16_t base;                      /* of an address */
    uint16_t operand[MAX_ROW_OPERANDS]; /* as written, with vectors flattened and the address left out */
    uint8_t opcode, type, result_type, space, rounding;
    uint8_t elements; /* of a vector, or 1 */
    bool flush : 1, saturate : 1, fenced : 1;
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
    MOD_MUST_ROUND = 1 << 10, /* no class: says that the rounding cannot be left out */
};

typedef struct {
    const char *spelling, *operands;
    unsigned modifiers;
    ptx_handler *handlers[TYPE_COUNT]; /* null for a type that the opcode does not take */
} ptx_opcode;

/* Made from the table in opcodes.h. */
extern const ptx_opcode ptx_opcodes[];
extern const size_t ptx_opcode_count;

/* Stands in for the handler of an instruction with directed rounding, .ftz or .sat. */
ptx_handler run_in_float_mode;

#endif
