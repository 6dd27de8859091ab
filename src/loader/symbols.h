/* The table through which everything calls the functions that api/ describes. A slot is filled on first use,
 * with the library's function or with what vendor_fixes/ puts in its place. */
#ifndef CUPRIC_LOADER_SYMBOLS_H
#define CUPRIC_LOADER_SYMBOLS_H

#include "base/error.h"
#include "loader/libraries/driver_presence.h"
#include "loader/libraries/functions.h"

/* Loads the symbol's library if need be. After the first success this is one atomic load. */
CUPRIC_PRIVATE cupric_status cupric__resolve(symbol_id symbol, any_function *function);

#endif
