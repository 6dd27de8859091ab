/* What the parts of the parser share. */
#ifndef CUPRIC_CPU_PTX_PARSER_H
#define CUPRIC_CPU_PTX_PARSER_H

#include "base/map.h"
#include "cpu/ptx/instruction.h"
#include "cpu/ptx/lexer.h"

/* With ROW_LIMIT, these bound the time and memory that any text can cost. */
enum {
    MAX_TEXT_BYTES = 64 << 20,
    MAX_NESTING = 64,
    MAX_SYMBOLS = 1 << 20,      /* in scope at once */
    MAX_INSTRUCTIONS = 1 << 20, /* in a kernel */
    MAX_KERNELS = 1 << 16,
    MAX_VARIABLES = 1 << 16,
    MAX_VARIABLE_BYTES = 1 << 30,
    MAX_ALIGNMENT = 512,
};

typedef enum {
    SYMBOL_REGISTER,
    SYMBOL_REGISTER_RANGE,
    SYMBOL_VARIABLE,
    SYMBOL_LABEL,
    SYMBOL_FUNCTION
} symbol_kind;

typedef struct {
    token name;
    symbol_kind kind;
    ptx_type type;
    ptx_space space;
    bool dynamic;       /* shared memory whose size comes with the launch */
    uint64_t size;      /* a variable's bytes, or a range's registers */
    uint32_t alignment; /* a variable's */
    uint32_t value;     /* a label's pc, a global's index, or another variable's offset */
    size_t placed_in;   /* the number, from 1, of the kernel in which a shared variable has that offset */
    uint32_t serial;    /* never reused, unlike the symbol's index */
    size_t hidden;      /* the index, from 1, of the previous symbol with the same hash */
} symbol;

typedef struct {
    token label;
    uint32_t pc;
} open_branch;

typedef struct {
    lexer in;
    ptx_program *program;
    LIST_OF(symbol) symbols;
    word_map symbols_by_hash;
    uint32_t serials;
    size_t scope_start; /* the first symbol of the innermost scope */

    /* For the kernel being read. */
    ptx_kernel *kernel;
    word_map register_rows, constant_rows;
    uint32_t dynamic_alignment;
    LIST_OF(open_branch) branches;
} parser;

/* symbols.c. A symbol's address holds until the next is added. */
CUresult symbol_add(parser *p, symbol added);
symbol *symbol_find(parser *p, token name);
/* Also finds the range that `name` belongs to, and its number within it. */
symbol *symbol_resolve(parser *p, token name, uint32_t *member);
void symbols_drop_scope(parser *p);
CUresult row_for_register(parser *p, const symbol *declared, uint32_t member, uint16_t *row);
CUresult row_for_preset(parser *p, ptx_preset preset, uint16_t *row);
CUresult row_for_address(parser *p, symbol *variable, uint64_t offset, uint16_t *row);
/* Appends a variable to a state space of which `*used` bytes are taken. */
CUresult place_variable(symbol *variable, const char *space, uint32_t limit, uint32_t *used);

/* declare.c. Each starts after the directive that names the state space. */
ptx_type type_named(token word); /* TYPE_none if there is none */
CUresult literal_bits(literal value, ptx_type type, uint32_t line, uint64_t *bits);
CUresult declare_registers(parser *p);
CUresult declare_parameter(parser *p);
CUresult declare_variables(parser *p, ptx_space space, bool external);

/* mnemonic.c. Finds the first opcode from `in->opcode` on that `mnemonic` spells, and fills in what the
 * mnemonic says. */
bool mnemonic_match(token mnemonic, ptx_instruction *in);

/* decode.c. Reads the operands and the semicolon, and appends the instruction. */
CUresult decode_instruction(parser *p, token mnemonic, const token *guard, bool guard_negated);
CUresult append_exit(parser *p);

#endif
