/* The Python face of the core's objects. Each holds one reference to its C object. A call that detaches from
 * the interpreter takes another, so closing on one thread is safe while a call runs on another. */
#ifndef CUPRIC_PYTHON_CORE_CORE_H
#define CUPRIC_PYTHON_CORE_CORE_H

#include "python/arguments.h"

#include <cupric/cupric.h>

int core_set_up(PyObject *module, module_state *state);

extern PyType_Spec device_spec, stream_spec, buffer_spec, program_spec, object_code_spec, kernel_spec,
    launch_config_spec;
extern PyMethodDef launch_functions[];

typedef struct {
    PyObject_HEAD
    void *pointer; /* null once closed */
} core_object;

/* Allocates an instance around `pointer`. On failure the caller still owns that. */
PyObject *core_wrap(PyTypeObject *type, void *pointer);

/* The C object behind an argument, lent; null with an exception if it has the wrong type or is closed. */
void *core_unwrap(PyTypeObject *type, PyObject *object, const char *argument);

/* The instance's own C object, lent; null with an exception if it is closed. */
void *core_open(PyObject *self);

/* Takes the C object out, leaving the instance closed. Null if it already was. */
void *core_take(PyObject *self);

/* A tp_new for objects that come from other objects. */
PyObject *core_refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords);

PyObject *core_get_is_closed(PyObject *self, void *unused);

/* An instance of one of the driver's handle classes. */
PyObject *core_driver_handle(module_state *state, const char *type, void *handle);

/* str or bytes without a NUL, lent for as long as `object` lives. */
const char *core_text(PyObject *object, const char *argument);

/* A size: any integer that is not negative. */
int core_size(PyObject *object, const char *argument, size_t *size);

/* These take over the reference to the C object, also when they fail. */
PyObject *stream_wrap(module_state *state, cupric_stream *stream);
PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel);
/* `names` is a tuple of the name expressions that were compiled. */
PyObject *object_code_wrap(module_state *state, cupric_code *code, cupric_code_kind kind, PyObject *name,
                           PyObject *names);

/* Allocates a Buffer. */
PyObject *buffer_allocate(module_state *state, cupric_device *device, size_t size, cupric_stream *stream);

/* "cubin" and so on, by cupric_code_kind; ends with a null. */
extern const char *const code_kind_names[];

typedef struct {
    PyObject_HEAD
    cupric_launch_config config;
} launch_config_object;

#endif
