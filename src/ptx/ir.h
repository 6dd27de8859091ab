/* The intermediate representation: what the front end writes and a back end reads. It records what the PTX
 * says, and what analyses of it have found, and nothing about how it is run. */
#ifndef CUPRIC_PTX_IR_H
#define CUPRIC_PTX_IR_H

#include "ptx/opcodes.h"
#include "ptx/ptx.h"

/* Types */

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

/* Memory */

typedef enum { SPACE_GENERIC, SPACE_GLOBAL, SPACE_CONST, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM } ptx_space;

/* The threads with which an operation is ordered. A weak access has no scope. */
typedef enum { SCOPE_NONE, SCOPE_CTA, SCOPE_CLUSTER, SCOPE_GPU, SCOPE_SYS } ptx_scope;

/* ORDER_NONE is for instructions that neither access memory nor order accesses. Those from ORDER_ACQUIRE on
 * also order the thread's other accesses. */
typedef enum {
    ORDER_NONE,
    ORDER_WEAK,
    ORDER_VOLATILE,
    ORDER_RELAXED,
    ORDER_MMIO,
    ORDER_ACQUIRE,
    ORDER_RELEASE,
    ORDER_ACQ_REL,
    ORDER_SC,
} ptx_ordering;

/* Shared, local and parameter addresses are 32-bit offsets. As generic addresses they lie in windows of
 * 4 GiB where no host pointer can be. Global and constant addresses are generic as they stand. */
static inline bool space_has_window(ptx_space space) {
    return space >= SPACE_SHARED;
}

static inline uint64_t space_window(ptx_space space) {
    return space_has_window(space) ? (UINT64_C(0x7e000000) + space) << 32 : 0;
}

/* Whether a generic address lies in that state space. A kernel's parameters count as global too. */
static inline bool address_in_space(uint64_t address, ptx_space space) {
    if (space_has_window(space))
        return address - space_window(space) <= UINT32_MAX;
    return address - space_window(SPACE_SHARED) >= space_window(SPACE_PARAM) - space_window(SPACE_SHARED);
}

enum { FUNCTION_ADDRESS_STEP = 16, BARRIER_COUNT = 16, WIDEST_ACCESS = 16 };

/* Unused addresses after each shared variable, so that a small overrun never lands in the next. */
enum { SHARED_GAP_BYTES = 512 };

static inline uint64_t function_address(const ptx_program *program, uint64_t index) {
    return program->first_function_address + index * FUNCTION_ADDRESS_STEP;
}

/* Some bytes of an address, in a variable's initial value. */
typedef struct ptx_relocation {
    uint64_t addend;
    uint32_t offset; /* in the initial value */
    uint32_t target; /* the index of a function or a variable */
    uint8_t first_byte, bytes;
    bool of_function;
} ptx_relocation;

/* Values */

/* An operand: the number of one of the function's registers or constants. */
typedef uint16_t ptx_value;

/* Every function has these. */
enum {
    VALUE_ZERO,  /* the constant 0, and each input that an instruction does not have */
    VALUE_SINK,  /* `_`, and each output that an instruction does not have */
    VALUE_CARRY, /* the carry flag */
    VALUE_CLOCK, /* the clock registers, as OP_read_clock last set them */
    BUILT_IN_VALUES,
};

/* Of a function's own registers and constants. A few numbers are left over, for a back end's temporaries. */
enum { MAX_VALUES = UINT16_MAX - 8 };

typedef struct {
    ptx_value value;
    bool is_predicate;
} ptx_register;

/* X(name, whether it has axes). Those up to `lanemask_ge` depend only on the lane. Those from `warpid` on
 * differ from one warp or block to the next. */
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

typedef enum {
    CONSTANT_LITERAL,   /* `bits` */
    CONSTANT_PARAMETER, /* what the launch's buffer holds at `offset`, of `type` */
    CONSTANT_VARIABLE,  /* the address of the program's variable `index`, plus `offset` */
    CONSTANT_FUNCTION,  /* the address of the program's function `index` */
    CONSTANT_FRAME,     /* the local address of the function's frame, plus `offset` */
    CONSTANT_SPECIAL,   /* the ptx_special `index`, along `axis` */
} ptx_constant_kind;

/* A value that no instruction writes. */
typedef struct {
    union {
        uint64_t bits, offset;
    };
    uint32_t index;
    ptx_value value;
    uint8_t kind, type, axis;
} ptx_constant;

/* Instructions */

#define X(name, ...) OP_##name,
typedef enum { PTX_OPCODES(X) OP_COUNT } ptx_opcode;
#undef X

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } ptx_rounding;

/* The outcomes of a comparison. A relation is the set of those that make it true. */
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };
typedef enum { COMBINE_NONE, COMBINE_AND, COMBINE_OR, COMBINE_XOR } ptx_combination;

