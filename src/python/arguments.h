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

/* A bit for each parameter that is needed beyond the first `nargs`, of which there are not too many. */
static inline unsigned arguments_required(const signature *expected, Py_ssize_t nargs) {
    return (unsigned)((UINT64_C(1) << expected->count) - (UINT64_C(1) << nargs)) & ~expected->optional;
}

/* The part of arguments_bind that most calls do not need. */
int arguments_complete(const signature *expected, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords,
                       PyObject **bound);

/* Fills `bound[0..count)` with borrowed references, null for what was left out. Raises TypeError. */
static inline int arguments_bind(const signature *expected, PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *keywords, PyObject **bound) {
    for (int i = 0; i < expected->count; i++)
        bound[i] = i < nargs ? args[i] : NULL;
    if (!keywords && nargs <= expected->positional && !arguments_required(expected, nargs))
        return 0;
    return arguments_complete(expected, args, nargs, keywords, bound);
}

#endif
