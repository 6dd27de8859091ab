/* The compilers do not check their handles: a destroyed one, or two calls at once on one, crashes them. So
 * the bindings track the handles that pass through them, refuse those that are destroyed, and let one thread
 * use each at a time. A handle that was created elsewhere is assumed to be valid. */
#ifndef CUPRIC_PYTHON_BINDINGS_TRACKED_HANDLES_H
#define CUPRIC_PYTHON_BINDINGS_TRACKED_HANDLES_H

#include "python/bindings/call.h"

/* For a call whose inputs are converted: waits until no other thread is using the handle, and then runs
 * `rest`. */
PyObject *tracked_handles_call(api_call *call, api_wrapper *rest);

/* Drops what is known about a handle, given as an integer. Cython code calls this for each handle that it
 * creates, as that may have the address of a destroyed one. */
int tracked_handles_forget(module_state *state, PyObject *handle);

#endif
