/* A module is an image as one context sees it. It owns that context's copy of the variables, and a CUfunction
 * for each kernel. */
#ifndef CUPRIC_CPU_CODE_MODULE_H
#define CUPRIC_CPU_CODE_MODULE_H

#include "cpu/code/loaded_image.h"
#include "cpu/device/context.h"

typedef struct {
    object base;
    loaded_image *source; /* a reference */
    bool belongs_to_library;
    void **functions;
    uint64_t *variable_addresses;
} module;

extern const object_type module_type;

/* What a module takes from the library that it belongs to. */
typedef struct {
    void *managed_owner;  /* owns the managed variables, which outlive any one context */
    void *const *kernels; /* their settings are the defaults of the module's functions */
} module_parent;

/* `parent` is null for a module that is loaded by itself. Gives a reference even after a failure. */
CUresult module_create(loaded_image *source, const module_parent *parent, context *ctx, module **created);

#endif