/* Some consecutive items of a list in the function's body. */
typedef struct {
    uint32_t first, count;
} ptx_range;

enum { MAX_ELEMENTS = 4, MAX_OUTPUTS = MAX_ELEMENTS + 1, MAX_INPUTS = MAX_ELEMENTS + 4 };

/* The opcode's row in opcodes.h says which of the named operands an instruction has. An analysis that needs
 * no names walks `outputs` and `inputs`, which hold the same values. */
/* clang-format off */
typedef struct ptx_instruction {
    union {
        uint64_t offset;     /* added to `address` */
        uint32_t target;     /* of a branch: an index in the function's code */
        ptx_range targets;   /* of an indexed branch, in the body's `jump_targets` */
        ptx_range arguments; /* of a call, in the body's `call_slots`. The slot before them is the result's */
    };
    uint32_t line;
    uint16_t opcode;
    ptx_value guard; /* VALUE_ZERO if there is none */
    union {
        ptx_value outputs[MAX_OUTPUTS];
        struct {
            union { ptx_value result, results[MAX_ELEMENTS]; };
            ptx_value predicate_result; /* written after `|` */
        };
    };
    union {
        ptx_value inputs[MAX_INPUTS];
        struct {
            union {
                struct { ptx_value a, b, c, d; };            /* arithmetic, shuffles */
                ptx_value values[MAX_ELEMENTS];              /* st, atom, red, a mov that packs */
                struct { ptx_value expected, replacement; }; /* atom.cas */
                struct { ptx_value barrier, thread_count; }; /* bar, barrier */
                ptx_value count;                             /* an mbarrier's arrivals; cp.async's groups */
                struct { ptx_value phase, time_limit; };     /* an mbarrier test; a token or a parity */
                struct { ptx_value size, alignment; };       /* alloca */
                ptx_value index;                             /* brx.idx */
                ptx_value callee;                            /* call */
                ptx_value stack_top;                         /* stackrestore */
                ptx_value duration;                          /* nanosleep */
                struct { ptx_value shared_address, shared_offset, copy_size, source_size; }; /* cp.async */
            };
            ptx_value address, cache_policy, predicate, member_mask;
        };
    };
    uint8_t type;        /* the last that the mnemonic names */
    uint8_t result_type; /* the first that it names, if it names two; TYPE_pred for a test; or else `type` */
    uint8_t elements;    /* of a vector, or 1 */
    /* As written, or else PTX's defaults. An address that names a variable has the variable's space, and the
     * .param variables of calls are SPACE_LOCAL, since they lie in the frame. */
    uint8_t space, scope, ordering;
    uint8_t rounding, relation, combination;
    bool guard_negated : 1, predicate_negated : 1;
    bool ftz : 1, saturate : 1, relu : 1, satfinite : 1, rounds_to_integer : 1;

    /* What the front end has worked out. */
    bool may_poll : 1;   /* a loop may wait on it for another thread: it names an ordering, or POLLS */
    bool waits_only : 1; /* an mbarrier test whose loop has no way out other than the phase completing */
    uint8_t used_bytes;  /* if not 0, a load's bytes after these are never used, and need not exist */
} ptx_instruction;
/* clang-format on */

static inline bool is_guarded(const ptx_instruction *in) {
    return in->guard != VALUE_ZERO;
}

static inline bool is_plain_load(const ptx_instruction *in) {
    return in->opcode == OP_ld || in->opcode == OP_ldu || in->opcode == OP_ld_hinted;
}

static inline bool is_plain_store(const ptx_instruction *in) {
    return in->opcode == OP_st || in->opcode == OP_st_hinted;
}

/* What opcodes.h says of each opcode */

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
    MOD_CTA = 1 << 14,
    /* These two are rules about the classes above. */
    MOD_MUST_ROUND = 1 << 15, /* the rounding cannot be left out */
    MOD_IN_MEANING = 1 << 16, /* the meaning itself rounds, flushes and saturates, in any of its types */
};

/* Effects. */
enum {
    LOADS = 1 << 0,
    STORES = 1 << 1,
    SYNCHRONISES = 1 << 2, /* it waits for other threads or copies, lets them go on, or orders accesses */
    POLLS = 1 << 3,        /* locks are made of it, even where it names no ordering */
    JUMPS = 1 << 4,        /* it never goes on to the next instruction, unless its guard is false */
    READS_CARRY = 1 << 5,
    WRITES_CARRY = 1 << 6,
    HAS_SIDE_EFFECT = 1 << 7, /* it uses or changes other state: the stack, the clock, the active lanes */
};

