/* The extension's per-module state, and the one place where statuses become exceptions. */
#ifndef CUPRIC_PYTHON_COMMON_STATE_H
#define CUPRIC_PYTHON_COMMON_STATE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "generated/python/c_api_classes.h"
#include "python/common/python_names.h"

#include <cupric/status.h>
#include <stdbool.h>

/* clang-format off */
#define STATE_TYPES(X) \
    X(class_meta) X(enum_meta) X(enum_base) X(word_base) X(record_base) X(addressed_base) X(member) X(binding) \
    X(array_base) CORE_TYPES(X) C_API_CLASSES(X)

/* Each follows its base. */
#define CORE_TYPES(X) \
    X(object) X(owner) X(hold) X(device) X(stream) X(event) X(buffer) X(memory) X(kernel) X(launch_config) \
    X(graph) X(view)

/* Attributes that hot calls look up. Each is in the state as NAME_name. */
#define INTERNED_NAMES(X) \
    X(allocate) X(deallocate) X(device_id) X(is_device_accessible) X(is_host_accessible) X(is_managed) X(stream)

#define STATE_OBJECTS(X) \
    X(cuda_error) X(nvrtc_error) X(function_not_found) X(library_not_found) \
    X(legacy_stream) X(per_thread_stream) \
    X(not_supported) \
    X(module_errors)  /* a bindings module's name to its exception */ \
    X(handle_kinds)   /* see bindings/tracked_handles.c */ \
    X(handle_users)   \
    X(devices)        /* a tuple, once the driver has started */ \
    X(stream_keyword) /* ("stream",), for a vectorcall */ \
    X(type_code_name) /* "_type_", where ctypes keeps a scalar's kind */
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TYPE_FIELD(name) PyTypeObject *name;
#define OBJECT_FIELD(name) PyObject *name;
#define NAME_FIELD(name) PyObject *name##_name;
/* NOLINTEND(bugprone-macro-parentheses) */
typedef struct {
    STATE_TYPES(TYPE_FIELD)
    STATE_OBJECTS(OBJECT_FIELD)
    INTERNED_NAMES(NAME_FIELD)
    PyObject *from_python[PYTHON_NAME_COUNT]; /* each is imported on first use */
    bool has_core;
    struct built_type {
        PyTypeObject *cls;
        PyObject *members; /* of an enum, by value */
        PyObject *dtype;   /* of a struct */
    } * built;             /* one for each row of api_types, filled on first use */
} module_state;
#undef TYPE_FIELD
#undef OBJECT_FIELD
#undef NAME_FIELD

/* For an instance of a type that was made from a spec and cannot be subclassed. */
static inline module_state *state_of(PyObject *self) {
    return PyType_GetModuleState(Py_TYPE(self));
}

/* Creates a heap type of this module into `*slot`. `base` may be null. */
int state_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base, PyTypeObject **slot);

#define FINAL_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
/* For a type whose instances only the extension makes. */
#define SEALED_FLAGS (FINAL_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* Ends a tp_dealloc. */
static inline void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

/* Runs a statement with the GIL released. */
#define WITHOUT_GIL(...)                                \
    do {                                                \
        PyThreadState *attached_ = PyEval_SaveThread(); \
        __VA_ARGS__;                                    \
        PyEval_RestoreThread(attached_);                \
    } while (0)

static inline void decref_variable(PyObject **variable) {
    Py_XDECREF(*variable);
}

/* Marks a variable that owns its reference, or is null. The reference is dropped when the block ends. */
#define OWNED __attribute__((cleanup(decref_variable), unused))

#define UNUSED __attribute__((unused))

/* For method tables, whose one function type stands for several. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

int errors_set_up(PyObject *module, module_state *state);

/* Raises the exception for a failed status, with the thread's error record as its message. Gives null. */
PyObject *raise_status(module_state *state, cupric_status status);

/* With an exception set. If a signal came during the call, as Ctrl-C does, its handler's exception takes that
 * one's place; otherwise it would be raised too late for the program to catch it. */
void prefer_signal_exception(void);

/* Text from C, which need not be valid UTF-8. */
PyObject *text_from(const char *text);

#endif
