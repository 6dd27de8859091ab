/* The forms of setp and set that have no row of their own. */
#ifndef CUPRIC_PTX_INTERP_COMPARE_H
#define CUPRIC_PTX_INTERP_COMPARE_H

#include "ptx/machine/machine.h"

ptx_operation compare;

#endif
