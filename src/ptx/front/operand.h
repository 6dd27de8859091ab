/* Operands as they are written, and binding them to the values of the IR. */
#ifndef CUPRIC_PTX_FRONT_OPERAND_H
#define CUPRIC_PTX_FRONT_OPERAND_H

#include "ptx/front/parser.h"

enum { MAX_OPERANDS = 6 };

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

/* The instruction being read. */
typedef struct {
    parser *p;
    token mnemonic;
    ptx_instruction in;

    bool reads_clock;
    size_t count;
    operand operands[MAX_OPERANDS];
} decoder;

cupric_status refuse_operands(const decoder *d);

/* A register may be wider than the type, as loads, stores and conversions allow. */
cupric_status bind_register(parser *p, term given, ptx_type type, ptx_value *value);

/* Whether the operand is written as the role requires. */
bool operand_fits(const decoder *d, const operand *given, const ptx_role *role);
/* Checks the operand's names and types, and stores it in the role's field of the instruction. `given` is null
 * for a role of AS_IMPLIED_ONE. */
cupric_status bind_operand(decoder *d, const operand *given, const ptx_role *role);

#endif
