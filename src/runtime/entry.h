/* The runtime's entry points. The API description is their only list: defining runtime_cudaName implements
 * cudaName, and the compiler holds the definition to the type PFN_cudaName. They are weak, so that one left
 * undefined is null. */
#ifndef CUPRIC_RUNTIME_ENTRY_H
#define CUPRIC_RUNTIME_ENTRY_H

#include "runtime/context.h"
#include "runtime/driver_calls.h"

#define X(result, name, ...) \
    __attribute__((weak, visibility("hidden"))) __typeof__(*(PFN_##name)0) runtime_##name;
RUNTIME_FUNCTIONS(X)
#undef X

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` brings its own. */
#define DEFINE_CALL(preparation, name, parameters, expression) \
    cudaError_t runtime_##name parameters {                    \
        RT_TRY(preparation);                                   \
        return (expression);                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each defines a call by an expression that gives its status. The first only initialises the driver
 * beforehand, and the second also makes a context current. */
#define DEVICE_CALL(name, parameters, expression) DEFINE_CALL(driver_cuInit(0), name, parameters, expression)
#define CONTEXT_CALL(name, parameters, expression) \
    DEFINE_CALL(runtime_enter_context(), name, parameters, expression)

#endif
