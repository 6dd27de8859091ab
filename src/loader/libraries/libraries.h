/* Which file serves each library, and how a function is found in it. */
#ifndef CUPRIC_LOADER_LIBRARIES_LIBRARIES_H
#define CUPRIC_LOADER_LIBRARIES_LIBRARIES_H

#include "base/error.h"
#include "loader/libraries/functions.h"
#include "loader/search/release.h"

bool library_is_loaded(cupric_library library);

/* Whether kernels will run on the CPU device. With CUPRIC_DEVICE=auto this loads the driver to find out. */
bool library_uses_cpu_device(void);

/* The rest load the library if it is not loaded yet. */

/* Asks the library on every call. */
cupric_status library_find(const function_query *query, any_function *function);

/* The library's own function, without any of vendor_fixes/. Only the first successful call asks the library.
 */
cupric_status library_function(symbol_id symbol, any_function *function);

/* Whether the runtime is CUDA 12's. */
cupric_status library_runtime_is_older(bool *is_older);

cupric_status library_installation(cupric_library library, installation *found);

/* Whether the cuFile functions are those of our own engine. */
CUPRIC_PRIVATE bool cupric__cufile_is_builtin(void);

#endif
