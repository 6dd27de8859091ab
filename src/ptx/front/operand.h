/* Operands as they are written, and the rows that they come to stand for. */
#ifndef CUPRIC_PTX_FRONT_OPERAND_H
#define CUPRIC_PTX_FRONT_OPERAND_H

#include "ptx/front/parser.h"

enum { MAX_OPERANDS = 6, MAX_ELEMENTS = 4 };

/* A name, a number, or a name with a number added. */
typedef struct {
    token name; /* of length 0 if there is none */
    literal number;
} term;

typedef struct {
    enum { FORM_PLAIN, FORM_NEGATED, FORM_PAIR, FORM_ADDRESS, FORM_VECTOR } form;
    size_t count;
    term terms[MAX_ELEMENTS];
} operand;

typedef struct {
    parser *p;
    token mnemonic;
    ptx_instruction in;
    size_t rows_bound;
    bool reads_clock;
    size_t count;
    operand operands[MAX_OPERANDS];
} decoder;

cupric_status refuse_operands(const decoder *d);

/* A register may be wider than the type, as loads, stores and conversions allow. */
cupric_status bind_register(parser *p, term given, ptx_type type, uint16_t *row);

/* `letter` is from the opcode's row. */
bool operand_fits(const decoder *d, const operand *given, char letter);
cupric_status bind_operand(decoder *d, const operand *given, char letter);

#endif
