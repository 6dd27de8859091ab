/* Contexts. One owns the memory, streams, events and modules that were made in it. */
#ifndef CUPRIC_CPU_CONTEXT_H
#define CUPRIC_CPU_CONTEXT_H

#include "cpu/object.h"

typedef struct {
    object base;
    atomic_bool faulted;
    saved_error fault; /* constant once `faulted` is set */
} context;

/* A reference to the calling thread's current context. Fails, too, if that has faulted. */
CUresult context_acquire_current(context **current);

/* Fails with the context's fault, if it has one. */
CUresult context_check(const context *self);

/* Takes the calling thread's error record as the context's fault, unless it has one already. */
void context_fault(context *self);

#endif
