/* Contexts. One owns the memory, streams, events and modules that were made in it. */
#ifndef CUPRIC_CPU_DEVICE_CONTEXT_H
#define CUPRIC_CPU_DEVICE_CONTEXT_H

#include "base/chain.h"
#include "cpu/process/object.h"

#include <pthread.h>

typedef struct {
    object base;
    unsigned long long id;
    atomic_bool faulted;
    saved_error fault; /* constant once `faulted` is set */

    atomic_uint flags, cache_config;
    atomic_size_t limits[CU_LIMIT_MAX]; /* each one more than the value that was set, or 0 */

    atomic_size_t heap_bytes; /* that kernels have allocated */

    _Atomic(void *) legacy_stream; /* its handle, once it is made */
    pthread_mutex_t host_turn;     /* host functions run one at a time */

    /* The scheduler's: the tasks that have not finished, and the newest of them on the legacy stream. */
    chain free_tasks, blocking_tasks;
    struct task *legacy_task;
} context;

/* A reference to the calling thread's current context. Fails, too, if that has faulted. */
CUresult context_acquire_current(context **current);

/* The same for a handle; null stands for the current one. */
CUresult context_acquire(CUcontext handle, context **named);

/* Fails with the context's fault, if it has one. */
CUresult context_check(const context *self);

/* Takes the calling thread's error record as the context's fault, unless it has one already. */
void context_fault(context *self);

/* Waits for the work that the context has been given, as calls that free things do. */
void context_drain(context *self);

/* `limit` is one that the device has. */
size_t context_limit(const context *self, CUlimit limit);

CUcontext context_primary_handle(void);

CUresult context_check_flags(unsigned flags);

#endif
