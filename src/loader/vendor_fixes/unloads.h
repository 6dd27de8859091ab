/* Some programs, numba-cuda among them, unload a library that the core has loaded and lent them. The core
 * must hear of that, as the driver may give the same handle to the next library. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_UNLOADS_H
#define CUPRIC_LOADER_VENDOR_FIXES_UNLOADS_H

#include "loader/symbols.h"

/* From now on `observer` is called before each library is unloaded through the table, whoever loaded it. */
void unloads_observe(void (*observer)(CUlibrary library));

/* The stand-in for a call that unloads a library, and otherwise `function` itself. */
any_function unloads_wrap(symbol_id symbol, any_function function);

#endif
