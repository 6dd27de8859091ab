/* driver_cuName calls the driver's cuName through the table, and gives the runtime's status. The two APIs
 * share their handles. */
#ifndef CUPRIC_RUNTIME_DRIVER_CALLS_H
#define CUPRIC_RUNTIME_DRIVER_CALLS_H

#include "runtime/driver.h"
#include "runtime/status.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define X(result, name, version, parameters, arguments, library)                                    \
    static inline cudaError_t driver_##name parameters {                                            \
        PFN_##name function_ = (PFN_##name)driver_function(DRIVER_SLOT_##name);                     \
        if (!function_)                                                                             \
            return RT_FAIL(cudaErrorCallRequiresNewerDriver, "%s has no %s", driver_name(), #name); \
        return status_from_driver(function_ arguments);                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DRIVER_FUNCTIONS(X)
#undef X

#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))
#define LOCATION(given) ((CUmemLocation){.type = (CUmemLocationType)(given).type, .id = (given).id})

#endif
