/* CUDA 13's functions on an older driver, or on libcudart.so.12. Where those have only an earlier form of a
 * function, api/ says how to find it, and an adapter gives it today's signature if that differs. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_OLDER_RELEASES_H
#define CUPRIC_LOADER_VENDOR_FIXES_OLDER_RELEASES_H

#include "base/error.h"
#include "loader/libraries/functions.h"

/* A function with today's signature: the library's own if it has one, and otherwise an adapter. */
cupric_status older_releases_find(symbol_id symbol, any_function *function);

#endif
