/* What the parts of the parser share. */
#ifndef CUPRIC_PTX_FRONT_PARSER_H
#define CUPRIC_PTX_FRONT_PARSER_H

#include "base/map.h"
#include "ptx/front/lexer.h"
#include "ptx/ir.h"

/* With MAX_VALUES, these bound the time and memory that any text can cost. */
enum {
    MAX_TEXT_BYTES = 64 << 20,
    MAX_NESTING = 64,
    MAX_NAME_BYTES = 1 << 17, /* of a function or a variable */
    MAX_SYMBOLS = 1 << 20,    /* in scope at once */
    MAX_INSTRUCTIONS = 1 << 22,
    MAX_FUNCTIONS = 1 << 16,
    MAX_VARIABLES = 1 << 16,
    MAX_VARIABLE_BYTES = 1 << 30,
    MAX_ALIGNMENT = 512,
};

typedef enum {
    SYMBOL_REGISTER,
    SYMBOL_REGISTER_RANGE,
    SYMBOL_VARIABLE,
    SYMBOL_LABEL,
    SYMBOL_JUMP_TABLE,
    SYMBOL_FUNCTION,
} symbol_kind;

typedef struct {
    token name;
    symbol_kind kind;
    ptx_type type;
    ptx_space space;
    bool is_argument;   /* declared .param, though it lies in the frame */
    uint64_t size;      /* a variable's bytes, or the number of a range's registers or a table's targets */
    uint32_t alignment; /* a variable's */
    union {
        uint32_t pc;           /* of a label */
        uint32_t offset;       /* of a variable in the frame or in a kernel's parameters */
        uint32_t index;        /* of a function or any other variable, in the program */
        uint32_t first_target; /* of a jump table, in the body's `jump_targets` */
    };
    uint32_t serial; /* never reused, unlike the symbol's place in the list */
    size_t shadowed; /* the place, counted from 1, of the previous symbol with the same hash */
} symbol;

/* A branch whose label has not been looked up yet. */
typedef struct {
    token label;
    uint32_t index; /* of an instruction, or of a jump target */
    bool in_table;
} unresolved_branch;

typedef enum { LINKAGE_PRIVATE, LINKAGE_EXTERN, LINKAGE_WEAK, LINKAGE_VISIBLE } linkage;

typedef struct {
    lexer in;
    ptx_program *program;
    LIST_OF(symbol) symbols;
    word_map symbols_by_hash;
    uint32_t serials;
    size_t scope_start;        /* the first symbol of the innermost scope */
    word_map outermost_places; /* for each place that a .loc has named, the outermost call around it */

    /* For the function being read. It moves into the program when it is complete. */
    ptx_function function;
    uint32_t frame_used;
    uint8_t used_bytes; /* of the next instruction, if a pragma has said */
    word_map register_values, literal_values, constant_values; /* the numbers given so far */
    LIST_OF(unresolved_branch) branches;
} parser;

static inline ptx_unit *current_unit(const parser *p) {
    return &p->program->units.items[p->program->units.count - 1];
}

/* parser.c */
cupric_status refuse_directive(parser *p, const char *wanted);
/* Skips to the end of a declaration, or of the braces that follow it. */
cupric_status skip_definition(parser *p);
/* Takes one directive of those that may stand anywhere, if one is next. */
cupric_status read_annotation(parser *p, bool *found);

/* body.c. Starts after .entry or .func. */
cupric_status read_function(parser *p, bool is_kernel, linkage scope);

/* link.c. Finds or makes the program's entry for a function or variable, and sets `declared->index`. */
cupric_status link_declare(parser *p, symbol *declared, linkage scope);
/* These move a definition into its entry, unless a stronger one is there. The caller clears what is left. */
cupric_status link_define_function(parser *p, const symbol *declared, linkage scope, ptx_function *defined);
cupric_status link_define_variable(parser *p, const symbol *declared, linkage scope, ptx_variable *defined);

/* symbols.c. A pointer to a symbol is valid until the next symbol is added. */
uintptr_t name_hash(token name);
cupric_status symbol_add(parser *p, symbol added);
symbol *symbol_find(parser *p, token name);
/* Also finds the range that `name` belongs to, and its number within it. */
symbol *symbol_resolve(parser *p, token name, uint32_t *member);
/* Returns the `start` for symbols_leave_scope, which also leaves any scopes inside this one. */
size_t symbols_enter_scope(parser *p);
void symbols_leave_scope(parser *p, size_t start, size_t outer);
/* Each gives the number that the current function has for the value, and assigns one on its first use. */
cupric_status value_for_register(parser *p, const symbol *declared, uint32_t member, ptx_value *value);
cupric_status value_for_constant(parser *p, ptx_constant constant, ptx_value *value);
cupric_status value_for_address(parser *p, const symbol *variable, uint64_t offset, ptx_value *value);

/* declare.c. Each starts after the directive that names the state space. */
ptx_type type_named(token word); /* TYPE_none if there is none */
cupric_status literal_bits(literal value, ptx_type type, uint32_t line, uint64_t *bits);
cupric_status declare_registers(parser *p);
cupric_status declare_parameter(parser *p, ptx_extent *declared);
cupric_status declare_variables(parser *p, ptx_space space, linkage scope);

/* initialiser.c. Starts after the equals sign. */
cupric_status read_initialiser(parser *p, ptx_type type, ptx_variable *variable);

/* mnemonic.c. An instruction with its opcode's defaults, no modifiers and no operands. */
ptx_instruction instruction_create(ptx_opcode opcode, ptx_type type, uint32_t line);
/* Finds the first opcode from `first` on that `mnemonic` spells, and fills in what the mnemonic says. */
bool mnemonic_match(token mnemonic, size_t first, ptx_instruction *in);
/* Whether PTX has any instruction that starts as this one does. */
bool mnemonic_exists(token mnemonic);

/* instruction.c. Reads the operands and the semicolon, and appends the instruction. */
cupric_status read_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated);
cupric_status append_return(parser *p);

#endif