/* How an operand's type follows from the mnemonic. */
typedef enum {
    OF_TYPE, /* the last type that the mnemonic names */
    OF_WIDE, /* twice as wide as that */
    OF_PART, /* half or a quarter as wide, by the number of parts */
    OF_U32,
    OF_U64,
    OF_PRED,
    OF_ADDRESS, /* in memory or in the code */
    OF_FIRST,   /* the first of two types that the mnemonic names */
    /* The same, and the row fits only if that type is: */
    OF_FIRST_INT,
    OF_FIRST_F32,
    OF_FIRST_F64,
    OF_FIRST_SMALL,
} ptx_type_rule;

/* How an operand is written. */
typedef enum {
    AS_PLAIN,          /* a register; for an input, also a number, a special register or a symbol's address */
    AS_NEGATABLE,      /* the same, perhaps after `!` */
    AS_PAIR,           /* the same, perhaps before `|` and the `predicate_result` */
    AS_BARRIER,        /* the same, and a number must be less than BARRIER_COUNT */
    AS_VECTOR,         /* as many elements as the vector modifier says */
    AS_PARTS,          /* two or four parts in braces */
    AS_ADDRESS,        /* in brackets. Also fills in `offset` */
    AS_GLOBAL_ADDRESS, /* the same, in global memory */
    AS_SHARED_ADDRESS, /* in brackets, in shared memory. Also fills in `shared_offset` */
    AS_LABEL,
    AS_JUMP_TABLE,  /* the label of a .branchtargets directive */
    AS_CALL,        /* all that `call` takes. Also fills in `arguments` */
    AS_IMPLIED_ONE, /* not at all: it is the constant 1 */
} ptx_syntax;

typedef struct {
    enum __attribute__((packed)) { ROLE_END, ROLE_INPUT, ROLE_OUTPUT } direction;
    uint8_t field;     /* its offset in ptx_instruction */
    uint8_t type_rule; /* a ptx_type_rule */
    uint8_t syntax;    /* a ptx_syntax */
} ptx_role;

enum { MAX_ROLES = 5 };

typedef struct {
    const char *spelling;
    uint32_t types; /* a bit for each ptx_type that it takes */
    uint32_t modifiers;
    ptx_role roles[MAX_ROLES + 1]; /* outputs first, and ROLE_END last */
    uint8_t effects;
    uint8_t default_ordering, default_scope;
} ptx_opcode_info;

extern const ptx_opcode_info ptx_opcodes[OP_COUNT];

static inline const ptx_opcode_info *opcode_of(const ptx_instruction *in) {
    return &ptx_opcodes[in->opcode];
}

/* Functions */

/* The functions that the device supplies, if the program declares them and does not define them. */
typedef enum {
    BUILTIN_NONE,
    BUILTIN_VPRINTF,
    BUILTIN_ASSERT_FAIL,
    BUILTIN_MALLOC,
    BUILTIN_FREE,
    BUILTIN_COUNT
} ptx_builtin;

enum { MAX_BUILTIN_PARAMETERS = 5 };

typedef struct {
    const char *name;
    uint8_t result_bytes, parameter_count, parameter_bytes[MAX_BUILTIN_PARAMETERS];
} ptx_builtin_info;

extern const ptx_builtin_info ptx_builtins[BUILTIN_COUNT];

/* What a function has besides its code. Every function has one, though it may be only declared. */
typedef struct ptx_body {
    uint32_t first_line;
    ptx_builtin builtin;
    bool address_taken, calls_indirectly;
    bool uses_reserved_shared; /* in a linked kernel, this covers the functions that it calls */

    /* The frame holds a device function's parameters and result, .local variables, and the slots of calls. */
    uint32_t frame_bytes, frame_alignment;
    ptx_extent result;

    uint32_t value_count; /* with the built-in ones */
    LIST_OF(ptx_register) registers;
    LIST_OF(ptx_register) live_in;          /* the registers that it may read before it writes them */
    LIST_OF(ptx_constant) launch_constants; /* the same in every warp of a launch */
    LIST_OF(ptx_constant) warp_constants;   /* the special registers that are not */
    LIST_OF(ptx_constant) frame_constants;  /* those of CONSTANT_FRAME, which differ from call to call */

    LIST_OF(uint32_t) jump_targets;
    LIST_OF(ptx_extent) call_slots; /* in the frame: for each call, its result and then its arguments */

    /* A linked kernel's shared memory, in which SHARED_GAP_BYTES follow each variable. */
    LIST_OF(ptx_extent) shared_variables; /* in order */
    word_map shared_offsets;              /* from a variable's index to its offset, both counted from 1 */
    uint32_t dynamic_shared_offset;
} ptx_body;

/* Where in the caller's frame a call's result goes. Its size is 0 if the result is ignored. */
static inline ptx_extent call_result(const ptx_function *caller, const ptx_instruction *call) {
    return caller->body->call_slots.items[call->arguments.first - 1];
}

static inline const ptx_extent *call_arguments(const ptx_function *caller, const ptx_instruction *call) {
    return caller->body->call_slots.items + call->arguments.first;
}

#endif
