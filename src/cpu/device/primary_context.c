#include "cpu/device/primary_context.h"

#include <pthread.h>

CUcontext primary_context_handle(device *of) {
    return (CUcontext)&of->primary;
}

bool primary_context_has_handle(CUcontext handle) {
    for (CUdevice ordinal = 0; ordinal < device_count(); ordinal++)
        if (handle == primary_context_handle(device_at(ordinal)))
            return true;
    return false;
}

context *primary_context_find(device *of) {
    return object_find(&context_type, primary_context_handle(of));
}

static CUresult activate(device *of) {
    HELD context *active = primary_context_find(of);
    CUcontext handle = primary_context_handle(of);
    return active ? CUDA_SUCCESS : context_create(of, of->primary.flags, &handle);
}

static void deactivate(device *of) {
    HELD context *active = primary_context_find(of);
    if (active)
        object_withdraw(active);
    of->primary.flags = 0;
}

CUresult primary_context_retain(device *of) {
    pthread_mutex_lock(&of->primary.lock);
    CUresult result = activate(of);
    if (result == CUDA_SUCCESS)
        of->primary.retains++;
    pthread_mutex_unlock(&of->primary.lock);
    return result;
}

bool primary_context_has_one_retain(const device *of) {
    return of->primary.retains == 1;
}

CUresult primary_context_release(device *of) {
    pthread_mutex_lock(&of->primary.lock);
    bool retained = of->primary.retains > 0;
    if (retained && --of->primary.retains == 0)
        deactivate(of);
    pthread_mutex_unlock(&of->primary.lock);
    return retained ? CUDA_SUCCESS
                    : CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
}

void primary_context_reset(device *of) {
    pthread_mutex_lock(&of->primary.lock);
    deactivate(of);
    pthread_mutex_unlock(&of->primary.lock);
}

void primary_context_get_state(device *of, unsigned *flags, int *active) {
    HELD context *primary = primary_context_find(of);
    *flags = primary ? primary->flags : of->primary.flags;
    *active = primary != NULL;
}

void primary_context_set_flags(device *of, unsigned flags) {
    HELD context *primary = primary_context_find(of);
    if (primary)
        primary->flags = flags;
    of->primary.flags = flags;
}
