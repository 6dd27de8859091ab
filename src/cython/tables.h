/* What tools/emit_capsules.py generates, and what its functions call. */
#ifndef CUPRIC_CYTHON_TABLES_H
#define CUPRIC_CYTHON_TABLES_H

#include "loader/symbols.h"

typedef struct {
    const char *name;
    const char *signature; /* in Cython's spelling */
    any_function forwarder;
    symbol_id symbol;
} cython_function;

typedef struct {
    const char *name;
    const cython_function *functions;
} cython_library;

/* This list, and each list of functions, ends with a row that has no name. */
extern const cython_library cython_libraries[];

/* These two may be called with or without the GIL. */

/* Null, with an exception set, if the library or the function is missing. */
any_function resolve_or_raise(symbol_id symbol);

/* Keeps the Python bindings from taking a compiler's new handle for a destroyed one at the same address. */
void note_new_handle(void *handle);

#endif
