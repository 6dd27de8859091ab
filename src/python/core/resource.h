/* What the built-in memory resources share. Each is made empty, and gets its cupric_memory in __init__. */
#ifndef CUPRIC_PYTHON_CORE_RESOURCE_H
#define CUPRIC_PYTHON_CORE_RESOURCE_H

#include "python/core/core.h"

PyObject *resource_new(PyTypeObject *type, PyObject *args, PyObject *keywords);
int resource_open(PyObject *self, cupric_memory_kind kind, const cupric_memory_options *options);

PyObject *builtin_allocate(PyObject *self, ARGUMENTS);
PyObject *builtin_deallocate(PyObject *self, ARGUMENTS);
PyObject *builtin_get_access(PyObject *self, void *flag);
PyObject *builtin_get_device_id(PyObject *self, void *unused);
PyObject *builtin_get_attributes(PyObject *self, void *unused);

/* `stream` is how that parameter is written. */
#define BUILTIN_METHODS(stream)                                                \
    CALL("allocate", builtin_allocate, "$self, size, *, " stream,              \
         "A Buffer, ready in the order of `stream`."),                         \
        CALL("deallocate", builtin_deallocate, "$self, ptr, size, *, " stream, \
             "Frees memory that no Buffer owns.")

#define BUILTIN_GETTERS                                                           \
    GETTER("is_host_accessible", builtin_get_access, CUPRIC_ACCESS_HOST),         \
        GETTER("is_device_accessible", builtin_get_access, CUPRIC_ACCESS_DEVICE), \
        GETTER("is_managed", builtin_get_access, CUPRIC_ACCESS_MANAGED),          \
        GETTER("device_id", builtin_get_device_id, 0)

#endif
