/* The interpreter, as the machine's back end. */
#ifndef CUPRIC_PTX_INTERP_INTERP_H
#define CUPRIC_PTX_INTERP_INTERP_H

#include "ptx/machine/machine.h"

ptx_executor interp_execute;

#endif
