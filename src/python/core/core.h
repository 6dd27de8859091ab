/* What the files of cuda.core's hot types share. Functions that return int give 0, or -1 with an exception.
 *
 * A `///` comment declares, in Python's syntax, the class or the function below it. The argument matching,
 * doc strings and type stub are generated from that: see tools/extension/declarations.py. */
#ifndef CUPRIC_PYTHON_CORE_CORE_H
#define CUPRIC_PYTHON_CORE_CORE_H

#include "python/common/place.h"
#include "python/core/object.h"

#include "base/util.h"

#include <cupric/cupric.h>

/* An argument that was left out is null. */
static inline bool is_given(const PyObject *argument) {
    return argument && argument != Py_None;
}

/* classes.c */

typedef struct {
    /* The macro DECLARED_Name gives these. */
    const char *name, *doc;
    const char *base; /* the name of a class that was added earlier, or null */
    PyMethodDef *methods;
    PyGetSetDef *properties;
    vectorcallfunc construct; /* from a declaration of __new__; only for a final class */
    bool is_final;

    const PyType_Slot *slots; /* beyond those that all classes share; may be null */
    size_t size;              /* by default that of a core_object */
} core_class;

#define DECLARE_CLASS(name) extern const core_class name##_class;
CORE_TYPES(DECLARE_CLASS)
#undef DECLARE_CLASS

extern PyMethodDef launch_functions[], owner_functions[], resource_functions[];

/* Makes the class, into `*type` and the module. */
int core_add_class(PyObject *module, const core_class *cls, PyTypeObject **type);

int core_set_up(PyObject *module, module_state *state);

/* For a class of ours or a subclass of one. */
module_state *core_state(PyTypeObject *type);

/* hold.c */

enum { MOST_HOLDS = 4 };

/* The holds and the temporary objects of one call. */
typedef struct {
    module_state *state;
    int count;
    core_object *held[MOST_HOLDS];
    PyObject *temporaries; /* a list, or null */
} scope;

static inline void scope_end(scope *here) {
    while (here->count)
        core_drop_hold(here->held[--here->count]);
    Py_XDECREF(here->temporaries);
}

/* Declares a scope that ends with the enclosing block. */
#define SCOPE(name, module_state) __attribute__((cleanup(scope_end))) scope name = {.state = (module_state)}

/* These hold an object until the scope ends, and give its C object, or null with an exception. */

static inline void *hold_object(scope *here, PyObject *object) {
    void *pointer = core_hold(object);
    if (pointer)
        here->held[here->count++] = as_core(object);
    return pointer;
}

void *hold_argument_slowly(scope *here, PyTypeObject *type, PyObject *object, const char *argument);

/* Takes an instance of `type`, or a Hold of one. */
static inline void *hold_argument(scope *here, PyTypeObject *type, PyObject *object, const char *argument) {
    return Py_IS_TYPE(object, type) ? hold_object(here, object)
                                    : hold_argument_slowly(here, type, object, argument);
}

/* What a Hold holds, or any other core object itself. Lent. */
PyObject *core_held_object(PyObject *object);

/* Evaluates a call that gives a cupric_status, with the GIL released. Gives 0, or -1 with an exception. */
#define CALL_WITHOUT_GIL(state, call)                         \
    ({                                                        \
        cupric_status status_;                                \
        WITHOUT_GIL(status_ = (call));                        \
        status_ == CUPRIC_OK ? 0 : core_fail(state, status_); \
    })

/* Raises for a call that may have blocked, and gives -1. */
static inline int core_fail(module_state *state, cupric_status status) {
    raise_status(state, status);
    prefer_signal_exception();
    return -1;
}

/* The result of a method that gives nothing, from 0 or -1. */
static inline PyObject *none_or_null(int result) {
    return result ? NULL : Py_NewRef(Py_None);
}

/* python_side.c: the classes and functions of cupric.core that C uses. */

/* Imports it on first use. Lent. */
PyObject *core_python(module_state *state, python_name name);

/* Calls it. `format` is Py_BuildValue's, and must build a tuple. */
PyObject *core_call(module_state *state, python_name name, const char *format, ...);

/* Registers a function of no arguments with atexit. `self` may be null. */
int core_call_at_exit(PyMethodDef *definition, PyObject *self);

/* Arranges that what finalizers may need is imported at exit, while that is still possible. */
int core_prepare_for_exit(PyObject *any_object);

/* The flags that a function of Python gives for an option class's instance or dict. 0 with no options. */
int core_flags(module_state *state, python_name function, PyObject *options, unsigned *flags);

/* values.c */

/* An instance of one of the bindings' handle classes. */
PyObject *core_handle(module_state *state, const char *type, void *handle);

/* Likewise, and it keeps the core object `owner` alive. */
PyObject *core_lent_handle(PyObject *owner, const char *type, void *handle);

/* str or bytes without a NUL, lent for as long as `object` lives. */
const char *core_text(PyObject *object, const char *argument);

/* A path, as bytes. */
PyObject *core_path(PyObject *object, const char *argument);

/* A tuple of an iterable's items. */
PyObject *core_tuple(PyObject *object, const char *argument);

/* Integers that are not negative, and fit a signed type of that width. */
int core_size(PyObject *object, const char *argument, size_t *size);
int core_int(PyObject *object, const char *argument, int *value);

/* An integer, a handle of the bindings, or None. `function` may be null. */
int core_address(PyObject *object, const char *function, const char *argument, void **address);

/* A short text, by the rules of printf. */
PyObject *core_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Null with no exception if there is no such attribute. */
PyObject *core_optional_attribute(PyObject *object, const char *name);

/* The hot types. A function named _wrap takes over the reference to the C object, also when it fails. */

PyObject *device_wrap(module_state *state, const cupric_device *device);
/* From a Device, an ordinal, or null or None for the current one. */
cupric_device *device_from(module_state *state, PyObject *object);
PyObject *context_wrap(module_state *state, void *context, const cupric_device *device);

enum { STREAM_OWNER }; /* the foreign object that the handle came from */

int stream_set_up(PyObject *module, module_state *state);
PyObject *stream_wrap(module_state *state, cupric_stream *stream);
/* `owner` may be null. */
PyObject *stream_wrap_foreign(module_state *state, cupric_stream *stream, PyObject *owner);
/* From a Stream, a GraphBuilder, or anything with __cuda_stream__. */
cupric_stream *hold_stream(scope *here, PyObject *object);
/* The STREAM_OWNER of the object that was held last, which must be a stream. Lent; may be null. */
PyObject *held_stream_owner(const scope *here);
/* Lent. */
PyObject *stream_default(module_state *state);

PyObject *event_wrap(module_state *state, cupric_event *event);

enum { BUFFER_RESOURCE, BUFFER_OWNER, BUFFER_STREAM_OWNER };

PyObject *buffer_wrap(module_state *state, PyTypeObject *type, cupric_buffer *buffer, PyObject *resource,
                      PyObject *stream_owner);
/* CUPRIC_ACCESS_ flags, from the buffer's resource if it has one. The ordinal is -1 for host memory. */
int buffer_access(PyObject *self, unsigned *access, int *ordinal);
/* Calls the resource's `allocate`. */
PyObject *resource_allocate(PyObject *resource, PyObject *size, PyObject *stream);

typedef struct {
    core_object base;
    /* Lent by the C object, from the first launch on. */
    const cupric_parameter *parameters;
    const cupric_parameter_type *types;
    size_t count;
} kernel_object;

PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel);

/* Copies it out. */
int launch_config_from(module_state *state, PyObject *object, cupric_launch_config *config);

#endif
