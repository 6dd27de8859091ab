/* Holds on objects: for the length of a C function, and for a `with` block of Python. */
#include "python/core/core.h"

/// _Object_co = TypeVar("_Object_co", bound=Object, covariant=True)
/// _Held: TypeAlias = _Object_co | Hold[_Object_co]
/// @final
/// class Hold(Object, Generic[_Object_co]):
///     """Keeps an object's C object, and what it retains, alive until the end of a `with` block.
///
///     Another thread may still close the object. The functions of the C API take the Hold in its place.
///     """

/* The `pointer` of a Hold is the held object. */

PyObject *core_held_object(PyObject *object) {
    return Py_IS_TYPE(object, as_core(object)->state->hold) ? as_core(object)->pointer : object;
}

void *hold_argument_slowly(scope *here, PyTypeObject *type, PyObject *object, const char *argument) {
    if (!Py_IS_TYPE(object, here->state->hold))
        return core_check_type(object, type, argument) ? NULL : hold_object(here, object);
    /* Holding the Hold keeps its object open in turn. */
    PyObject *held = hold_object(here, object);
    if (!held || core_check_type(held, type, argument))
        return NULL;
    return as_core(held)->pointer;
}

/// def __new__(cls, target: _Object_co, /) -> Self: ...
static PyObject *hold_new(PyObject *type, PyObject *target) {
    module_state *state = core_state((PyTypeObject *)type);
    if (core_check_type(target, state->object, "target") || !core_hold(target))
        return NULL;
    PyObject *made = core_wrap(state, state->hold, target, core_drop_hold_from_any_thread);
    if (made)
        as_core(made)->release_calls_python = true;
    return made;
}

/// def __enter__(self) -> Self: ...
static PyObject *hold_enter(PyObject *self) {
    return Py_NewRef(self);
}

/// def __exit__(self, *exception: object) -> None: ...
static PyObject *hold_exit(PyObject *self, PyObject *const *exception UNUSED, size_t count UNUSED) {
    core_close(self);
    Py_RETURN_NONE;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(as_core(self)->pointer);
    return core_traverse(self, visit, arg);
}

#include "generated/python/core/hold.h"

const core_class hold_class = {DECLARED_Hold, .slots = (PyType_Slot[]){{Py_tp_traverse, traverse}, {0}}};
