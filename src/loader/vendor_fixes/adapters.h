/* The adapters of older_driver.c and older_runtime.c, as older_releases.c sees them. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_ADAPTERS_H
#define CUPRIC_LOADER_VENDOR_FIXES_ADAPTERS_H

#include "loader/libraries/libraries.h"

typedef struct {
    symbol_id symbol;
    any_function function;              /* has today's signature */
    _Atomic any_function *earlier_form; /* where the adapter expects the earlier form; may be null */
} adapter;

/* The conditional makes the compiler check the adapter against today's signature. */
#define ADAPTER(name, function, earlier_form) \
    { SYMBOL_##name, (any_function)(1 ? (function) : (PFN_##name)0), earlier_form }

/* Each ends with a row that has no function. */
extern const adapter driver_adapters[], runtime_adapters[];

/* driver_cuCtxSynchronize() and so on, for adapters: the driver's own function and its own result, or
 * CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER if it cannot be had. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define DEFINE_DRIVER_CALL(result, name, version, parameters, arguments, library) \
    static inline CUresult driver_##name parameters {                             \
        any_function function_;                                                   \
        if (library_function(SYMBOL_##name, &function_) != CUPRIC_OK)             \
            return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;                         \
        return ((PFN_##name)function_)arguments;                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DRIVER_STATUS_FUNCTIONS(DEFINE_DRIVER_CALL)
#undef DEFINE_DRIVER_CALL

#endif
