/* The compilers trust their handles completely: a destroyed one, or two calls at once on one, crashes them.
 * So we remember the handles that pass through the bindings, and let calls on each take turns. A handle that
 * was made elsewhere is trusted. */
#ifndef CUPRIC_PYTHON_BINDINGS_TRACKED_HANDLES_H
#define CUPRIC_PYTHON_BINDINGS_TRACKED_HANDLES_H

#include "python/bindings/call.h"

/* Runs `rest` of a call whose inputs are converted, once it is this thread's turn with the handle. */
PyObject *tracked_handles_call(api_call *call, api_wrapper *rest);

#endif
