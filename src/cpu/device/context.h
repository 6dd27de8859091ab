/* Contexts, and each thread's stack of current ones. A context owns the memory, streams, events and modules
 * that were made in it. */
#ifndef CUPRIC_CPU_DEVICE_CONTEXT_H
#define CUPRIC_CPU_DEVICE_CONTEXT_H

#include "cpu/device/device.h"
#include "cpu/process/object.h"

#include <pthread.h>

typedef struct {
    object base;
    device *device;
    unsigned long long id;
    atomic_bool faulted;
    saved_error fault; /* constant once `faulted` is set */

    atomic_uint flags, cache_config;
    atomic_size_t limits[CU_LIMIT_MAX]; /* each one more than the value that was set, or 0 */

    atomic_size_t heap_bytes; /* that kernels have allocated */

    _Atomic(void *) legacy_stream;      /* its handle, once it is made */
    pthread_mutex_t host_function_lock; /* host functions run one at a time */

    /* work/task.c, under the work lock: the unfinished tasks, by whether the legacy stream waits for them,
     * and the newest of them on the legacy stream. */
    chain blocking_tasks, non_blocking_tasks;
    chain_link *last_legacy_task;
} context;

extern const object_type context_type;

/* `*handle` is null, or the handle that the context is to have. */
CUresult context_create(device *on, unsigned flags, CUcontext *handle);

/* A reference to the calling thread's current context. Fails, too, if that has faulted. */
CUresult context_acquire_current(context **current);

/* The same for a handle; null stands for the current one. */
CUresult context_acquire(CUcontext handle, context **named);

/* Fails with the context's fault, if it has one. */
CUresult context_check(const context *self);

/* Takes the calling thread's error record as the context's fault, unless it has one already. */
void context_fault(context *self);

/* The first gives a limit that has passed context_check_limit. */
size_t context_limit(const context *self, CUlimit limit);
CUresult context_set_limit(context *self, CUlimit limit, size_t value);

CUresult context_check_limit(CUlimit limit);
CUresult context_check_flags(unsigned flags);

/* The calling thread's stack. It holds handles, since a context may be destroyed while it is current. */

/* Null if it is empty. */
CUcontext context_stack_top(void);
CUresult context_stack_check_not_empty(void);
CUresult context_stack_check_room(void);

/* The stack must have room. */
void context_stack_push(CUcontext handle);

/* Gives null if it is empty. */
CUcontext context_stack_pop(void);

#endif
