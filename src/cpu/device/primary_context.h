/* A device's primary context. It is a new object each time it becomes active, always under the same handle.
 */
#ifndef CUPRIC_CPU_DEVICE_PRIMARY_CONTEXT_H
#define CUPRIC_CPU_DEVICE_PRIMARY_CONTEXT_H

#include "cpu/device/context.h"

CUcontext primary_context_handle(device *of);

/* Whether the handle is some device's. Such a handle stays valid while its context is inactive. */
bool primary_context_has_handle(CUcontext handle);

/* A reference, or null if it is inactive. */
context *primary_context_find(device *of);

CUresult primary_context_retain(device *of);

/* Whether the next release would deactivate it. */
bool primary_context_has_one_retain(const device *of);

/* Neither waits for the context's work. */
CUresult primary_context_release(device *of);
void primary_context_reset(device *of);

/* The flags are kept while it is inactive. */
void primary_context_get_state(device *of, unsigned *flags, int *active);
void primary_context_set_flags(device *of, unsigned flags);

#endif
