/* One call of a vendor function from Python. function.c binds its arguments, inputs.c converts and checks
 * them, and results.c makes the call and shapes its result, unless a wrapper does. */
#ifndef CUPRIC_PYTHON_BINDINGS_CALL_H
#define CUPRIC_PYTHON_BINDINGS_CALL_H

#include "python/bindings/convert.h"

typedef struct api_call {
    const api_function *function;
    /* By parameter */
    PyObject *objects[API_MAX_PARAMETERS];  /* the input as given; null for one that was left out */
    api_word words[API_MAX_PARAMETERS];     /* what C gets; for an output, zeroed storage */
    Py_ssize_t lengths[API_MAX_PARAMETERS]; /* of a list or a buffer; otherwise -1 */
    api_result result;
    int error_number; /* errno, straight after the call */
    keepalive keep;
} api_call;

/* inputs.c */

int call_convert_inputs(api_call *call);

/* Checks counts against lists and buffers, and allocates the outputs. If the library fails to give a buffer's
 * size, that status is left in `call->result`, and call_finish reports it without making the call. */
int call_check_and_allocate(api_call *call);

/* The value of an integer parameter, also one that is passed by address. */
uint64_t call_integer(const api_call *call, int parameter);

/* The type that a value of the enum parameter `selector` stands for. Null with an exception if none. */
const api_type *call_selected_type(const api_call *call, int selector, int64_t value);

/* Raises the TypeError for a value of that parameter that api/ does not know. Gives -1. */
int call_fail_unknown_selector(const api_call *call, int selector, int64_t value);

/* After an allocation has failed, raises a MemoryError that names the parameter which gave its size. Gives
 * -1. */
int call_fail_too_large(const api_call *call, int parameter);

/* results.c */

/* Resolves a function and calls it without the GIL, leaving its result in `call`. */
int call_invoke_function(api_call *call, const api_function *function, const api_word *words);

static inline int call_invoke(api_call *call) {
    return call_invoke_function(call, call->function, call->words);
}

/* Makes the call and shapes its result, as for a function with no wrapper. */
PyObject *call_finish(api_call *call);

/* Shapes the result of a call that has been made, or raises its failure. */
PyObject *call_result(api_call *call);

static inline bool call_succeeded(const api_call *call) {
    return !call->function->has_status || call->result.bits == 0;
}

/* (status, output). Steals `output`, which may be null after an exception. */
PyObject *call_status_and(api_call *call, PyObject *output);

/* A list of copies of a C array's items. */
PyObject *list_from_array(module_state *state, const api_type *type, const char *array, size_t count);

/* The call's parameter, for error messages. */
static inline place call_place(const api_call *call, int parameter) {
    return (place){call->function->name, call->function->parameters[parameter].name, PLACE_ARGUMENT, -1};
}

#endif
