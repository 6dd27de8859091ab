/* A kernel as the program sees it. A CUkernel belongs to a library, and to no context. A CUfunction belongs
 * to a module, and so to one context. */
#ifndef CUPRIC_CPU_CODE_FUNCTION_H
#define CUPRIC_CPU_CODE_FUNCTION_H

#include "cpu/device/context.h"
#include "ptx/ptx.h"

/* The cache configuration is kept as if it were one more attribute. */
enum { SETTING_CACHE = CU_FUNC_ATTRIBUTE_MAX, SETTING_COUNT };

/* A CUfunction or a CUkernel. Only its atomic members change. */
typedef struct function {
    object base;
    size_t index; /* among its program's kernels */
    const ptx_program *program;
    const ptx_kernel *code;
    const uint64_t *variable_addresses; /* null in a CUkernel */
    struct function *kernel; /* the CUkernel whose settings apply where this has none, or null; a reference */
    atomic_bool loaded;
    _Atomic uint64_t settings[SETTING_COUNT]; /* 0 until they are set */
} function;

extern const object_type function_type, kernel_type;

/* Of a CUfunction. */
static inline context *function_context(const function *self) {
    const object *owning_module = self->base.owner;
    return owning_module->owner;
}

/* Whether CUDA_MODULE_LOADING asks for eager loading. */
bool functions_load_eagerly(void);

/* Each publishes an object for every kernel of the program, and gives an array of their handles, which the
 * caller frees even after a failure. `kernels` is null, or the handles that the first gave. */
CUresult kernels_publish(const ptx_program *program, void *owner, void ***handles);
CUresult functions_publish(const ptx_program *program, const uint64_t *variable_addresses,
                           void *const *kernels, void *owner, void ***handles);

/* Copies out as many of those handles as there is room for. */
CUresult functions_enumerate(const ptx_program *program, void *const *handles, void *out, unsigned capacity);

#endif
