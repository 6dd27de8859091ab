#include "cpu/device/context.h"

#include "cpu/process/state.h"
#include "ptx/ptx.h"

enum { MAX_STACK_DEPTH = 128 };

static _Thread_local struct {
    CUcontext handles[MAX_STACK_DEPTH];
    size_t depth;
} stack;

static void clear_context(void *self) {
    context *cleared = self;
    error_discard(cleared->fault);
    pthread_mutex_destroy(&cleared->host_function_lock);
}

const object_type context_type = {"context", sizeof(context), CUDA_ERROR_INVALID_CONTEXT, NULL,
                                  clear_context};

CUresult context_create(device *on, unsigned flags, CUcontext *handle) {
    static atomic_ullong last_id;
    HELD context *created = object_create(&context_type);
    if (!created)
        return CU_NO_MEMORY();
    pthread_mutex_init(&created->host_function_lock, NULL);
    created->device = on;
    created->id = ++last_id;
    created->flags = flags;
    if (*handle)
        created->base.handle = *handle;
    *handle = created->base.handle;
    return object_publish(created, NULL);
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

/* Limits */

static const size_t default_limits[] = {[CU_LIMIT_STACK_SIZE] = KIB,
                                        [CU_LIMIT_PRINTF_FIFO_SIZE] = 8 * MIB,
                                        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * MIB};

CUresult context_check_limit(CUlimit limit) {
    if ((unsigned)limit >= CU_LIMIT_MAX)
        return CU_INVALID("%d is not a limit", (int)limit);
    if (limit >= COUNT_OF(default_limits))
        return CU_FAIL(CUDA_ERROR_UNSUPPORTED_LIMIT, "the CPU device has no limit %d", (int)limit);
    return CUDA_SUCCESS;
}

size_t context_limit(const context *self, CUlimit limit) {
    size_t stored = self->limits[limit];
    return stored ? stored - 1 : default_limits[limit];
}

CUresult context_set_limit(context *self, CUlimit limit, size_t value) {
    CU_TRY(context_check_limit(limit));
    if (value > (limit == CU_LIMIT_STACK_SIZE ? PTX_MAX_LOCAL_BYTES : self->device->total_memory))
        return CU_INVALID("%zu is too large for limit %d", value, (int)limit);
    self->limits[limit] = value + 1;
    return CUDA_SUCCESS;
}

/* The current context */

CUcontext context_stack_top(void) {
    return stack.depth ? stack.handles[stack.depth - 1] : NULL;
}

CUresult context_stack_check_not_empty(void) {
    CU_TRY(process_check_initialised());
    return stack.depth ? CUDA_SUCCESS
                       : CU_FAIL(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
}

CUresult context_stack_check_room(void) {
    if (stack.depth == MAX_STACK_DEPTH)
        return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "this thread has already pushed %d contexts",
                       MAX_STACK_DEPTH);
    return CUDA_SUCCESS;
}

void context_stack_push(CUcontext handle) {
    stack.handles[stack.depth++] = handle;
}

CUcontext context_stack_pop(void) {
    return stack.depth ? stack.handles[--stack.depth] : NULL;
}

CUresult context_acquire_current(context **current) {
    CU_TRY(context_stack_check_not_empty());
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
