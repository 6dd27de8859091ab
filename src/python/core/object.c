#include "python/core/core.h"

#include <structmember.h>

/// @disjoint_base
/// class Object:
///     "The base of the classes whose instances own a reference to a C object."

_Thread_local bool core_is_in_callback;

PyObject *core_create_empty(module_state *state, PyTypeObject *type) {
    core_object *made = (core_object *)type->tp_alloc(type, 0);
    if (made) {
        made->state = state;
        made->holds = 1;
    }
    return (PyObject *)made;
}

static const char *short_name(const PyTypeObject *type) {
    const char *dot = strrchr(type->tp_name, '.');
    return dot ? dot + 1 : type->tp_name;
}

static void fill(core_object *object, void *pointer, void (*release)(void *)) {
    object->release = release;
    object->pointer = pointer;
}

int core_adopt(PyObject *self, void *pointer, void (*release)(void *)) {
    core_object *object = as_core(self);
    core_hold_again(object);
    bool is_new = !object->is_closed && !EXCHANGE(&object->is_filled, true);
    if (is_new)
        fill(object, pointer, release);
    core_drop_hold(object);
    if (is_new)
        return 0;
    WITHOUT_GIL(release(pointer));
    PyErr_Format(PyExc_RuntimeError, "a %s is initialised only once", short_name(Py_TYPE(self)));
    return -1;
}

PyObject *core_wrap(module_state *state, PyTypeObject *type, void *pointer, void (*release)(void *)) {
    PyObject *made = core_create_empty(state, type);
    if (made) {
        as_core(made)->is_filled = true;
        fill(as_core(made), pointer, release);
    } else if (release) {
        WITHOUT_GIL(release(pointer));
    }
    return made;
}

PyObject *core_retain_in(PyObject *self, int slot, PyObject *object) {
    if (self)
        Py_XSETREF(as_core(self)->retained[slot], Py_XNewRef(object));
    return self;
}

void core_raise_closed(PyObject *self) {
    PyErr_Format(PyExc_RuntimeError, "%s %s", short_name(Py_TYPE(self)),
                 as_core(self)->is_closed ? "has been closed"
                                          : "has not been initialised; call its __init__");
}

void *core_require_open(PyObject *self) {
    void *pointer = core_peek(self);
    if (!pointer)
        core_raise_closed(self);
    return pointer;
}

int core_check_type(PyObject *object, PyTypeObject *type, const char *argument) {
    if (PyObject_TypeCheck(object, type))
        return 0;
    const char *name = short_name(type);
    PyErr_Format(PyExc_TypeError, "%s must be a%s %s, not %s", argument, strchr("AEIOU", *name) ? "n" : "",
                 name, Py_TYPE(object)->tp_name);
    return -1;
}

/* Releasing */

static void drop_all(PyObject *retained[RETAINED_COUNT]) {
    for (size_t i = 0; i < RETAINED_COUNT; i++)
        Py_CLEAR(retained[i]);
}

typedef struct {
    void *pointer;
    void (*release)(void *pointer);
    PyObject *retained[RETAINED_COUNT];
} postponed_release;

static int run_postponed(void *argument) {
    postponed_release *work = argument;
    WITHOUT_GIL(work->release(work->pointer));
    drop_all(work->retained);
    free(work);
    return 0;
}

/* A graph's callback may drop an object or run the collector, but must not call CUDA, so the main thread
 * does the release. If that cannot be arranged, the C object leaks, with all that it retains. */
static void postpone(core_object *object, void *pointer) {
    postponed_release *work = malloc(sizeof *work);
    if (work) {
        *work = (postponed_release){.pointer = pointer, .release = object->release};
        memcpy(work->retained, object->retained, sizeof work->retained);
    }
    if (work && Py_AddPendingCall(run_postponed, work) != 0)
        free(work);
    memset(object->retained, 0, sizeof object->retained);
}

void core_release_now(core_object *object) {
    if (EXCHANGE(&object->is_released, true))
        return;
    object->is_closed = true;
    void *pointer = EXCHANGE(&object->pointer, NULL);
    if (pointer && object->release && core_is_in_callback && !object->release_calls_python)
        postpone(object, pointer);
    else if (pointer && object->release)
        WITHOUT_GIL(object->release(pointer));
    drop_all(object->retained);
}

void core_drop_hold_from_any_thread(void *object) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE before = PyGILState_Ensure();
    core_drop_hold(object);
    PyGILState_Release(before);
}

void core_close(PyObject *self) {
    core_object *object = as_core(self);
    if (!EXCHANGE(&object->is_closed, true) && --object->holds == 0)
        core_release_now(object);
}

/* Slots */

int core_clear(PyObject *self) {
    core_release_now(as_core(self));
    drop_all(as_core(self)->retained); /* which may have been set after an earlier release */
    return 0;
}

void core_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    /* Views of views, and buffers that own buffers, make chains of any length. */
    Py_TRASHCAN_BEGIN(self, core_dealloc);
    if (as_core(self)->weak_references)
        PyObject_ClearWeakRefs(self);
    core_clear(self);
    free_instance(self);
    Py_TRASHCAN_END;
}

void core_finalize(PyObject *self) {
    if (as_core(self)->release_calls_python)
        core_close(self);
}

int core_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    for (size_t i = 0; i < RETAINED_COUNT; i++)
        Py_VISIT(as_core(self)->retained[i]);
    return 0;
}

PyObject *core_compare(PyObject *self, PyObject *other, int operation, void *(*handle_of)(PyObject *)) {
    if (!Py_IS_TYPE(other, Py_TYPE(self)) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong(core_are_equal(self, other, handle_of(self) == handle_of(other)) ==
                           (operation == Py_EQ));
}

Py_hash_t core_hash(PyObject *self, const void *handle) {
    if (!as_core(self)->hash)
        as_core(self)->hash = (Py_hash_t)(((uintptr_t)handle * 0x9e3779b97f4a7c15U) >> 16);
    return as_core(self)->hash;
}

/// def __reduce_ex__(self, protocol: SupportsIndex, /) -> str | tuple[Any, ...]: ...
static PyObject *reduce_ex(PyObject *self, PyObject *protocol UNUSED) {
    /* Protocols 0 and 1 would call a base class with the object, where 2 says that it cannot be pickled. */
    return PyObject_CallMethod((PyObject *)&PyBaseObject_Type, "__reduce_ex__", "Oi", self, 2);
}

#include "generated/python/core/object.h"

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(core_object, weak_references), READONLY, NULL},
    {0},
};

const core_class object_class = {DECLARED_Object, .slots = (PyType_Slot[]){{Py_tp_members, members}, {0}}};
