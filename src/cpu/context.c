#include "cpu/context.h"

#include "cpu/device.h"
#include "cpu/entry.h"

#include <pthread.h>

enum { MAX_STACK_DEPTH = 128 };

static _Thread_local struct {
    CUcontext handles[MAX_STACK_DEPTH];
    size_t depth;
} stack;

/* The primary context is a new object each time it becomes active, always under this handle. */
static char primary_tag;
#define PRIMARY ((CUcontext)&primary_tag)

static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t primary_retains;

static void clear_context(void *self) {
    error_discard(((context *)self)->fault);
}

static const object_type context_type = {"context", sizeof(context), CUDA_ERROR_INVALID_CONTEXT, NULL,
                                         clear_context};

CUresult context_check(const context *self) {
    return self->faulted ? CU_FAIL((CUresult)self->fault.code, "%s", self->fault.message) : CUDA_SUCCESS;
}

void context_fault(context *self) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!self->faulted) {
        self->fault = error_save();
        self->faulted = true;
    }
    pthread_mutex_unlock(&lock);
}

static CUresult check_stack_not_empty(void) {
    CU_TRY(device_check_initialised());
    return stack.depth ? CUDA_SUCCESS
                       : CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
}

CUresult context_acquire_current(context **current) {
    CU_TRY(check_stack_not_empty());
    *current = object_find(&context_type, stack.handles[stack.depth - 1]);
    if (!*current)
        return CU_FAIL(CUDA_ERROR_CONTEXT_IS_DESTROYED,
                       "this thread's current context was destroyed or reset");
    return context_check(*current);
}

static bool primary_is_active(void) {
    HELD context *primary = object_find(&context_type, PRIMARY);
    return primary != NULL;
}

static CUresult activate_primary(void) {
    HELD context *primary = object_create(&context_type);
    if (!primary)
        return CU_NO_MEMORY();
    primary->base.handle = PRIMARY;
    return object_publish(primary, NULL);
}

static void deactivate_primary(void) {
    HELD context *primary = object_find(&context_type, PRIMARY);
    if (primary)
        object_withdraw(primary);
}

CUresult cpu_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(handle);
    pthread_mutex_lock(&primary_lock);
    CUresult result = primary_is_active() ? CUDA_SUCCESS : activate_primary();
    if (result == CUDA_SUCCESS) {
        primary_retains++;
        *handle = PRIMARY;
    }
    pthread_mutex_unlock(&primary_lock);
    return result;
}

CUresult cpu_cuDevicePrimaryCtxRelease(CUdevice device) {
    CU_TRY(device_check(device));
    pthread_mutex_lock(&primary_lock);
    bool retained = primary_retains > 0;
    if (retained && --primary_retains == 0)
        deactivate_primary();
    pthread_mutex_unlock(&primary_lock);
    return retained ? CUDA_SUCCESS
                    : CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
}

CUresult cpu_cuDevicePrimaryCtxReset(CUdevice device) {
    CU_TRY(device_check(device));
    pthread_mutex_lock(&primary_lock);
    deactivate_primary();
    pthread_mutex_unlock(&primary_lock);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    CU_TRY(device_check(device));
    CU_REQUIRE(flags);
    CU_REQUIRE(active);
    *flags = CU_CTX_SCHED_AUTO;
    *active = primary_is_active();
    return CUDA_SUCCESS;
}

static CUresult check_stack_has_room(void) {
    if (stack.depth == MAX_STACK_DEPTH)
        return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "this thread has already pushed %d contexts",
                       MAX_STACK_DEPTH);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxCreate(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)CU_CTX_FLAGS_MASK)
        return CU_INVALID("unknown context flags 0x%x", flags);
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                       "the CPU device has no execution affinity or graphics sharing");
    CU_TRY(check_stack_has_room());
    HELD context *created = object_create(&context_type);
    if (!created)
        return CU_NO_MEMORY();
    CU_TRY(object_publish(created, NULL));
    *handle = stack.handles[stack.depth++] = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxDestroy(CUcontext handle) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    if (handle == PRIMARY)
        return CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "the primary context is released or reset, not destroyed");
    CU_TRY(object_destroy(&context_type, handle));
    if (stack.depth && stack.handles[stack.depth - 1] == handle)
        stack.depth--;
    return CUDA_SUCCESS;
}

/* The primary context's handle stays good while it is inactive. */
static CUresult check_handle(CUcontext handle) {
    HELD context *named = NULL;
    return handle == PRIMARY ? CUDA_SUCCESS : object_acquire(&context_type, handle, &named);
}

CUresult cpu_cuCtxPushCurrent(CUcontext handle) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    CU_TRY(check_handle(handle));
    CU_TRY(check_stack_has_room());
    stack.handles[stack.depth++] = handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxPopCurrent(CUcontext *handle) {
    CU_TRY(check_stack_not_empty());
    stack.depth--;
    if (handle)
        *handle = stack.handles[stack.depth];
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSetCurrent(CUcontext handle) {
    CU_TRY(handle ? check_handle(handle) : device_check_initialised());
    if (stack.depth)
        stack.depth--;
    if (handle)
        stack.handles[stack.depth++] = handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxGetCurrent(CUcontext *handle) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    *handle = stack.depth ? stack.handles[stack.depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxGetDevice(CUdevice *device) {
    HELD context *current = NULL;
    CUresult result = context_acquire_current(&current);
    if (!current) /* one that has faulted still knows its device */
        return result;
    CU_REQUIRE(device);
    *device = 0;
    return CUDA_SUCCESS;
}

/* Work is complete once submitted, so all that is left is to report a fault. */
CUresult cpu_cuCtxSynchronize(void) {
    HELD context *current = NULL;
    return context_acquire_current(&current);
}

CUresult cpu_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    if (least)
        *least = LEAST_PRIORITY;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}
