/* Matching a vectorcall's arguments to parameter names. */
#ifndef CUPRIC_PYTHON_ARGUMENTS_H
#define CUPRIC_PYTHON_ARGUMENTS_H

#include "python/state.h"

typedef struct {
    const char *function;
    const char *const *names;
    int count;
    int positional;    /* the rest are keyword-only */
    unsigned optional; /* a bit for each parameter that may be left out */
} signature;

/* Fills `bound[0..count)` with borrowed references, null for what was left out. Raises TypeError. */
int arguments_bind(const signature *expected, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords,
                   PyObject **bound);

#endif
