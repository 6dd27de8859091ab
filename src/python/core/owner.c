/* The base of the classes that are finished in Python. */
#include "python/core/core.h"

#include <structmember.h>

/// class Owner(Object):
///     "Starts empty, and owns a C object once a function of the C API has filled it."
///     _retained: Any
///     def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...

/// def _close(self) -> None:
///     "Releases the C object, and then `_retained`, once no call and no Hold is using them."
static PyObject *owner_close(PyObject *self) {
    core_close(self);
    Py_RETURN_NONE;
}

/// @property
/// def _is_closed(self) -> bool: ...
static PyObject *get_is_closed(PyObject *self) {
    return PyBool_FromLong(as_core(self)->is_closed);
}

static PyObject *new_empty(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED) {
    return core_create_empty(core_state(type), type);
}

static PyMemberDef members[] = {
    {"_retained", T_OBJECT, offsetof(core_object, retained[RETAINED_BY_PYTHON]), 0,
     "Anything that must outlive the C object. None at first, and after the release."},
    {0},
};

#include "generated/python/core/owner.h"

const core_class owner_class = {
    DECLARED_Owner,
    .slots = (PyType_Slot[]){{Py_tp_new, new_empty}, {Py_tp_members, members}, {0}},
};
