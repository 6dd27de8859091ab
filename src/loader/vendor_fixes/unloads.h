/* Some programs, numba-cuda among them, unload a CUlibrary that the core has loaded and still owns. The core
 * must be told, or it would unload the handle again, perhaps after the driver has given it to another
 * library. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_UNLOADS_H
#define CUPRIC_LOADER_VENDOR_FIXES_UNLOADS_H

#include "loader/libraries/functions.h"

/* From now on `observer` is called before each library is unloaded through the table, whoever loaded it. */
void unloads_observe(void (*observer)(CUlibrary library));

/* Gives a wrapper of `function` if it unloads a library, and otherwise `function` itself. */
any_function unloads_wrap(symbol_id symbol, any_function function);

#endif
