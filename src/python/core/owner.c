/* The base of the classes that are finished in Python. What they need of it are functions and not attributes,
 * so that no name can collide with one of a program's subclass. */
#include "python/core/core.h"

/* Before 3.13 there is always a GIL. */
#ifndef Py_BEGIN_CRITICAL_SECTION
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

/// class Owner(Object):
///     "Starts empty, and owns a C object once a function of the C API has filled it."
///     def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...

static PyObject *new_empty(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED) {
    return core_create_empty(core_state(type), type);
}

static int check_owner(PyObject *module, PyObject *owner) {
    const module_state *state = PyModule_GetState(module);
    return core_check_type(owner, state->owner, "owner");
}

/// def close(owner: Owner, /) -> None:
///     "Releases the C object, and then what it retains, once no call and no Hold is using them."
static PyObject *owner_close(PyObject *module, PyObject *owner) {
    if (check_owner(module, owner))
        return NULL;
    core_close(owner);
    Py_RETURN_NONE;
}

/// def is_closed(owner: Owner, /) -> bool: ...
static PyObject *owner_is_closed(PyObject *module, PyObject *owner) {
    return check_owner(module, owner) ? NULL : PyBool_FromLong(as_core(owner)->is_closed);
}

/* Lends the open Owner that was given, or that a Hold holds. */
static core_object *hold_owner(scope *here, PyObject *owner) {
    return hold_argument(here, here->state->owner, owner, "owner") ? as_core(core_held_object(owner)) : NULL;
}

/// def retain(owner: _Held[Owner], value: object, /) -> None:
///     "Keeps `value`, in place of the one before, until the C object has been released."
static PyObject *retain(PyObject *module, PyObject *owner, PyObject *value) {
    SCOPE(here, PyModule_GetState(module));
    core_object *object = hold_owner(&here, owner);
    if (!object)
        return NULL;
    OWNED PyObject *earlier = NULL;
    Py_BEGIN_CRITICAL_SECTION(object);
    earlier = object->retained[RETAINED_BY_PYTHON];
    object->retained[RETAINED_BY_PYTHON] = Py_NewRef(value);
    Py_END_CRITICAL_SECTION();
    Py_RETURN_NONE;
}

/// def retained(owner: _Held[Owner], /) -> Any:
///     "What `retain` was given last, or None. Raises if the owner has been closed."
static PyObject *retained(PyObject *module, PyObject *owner) {
    SCOPE(here, PyModule_GetState(module));
    core_object *object = hold_owner(&here, owner);
    if (!object)
        return NULL;
    PyObject *value;
    Py_BEGIN_CRITICAL_SECTION(object);
    value = Py_XNewRef(object->retained[RETAINED_BY_PYTHON]);
    Py_END_CRITICAL_SECTION();
    return value ? value : Py_NewRef(Py_None);
}

#include "generated/python/core/owner.h"

const core_class owner_class = {DECLARED_Owner, .slots = (PyType_Slot[]){{Py_tp_new, new_empty}, {0}}};

PyMethodDef owner_functions[] = {DECLARED_FUNCTIONS};
