/* Freeing the parts of a program. Each accepts one that is half built. */
#ifndef CUPRIC_PTX_PROGRAM_H
#define CUPRIC_PTX_PROGRAM_H

#include "ptx/ptx.h"

void function_clear(ptx_function *function);
void variable_clear(ptx_variable *variable);

#endif
