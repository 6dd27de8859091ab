/* Converting a launch's arguments to the types of the kernel's parameters. The core checks their sizes. */
#ifndef CUPRIC_PYTHON_CORE_KERNEL_ARGUMENTS_H
#define CUPRIC_PYTHON_CORE_KERNEL_ARGUMENTS_H

#include "python/core/core.h"

typedef struct {
    union {
        uint64_t bits[2];
        void *address;
        double reals[2];
        float singles[2];
    } value;
    core_object *buffer; /* held until the launch is queued */
    void *large;         /* a copy of what does not fit `value` */
} argument_storage;

/* Converts one object for each parameter, until one fails. The caller frees the first `*done` of `storage`.
 */
int kernel_arguments_convert(const kernel_object *kernel, PyObject *const *objects, argument_storage *storage,
                             cupric_argument *arguments, size_t *done);

static inline void argument_storage_free(const argument_storage *storage) {
    if (storage->buffer)
        core_drop_hold(storage->buffer);
    if (storage->large)
        PyMem_Free(storage->large);
}

#endif
