/* One handler for each opcode and type, made from the table in opcodes.h. */
#ifndef CUPRIC_PTX_INTERP_HANDLERS_H
#define CUPRIC_PTX_INTERP_HANDLERS_H

#include "ptx/interp/op.h"

/* Null if the opcode does not take that type. */
interp_handler *handler_for(ptx_opcode opcode, ptx_type type);

#endif
