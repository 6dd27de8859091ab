/* What the parts of the parser share. */
#ifndef CUPRIC_PTX_FRONT_PARSER_H
#define CUPRIC_PTX_FRONT_PARSER_H

#include "base/map.h"
#include "ptx/front/lexer.h"
#include "ptx/ir.h"

/* With ROW_LIMIT, these bound the time and memory that any text can cost. */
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
    uint64_t size;      /* a variable's bytes, a range's registers or a table's targets */
    uint32_t alignment; /* a variable's */
    uint32_t value;     /* a label's pc, an offset in the frame or the parameters, or else an index */
    uint32_t serial;    /* never reused, unlike the symbol's index */
    size_t hidden;      /* the index, from 1, of the previous symbol with the same hash */
} symbol;

typedef struct {
    token label;
    uint32_t index; /* of an instruction, or of a jump target */
    bool in_table;
} open_branch;

typedef enum { LINKAGE_PRIVATE, LINKAGE_EXTERN, LINKAGE_WEAK, LINKAGE_VISIBLE } linkage;

typedef struct {
    lexer in;
    ptx_program *program;
    LIST_OF(symbol) symbols;
    word_map symbols_by_hash;
    uint32_t serials;
    size_t scope_start;        /* the first symbol of the innermost scope */
    word_map outermost_places; /* for each place that a .loc has named, the one it is inlined at */

    /* For the function being read. It moves into the program when it is complete. */
    ptx_function function;
    uint32_t frame_used;
    uint8_t used_bytes; /* of the next instruction, if a pragma has said */
    word_map register_rows, constant_rows, preset_rows;
    LIST_OF(open_branch) branches;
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

/* link.c. Finds or makes the program's entry for a function or variable, and sets `declared->value`. */
cupric_status link_declare(parser *p, symbol *declared, linkage scope);
/* These move a definition into its entry, unless a stronger is there. The caller clears what is left. */
cupric_status link_define_function(parser *p, const symbol *declared, linkage scope, ptx_function *defined);
cupric_status link_define_variable(parser *p, const symbol *declared, linkage scope, ptx_variable *defined);
void function_clear(ptx_function *function);
void variable_clear(ptx_variable *variable);

/* symbols.c. A symbol's address holds until the next is added. */
uintptr_t name_hash(token name);
cupric_status symbol_add(parser *p, symbol added);
symbol *symbol_find(parser *p, token name);
/* Also finds the range that `name` belongs to, and its number within it. */
symbol *symbol_resolve(parser *p, token name, uint32_t *member);
/* Gives what symbols_leave_scope needs, which also leaves any scopes within. */
size_t symbols_enter_scope(parser *p);
void symbols_leave_scope(parser *p, size_t start, size_t outer);
cupric_status row_for_register(parser *p, const symbol *declared, uint32_t member, uint16_t *row);
cupric_status row_for_preset(parser *p, ptx_preset preset, uint16_t *row);
cupric_status row_for_address(parser *p, const symbol *variable, uint64_t offset, uint16_t *row);

/* declare.c. Each starts after the directive that names the state space. */
ptx_type type_named(token word); /* TYPE_none if there is none */
cupric_status literal_bits(literal value, ptx_type type, uint32_t line, uint64_t *bits);
cupric_status declare_registers(parser *p);
cupric_status declare_parameter(parser *p, ptx_extent *declared);
cupric_status declare_variables(parser *p, ptx_space space, linkage scope);

/* initialiser.c. Starts after the equals sign. */
cupric_status read_initialiser(parser *p, ptx_type type, ptx_variable *variable);

/* mnemonic.c. Finds the first opcode from `in->opcode` on that `mnemonic` spells, and fills in what the
 * mnemonic says. */
bool mnemonic_match(token mnemonic, ptx_instruction *in);
/* Whether PTX has any instruction that starts as this one does. */
bool mnemonic_exists(token mnemonic);

/* decode.c. Reads the operands and the semicolon, and appends the instruction. */
cupric_status decode_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated);
cupric_status append_return(parser *p);

#endif
