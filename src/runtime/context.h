/* The context in which the runtime works: the thread's current one, or else its device's primary context. */
#ifndef CUPRIC_RUNTIME_CONTEXT_H
#define CUPRIC_RUNTIME_CONTEXT_H

#include "runtime/status.h"

/* The runtime uses only the driver's first device. */
enum { RUNTIME_DEVICE = 0 };

/* Initialises the driver, and makes the primary context current unless the thread has a context. */
cudaError_t runtime_enter_context(void);

/* Activates the primary context. However often this is called, the runtime holds one retain. */
cudaError_t runtime_retain_primary(CUcontext *primary);

/* The same, and makes it current. */
cudaError_t runtime_use_primary(void);

#endif
