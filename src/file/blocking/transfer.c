#include "file/blocking/transfer.h"

#include "file/blocking/driver_backend.h"
#include "loader/calls.h"

#include <pthread.h>

static cupric_status run_in_primary_context(const transfer *request, const memory_info *memory,
                                            driver_backend *backend, size_t *done) {
    /* Retaining the context may create it, which a request that is refused should not cause. */
    *done = 0;
    TRY(engine_check(request, memory));
    TRY(call_cuDevicePrimaryCtxRetain(&backend->context, memory->device));
    cupric_status status = engine_run(request, memory, &backend->base, done);
    call_cuDevicePrimaryCtxRelease(memory->device);
    return status;
}

cupric_status blocking_transfer(const transfer *request, const memory_info *memory, size_t *done) {
    driver_backend backend = driver_backend_for(memory, engine_limits_of(request)->pinned_limit);
    if (!memory->is_device || memory->context || request->size == 0)
        return engine_run(request, memory, &backend.base, done);
    /* A thread that was cancelled here would leave the context retained. */
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    cupric_status status = run_in_primary_context(request, memory, &backend, done);
    pthread_setcancelstate(before, NULL);
    return status;
}
