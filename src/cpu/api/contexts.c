/* Creating and destroying contexts, making them current, and waiting for them. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/device/device.h"
#include "cpu/device/primary_context.h"
#include "cpu/graph/capture.h"
#include "cpu/process/state.h"
#include "cpu/work/task.h"

/* This comes before the primary context's lock is taken, since a host function may be waiting for a thread
 * that needs that lock. */
static void drain_primary(device *of) {
    HELD context *primary = primary_context_find(of);
    if (primary)
        tasks_drain(primary);
}

CUresult cpu_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    CU_REQUIRE(handle);
    CU_TRY(primary_context_retain(named));
    *handle = primary_context_handle(named);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxRelease(CUdevice ordinal) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    if (primary_context_has_one_retain(named))
        drain_primary(named);
    return primary_context_release(named);
}

CUresult cpu_cuDevicePrimaryCtxReset(CUdevice ordinal) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    drain_primary(named);
    primary_context_reset(named);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    CU_REQUIRE(flags);
    CU_REQUIRE(active);
    primary_context_get_state(named, flags, active);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxSetFlags(CUdevice ordinal, unsigned flags) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    CU_TRY(context_check_flags(flags));
    primary_context_set_flags(named, flags);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxCreate(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice ordinal) {
    device *named;
    CU_TRY(device_find(ordinal, &named));
    CU_REQUIRE(handle);
    CU_TRY(context_check_flags(flags));
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                       "the CPU device has no execution affinity or graphics sharing");
    CU_TRY(context_stack_check_room());
    CUcontext created = NULL;
    CU_TRY(context_create(named, flags, &created));
    context_stack_push(created);
    *handle = created;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxDestroy(CUcontext handle) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(handle);
    if (primary_context_has_handle(handle))
        return CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "the primary context is released or reset, not destroyed");
    HELD context *named = NULL;
    CU_TRY(object_acquire(&context_type, handle, &named));
    tasks_drain(named);
    CU_TRY(object_destroy(&context_type, handle));
    if (context_stack_top() == handle)
        context_stack_pop();
    return CUDA_SUCCESS;
}

static CUresult check_handle(CUcontext handle) {
    HELD context *named = NULL;
    return primary_context_has_handle(handle) ? CUDA_SUCCESS : object_acquire(&context_type, handle, &named);
}

CUresult cpu_cuCtxPushCurrent(CUcontext handle) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(handle);
    CU_TRY(check_handle(handle));
    CU_TRY(context_stack_check_room());
    context_stack_push(handle);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxPopCurrent(CUcontext *handle) {
    CU_TRY(context_stack_check_not_empty());
    CUcontext popped = context_stack_pop();
    if (handle)
        *handle = popped;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSetCurrent(CUcontext handle) {
    CU_TRY(process_check_initialised());
    if (handle)
        CU_TRY(check_handle(handle));
    context_stack_pop();
    if (handle)
        context_stack_push(handle);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxGetCurrent(CUcontext *handle) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(handle);
    *handle = context_stack_top();
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSynchronize_v2(CUcontext handle) {
    HELD context *named = NULL;
    CU_TRY(context_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(capture_check_context_wait(named));
    tasks_wait(named, false);
    return context_check(named);
}

CUresult cpu_cuCtxSynchronize(void) {
    return cpu_cuCtxSynchronize_v2(NULL);
}
