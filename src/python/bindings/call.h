/* One call of a vendor function from Python, as the hand-written wrappers see it. */
#ifndef CUPRIC_PYTHON_BINDINGS_CALL_H
#define CUPRIC_PYTHON_BINDINGS_CALL_H

#include "python/bindings/convert.h"

typedef struct api_call {
    const api_function *function;
    api_word words[API_MAX_PARAMETERS];     /* an output's word points to zeroed storage for one value */
    Py_ssize_t lengths[API_MAX_PARAMETERS]; /* of a list or a buffer; otherwise -1 */
    api_word result;
    int error_number;
    holder held;
} api_call;

/* Resolves the function and calls it with `words`, detached from the interpreter. */
int call_invoke(api_call *call);

static inline bool call_succeeded(const api_call *call) {
    return call->result.bits == 0;
}

/* (status, output). Steals `output`, which may be null after an exception. */
PyObject *call_status_and(api_call *call, PyObject *output);

/* The call's parameter, for error messages. */
static inline place call_place(const api_call *call, int parameter) {
    return (place){call->function->name, call->function->parameters[parameter].name, PLACE_ARGUMENT, -1};
}

#endif
