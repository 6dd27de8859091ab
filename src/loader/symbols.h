/* The lazy table of every function described in api/. */
#ifndef CUPRIC_LOADER_SYMBOLS_H
#define CUPRIC_LOADER_SYMBOLS_H

#include "base/error.h"
#include "generated/cufile_api.h"
#include "generated/driver_api.h"
#include "generated/nvfatbin_api.h"
#include "generated/nvjitlink_api.h"
#include "generated/nvrtc_api.h"
#include "generated/nvvm_api.h"
#include "generated/runtime_api.h"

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

/* Loads the symbol's library if need be. After the first success this is one atomic load. */
CUPRIC_PRIVATE cupric_status cupric__resolve(symbol_id symbol, any_function *function);

/* Record that a call returned `result`, which is not success. */
CUPRIC_PRIVATE void cupric__record_driver_error(const char *call, CUresult result);
CUPRIC_PRIVATE void cupric__record_nvrtc_error(const char *call, nvrtcResult result);
void record_nvjitlink_error(const char *call, int result);
void record_nvvm_error(const char *call, int result);

/* Whether this process has a driver in it, ours or NVIDIA's, without loading one. If not, no address can be
 * device memory. */
bool loader_driver_is_present(void);

#endif
