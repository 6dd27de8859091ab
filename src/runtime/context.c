#include "runtime/context.h"

#include "runtime/driver_calls.h"

#include <stdatomic.h>

/* A reset leaves the runtime's retain counted, so a later call retains only to reactivate the context. */
cudaError_t runtime_retain_primary(CUcontext *primary) {
    static atomic_bool is_retained;
    RT_TRY(driver_cuDevicePrimaryCtxRetain(primary, RUNTIME_DEVICE));
    return atomic_exchange(&is_retained, true) ? driver_cuDevicePrimaryCtxRelease(RUNTIME_DEVICE)
                                               : cudaSuccess;
}

cudaError_t runtime_use_primary(void) {
    CUcontext primary;
    RT_TRY(runtime_retain_primary(&primary));
    return driver_cuCtxSetCurrent(primary);
}

/* If the process has forked since, the next call to the driver reports that. */
static cudaError_t initialise_driver_once(void) {
    static atomic_bool is_initialised;
    if (!is_initialised) {
        RT_TRY(driver_cuInit(0));
        is_initialised = true;
    }
    return cudaSuccess;
}

cudaError_t runtime_enter_context(void) {
    CUcontext current;
    RT_TRY(initialise_driver_once());
    RT_TRY(driver_cuCtxGetCurrent(&current));
    if (!current)
        return runtime_use_primary();
    if (driver_cuCtxGetDevice(&(CUdevice){0}) == cudaSuccess)
        return cudaSuccess;
    /* The current context is gone. Only a primary context's handle stays valid after that, and only that is
     * brought back. Any other is left for the call itself to report. */
    bool is_primary = driver_cuCtxSetCurrent(current) == cudaSuccess;
    return is_primary ? runtime_retain_primary(&(CUcontext){0}) : cudaSuccess;
}
