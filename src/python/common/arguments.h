/* Matching a vectorcall's arguments to parameter names. */
#ifndef CUPRIC_PYTHON_COMMON_ARGUMENTS_H
#define CUPRIC_PYTHON_COMMON_ARGUMENTS_H

#include "python/common/state.h"

typedef struct {
    const char *function;
    const char *const *names;
    int count;
    int positional;    /* the rest are keyword-only */
    unsigned optional; /* a bit for each parameter that may be left out */
} signature;

/* Fills `bound[0..count)` with borrowed references, null for what was left out. Raises TypeError. `values`
 * are those of `keywords`. */
int arguments_match_slowly(const signature *expected, PyObject *const *args, Py_ssize_t nargs,
                           PyObject *const *values, PyObject *keywords, PyObject **bound);

/* Likewise. For a constant signature, a call with no keywords compiles to a comparison and some moves. */
static inline __attribute__((always_inline)) int arguments_match(const signature *expected,
                                                                 PyObject *const *args, Py_ssize_t nargs,
                                                                 PyObject *const *values, PyObject *keywords,
                                                                 PyObject **bound) {
    unsigned required = ((1U << expected->count) - 1) & ~expected->optional;
    if (keywords || nargs > expected->positional || required >> nargs)
        return arguments_match_slowly(expected, args, nargs, values, keywords, bound);
    for (int i = 0; i < expected->count; i++)
        bound[i] = i < nargs ? args[i] : NULL;
    return 0;
}

#endif
