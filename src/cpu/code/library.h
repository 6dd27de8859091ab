/* A library is an image that belongs to no context. It owns a CUkernel for each kernel, and the managed
 * variables. It gets a module in each context that uses it. Safe from any thread. */
#ifndef CUPRIC_CPU_CODE_LIBRARY_H
#define CUPRIC_CPU_CODE_LIBRARY_H

#include "cpu/code/module.h"

typedef struct {
    object base;
    loaded_image *source; /* a reference */
    void **kernels;
    /* Under the lock in library.c. */
    LIST_OF(void *) modules; /* handles, since a module may be destroyed with its context at any time */
    bool unloaded;
} library;

extern const object_type library_type;

CUresult library_create(loaded_image *source, CUlibrary *handle);

/* A reference to the library's module in that context, which is loaded the first time. */
CUresult library_acquire_module(library *self, context *ctx, module **found);

/* Calls `visit`, with no lock held, for each context in which the library has a module. */
void library_visit_contexts(library *self, void (*visit)(context *ctx));

/* Allocates the managed variables, for a caller that has no context. */
CUresult library_place_managed_variables(library *self);

#endif
