/* The fast path, for a call whose arguments and outputs are single words. It takes only plain values, for
 * which nothing but the range needs checking. Anything else, and every error in an argument, goes through
 * inputs.c. */
#ifndef CUPRIC_PYTHON_BINDINGS_FAST_PATH_H
#define CUPRIC_PYTHON_BINDINGS_FAST_PATH_H

#include "python/bindings/convert.h"

typedef struct {
    const api_type *root; /* an instance must be of this type, or of a typedef of it */
    int64_t limit;        /* the greatest integer */
    uint8_t at;           /* the index among the parameters */
    bool takes_none;
} fast_input;

/* What is worked out once for a function. */
typedef struct {
    const api_function *function;
    module_state *state;
    any_function address;                /* null until the first call has been made */
    PyObject *success;                   /* the result of a successful call with no outputs */
    PyObject *recent;                    /* the latest result with outputs, for reuse; or null */
    int kernel_params;                   /* the index among the inputs, or -1 */
    const api_enumerator *selector;      /* the one that the latest call looked up */
    uint8_t outputs[API_MAX_PARAMETERS]; /* the index of each among the parameters */
    fast_input inputs[API_MAX_PARAMETERS];
} fast_plan;

/* Gives 1 if the function can take the fast path, 0 if not, or -1. The caller must release the plan's
 * `success` and `recent`. */
int fast_path_prepare(fast_plan *plan, module_state *state, const api_function *function);

/* Takes all the inputs by position. False, with nothing done, if this call cannot take the fast path. */
bool fast_path_call(fast_plan *plan, PyObject *const *args, PyObject **result);

/* Whether fast_input_read can read values of this type. */
bool fast_path_takes(const api_type *type);
fast_input fast_input_for(const api_type *type);

/* -1 if it is out of range. */
static inline int64_t read_int64(PyObject *integer) {
#if PY_VERSION_HEX >= 0x030c0000
    if (PyUnstable_Long_IsCompact((PyLongObject *)integer))
        return PyUnstable_Long_CompactValue((PyLongObject *)integer);
#endif
    return PyLong_AsLongLongAndOverflow(integer, &(int){0});
}

/* False, with no exception, unless `value` is plain and in range. */
static inline bool fast_input_read(const fast_input *input, PyObject *value, uint64_t *bits) {
    if (PyLong_Check(value)) {
        int64_t number = read_int64(value);
        *bits = (uint64_t)number;
        return number >= 0 && number <= input->limit;
    }
    const cdata *given = as_cdata(value);
    *bits = 0;
    if (!given || type_root(given->type) != input->root)
        return value == Py_None && input->takes_none;
    copy_word(bits, given->data, input->root->size);
    return true;
}

#endif
