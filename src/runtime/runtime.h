/* The runtime API, on top of any driver. This is all that a library which contains it needs: it names the
 * driver with runtime_use_driver, and then looks functions up. */
#ifndef CUPRIC_RUNTIME_RUNTIME_H
#define CUPRIC_RUNTIME_RUNTIME_H

#include "runtime/driver.h"

/* Null for a name that the API does not have. A function that is not implemented gives cudaErrorNotSupported.
 * With `has_per_thread_stream`, the function takes the null stream for the per-thread default stream. */
void *runtime_find_function(const char *name, bool has_per_thread_stream);

#endif
