/* An id for every function that api/ describes, and what a library is asked for to find it. */
#ifndef CUPRIC_LOADER_LIBRARIES_FUNCTIONS_H
#define CUPRIC_LOADER_LIBRARIES_FUNCTIONS_H

#include "generated/cufile_api.h"
#include "generated/driver_api.h"
#include "generated/nvfatbin_api.h"
#include "generated/nvjitlink_api.h"
#include "generated/nvrtc_api.h"
#include "generated/nvvm_api.h"
#include "generated/runtime_api.h"

#include <cupric/loader.h>

/* clang-format off */
#define ALL_FUNCTIONS(X) \
    DRIVER_FUNCTIONS(X) NVRTC_FUNCTIONS(X) CUFILE_FUNCTIONS(X) RUNTIME_FUNCTIONS(X) NVJITLINK_FUNCTIONS(X) \
    NVFATBIN_FUNCTIONS(X) NVVM_FUNCTIONS(X)
/* clang-format on */

#define SYMBOL_ID(result, name, ...) SYMBOL_##name,
typedef enum { ALL_FUNCTIONS(SYMBOL_ID) SYMBOL_COUNT } symbol_id;
#undef SYMBOL_ID

/* Cast to the function's PFN_ type before calling. */
typedef void (*any_function)(void);

typedef struct {
    cupric_library library;
    const char *name;
    /* For the driver only: what cuGetProcAddress is asked for. It knows cuFoo_v2 as cuFoo, at the version of
     * CUDA that introduced that signature. */
    const char *entry;
    int version;
} function_query;

function_query function_query_for(symbol_id symbol);

#endif
