/* What cupric.pathfinder needs from the loader's search. */
#ifndef CUPRIC_PYTHON_PATHFINDER_H
#define CUPRIC_PYTHON_PATHFINDER_H

#include "python/common/state.h"

int pathfinder_set_up(PyObject *module, module_state *state);

#endif
