/* What modules and libraries know of each other. */
#ifndef CUPRIC_CPU_CODE_LIBRARY_H
#define CUPRIC_CPU_CODE_LIBRARY_H

#include "cpu/code/module.h"
#include "cpu/code/program.h"

typedef struct {
    object base;
    ptx_program program;
    void **kernels; /* null in the library behind cuModuleLoad, which is never published */
    /* The rest is guarded by the lock in library.c. Handles, since a module may die with its context at any
     * time. */
    LIST_OF(void *) modules;
    uint64_t *managed_addresses; /* by a variable's index; all of its modules share them */
    bool unloaded;
} library;

typedef struct {
    object base;
    library *source;
    void **functions;
    uint64_t *variable_addresses;
} module;

/* library.c. Gives a reference to an unpublished library, even after a failure. */
CUresult library_create(image_source source, const jit_options *options, library **created);

/* A reference to the library's module in that context, which is loaded the first time. */
CUresult library_acquire_module(library *source, context *where, module **found);

/* module.c. Gives a reference even after a failure. */
CUresult module_create(library *source, context *where, module **created);

/* Gives `owner` one object of `type` for each kernel, and an array of their handles. */
CUresult publish_functions(const object_type *type, const library *source, const uint64_t *variable_addresses,
                           void *owner, void ***handles);

/* Copies out as many of the handles as there is room for. */
CUresult enumerate_functions(const library *source, void *const *handles, void *out, unsigned capacity);

/* Fills in each variable's address, making those that the library does not hold yet. With no module, it makes
 * only the managed ones. */
CUresult place_variables(library *source, module *home, uint64_t *addresses);

CUresult find_variable(const library *source, const uint64_t *addresses, const char *name, bool only_managed,
                       CUdeviceptr *address, size_t *size);

extern const object_type module_type;

#endif
