#include "cpu/device/context.h"

#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"

enum { MAX_STACK_DEPTH = 128 };

static _Thread_local struct {
    CUcontext handles[MAX_STACK_DEPTH];
    size_t depth;
} stack;

/* The primary context is a new object each time it becomes active, always under this handle. */
static char primary_tag;
#define PRIMARY ((CUcontext)&primary_tag)

static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t primary_retains;
static atomic_uint primary_flags; /* for when it next becomes active */

static void clear_context(void *self) {
    context *cleared = self;
    error_discard(cleared->fault);
    pthread_mutex_destroy(&cleared->host_turn);
}

static const object_type context_type = {"context", sizeof(context), CUDA_ERROR_INVALID_CONTEXT, NULL,
                                         clear_context};

/* `handle` is null, or the one that the context is to have. */
static CUresult context_create(unsigned flags, CUcontext *handle) {
    static atomic_ullong last_id;
    HELD context *created = object_create(&context_type);
    if (!created)
        return CU_NO_MEMORY();
    pthread_mutex_init(&created->host_turn, NULL);
    created->id = ++last_id;
    created->flags = flags;
    if (*handle)
        created->base.handle = *handle;
    *handle = created->base.handle;
    return object_publish(created, NULL);
}

void context_drain(context *self) {
    WORK_LOCKED;
    tasks_drain(self);
}

CUresult context_check_flags(unsigned flags) {
    unsigned schedule = flags & CU_CTX_SCHED_MASK;
    if (flags & ~(unsigned)CU_CTX_FLAGS_MASK || schedule & (schedule - 1))
        return CU_INVALID("0x%x is not a combination of context flags", flags);
    return CUDA_SUCCESS;
}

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

CUresult context_acquire(CUcontext handle, context **named) {
    if (!handle)
        return context_acquire_current(named);
    CU_TRY(object_acquire(&context_type, handle, named));
    return context_check(*named);
}

CUcontext context_primary_handle(void) {
    return PRIMARY;
}

static bool primary_is_active(void) {
    HELD context *primary = object_find(&context_type, PRIMARY);
    return primary != NULL;
}

/* Without the lock, since a host function may be waiting for a thread that wants it. */
static void drain_primary(void) {
    HELD context *primary = object_find(&context_type, PRIMARY);
    if (primary)
        context_drain(primary);
}

static void deactivate_primary(void) {
    HELD context *primary = object_find(&context_type, PRIMARY);
    if (primary)
        object_withdraw(primary);
    primary_flags = 0;
}

CUresult cpu_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(handle);
    pthread_mutex_lock(&primary_lock);
    CUresult result =
        primary_is_active() ? CUDA_SUCCESS : context_create(primary_flags, &(CUcontext){PRIMARY});
    if (result == CUDA_SUCCESS) {
        primary_retains++;
        *handle = PRIMARY;
    }
    pthread_mutex_unlock(&primary_lock);
    return result;
}

CUresult cpu_cuDevicePrimaryCtxRelease(CUdevice device) {
    CU_TRY(device_check(device));
    if (primary_retains == 1)
        drain_primary();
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
    drain_primary();
    pthread_mutex_lock(&primary_lock);
    deactivate_primary();
    pthread_mutex_unlock(&primary_lock);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    CU_TRY(device_check(device));
    CU_REQUIRE(flags);
    CU_REQUIRE(active);
    HELD context *primary = object_find(&context_type, PRIMARY);
    *flags = primary ? primary->flags : primary_flags;
    *active = primary != NULL;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    CU_TRY(device_check(device));
    CU_TRY(context_check_flags(flags));
    HELD context *primary = object_find(&context_type, PRIMARY);
    if (primary)
        primary->flags = flags;
    primary_flags = flags;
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
    CU_TRY(context_check_flags(flags));
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                       "the CPU device has no execution affinity or graphics sharing");
    CU_TRY(check_stack_has_room());
    CUcontext created = NULL;
    CU_TRY(context_create(flags, &created));
    *handle = stack.handles[stack.depth++] = created;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxDestroy(CUcontext handle) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    if (handle == PRIMARY)
        return CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "the primary context is released or reset, not destroyed");
    HELD context *named = NULL;
    CU_TRY(object_acquire(&context_type, handle, &named));
    context_drain(named);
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
    CU_TRY(device_check_initialised());
    if (handle)
        CU_TRY(check_handle(handle));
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
