/* CUDA 13's runtime functions, made from those of libcudart.so.12. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_OLDER_RUNTIME_H
#define CUPRIC_LOADER_VENDOR_FIXES_OLDER_RUNTIME_H

#include "loader/symbols.h"

/* For every function of that library, since many a name stands for another signature there. */
cupric_status older_runtime_find(symbol_id symbol, const char *name, any_function *function);

#endif
