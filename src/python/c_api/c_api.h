/* Cupric's C API, for the classes of cuda.core that are written in Python. Most of it is generated from
 * api/cupric; this folder has the conversions, and the few functions that the generator cannot write. */
#ifndef CUPRIC_PYTHON_C_API_C_API_H
#define CUPRIC_PYTHON_C_API_C_API_H

#include "python/core/core.h"

typedef struct {
    const char *name;
    long value;
} c_api_constant;

/* These are generated. */
#define DECLARE_CLASS(name) extern const core_class name##_class;
C_API_CLASSES(DECLARE_CLASS)
#undef DECLARE_CLASS
extern const c_api_constant c_api_constants[];
extern PyMethodDef c_api_functions[];

extern PyMethodDef check_functions[], host_call_functions[];

/* After core_set_up. */
int c_api_set_up(PyObject *module, module_state *state);

#endif
