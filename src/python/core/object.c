/* The life of a core object: loans, closing and collection. */
#include "python/core/core.h"

_Thread_local bool core_is_in_callback;

PyObject *core_wrap(module_state *state, PyTypeObject *type, void *pointer, void (*release)(void *)) {
    core_object *made = (core_object *)type->tp_alloc(type, 0);
    if (!made) {
        if (release)
            DETACHED(release(pointer));
        return NULL;
    }
    made->pointer = pointer;
    made->release = release;
    made->state = state;
    return (PyObject *)made;
}

PyObject *core_keeping(PyObject *made, int slot, PyObject *object) {
    if (made)
        Py_XSETREF(as_core(made)->kept[slot], Py_XNewRef(object));
    return made;
}

static const char *short_name(const PyTypeObject *type) {
    const char *dot = strrchr(type->tp_name, '.');
    return dot ? dot + 1 : type->tp_name;
}

void *core_open(PyObject *self) {
    void *pointer = core_peek(self);
    if (pointer)
        return pointer;
    return PyErr_Format(PyExc_RuntimeError, "%s %s", short_name(Py_TYPE(self)),
                        as_core(self)->is_closed ? "has been closed"
                                                 : "has not been initialised; call its __init__");
}

void *borrow_self(scope *here, PyObject *self) {
    void *pointer = core_open(self);
    if (pointer)
        core_lend(here->borrowed[here->count++] = as_core(self));
    return pointer;
}

void *borrow(scope *here, PyTypeObject *type, PyObject *object, const char *argument) {
    if (PyObject_TypeCheck(object, type))
        return borrow_self(here, object);
    const char *name = short_name(type);
    return PyErr_Format(PyExc_TypeError, "%s must be a%s %s, not %s", argument,
                        strchr("AEIOU", *name) ? "n" : "", name, Py_TYPE(object)->tp_name);
}

/* `heir` is no Python object: only what core_finish needs is set. */
static int finish_postponed(void *heir) {
    core_finish(heir);
    free(heir);
    return 0;
}

/* The collector may run anywhere. If the main thread cannot be asked to release the object, it leaks, with
 * all that it keeps. */
static void postpone(core_object *object, void *pointer) {
    core_object *heir = malloc(sizeof *heir);
    if (heir) {
        *heir = (core_object){.pointer = pointer, .release = object->release};
        memcpy(heir->kept, object->kept, sizeof heir->kept);
    }
    if (heir && Py_AddPendingCall(finish_postponed, heir) != 0)
        free(heir);
    memset(object->kept, 0, sizeof object->kept);
}

void core_finish(core_object *object) {
    void *pointer = object->pointer;
    object->pointer = NULL;
    object->is_closed = true;
    if (pointer && object->release) {
        /* A second close must leave what the release is using. */
        object->loans++;
        if (core_is_in_callback && !object->calls_python)
            postpone(object, pointer);
        else
            DETACHED(object->release(pointer));
        object->loans--;
    }
    for (size_t i = 0; i < COUNT_OF(object->kept); i++)
        Py_CLEAR(object->kept[i]);
}

void core_return_from_anywhere(void *object) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE before = PyGILState_Ensure();
    core_return(object);
    PyGILState_Release(before);
}

PyObject *core_close(PyObject *self, PyObject *unused UNUSED) {
    core_object *object = as_core(self);
    bool was_closed = object->is_closed;
    object->is_closed = true;
    if (!was_closed && !object->loans)
        core_finish(object);
    Py_RETURN_NONE;
}

PyObject *core_get_is_closed(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(as_core(self)->is_closed);
}

void core_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    /* Views of views, and buffers that own buffers, make chains of any length. */
    Py_TRASHCAN_BEGIN(self, core_dealloc);
    if (as_core(self)->weak_references)
        PyObject_ClearWeakRefs(self);
    core_finish(as_core(self));
    free_instance(self);
    Py_TRASHCAN_END;
}

void core_finalize(PyObject *self) {
    if (as_core(self)->calls_python)
        Py_DECREF(core_close(self, NULL));
}

int core_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    for (size_t i = 0; i < COUNT_OF(as_core(self)->kept); i++)
        Py_VISIT(as_core(self)->kept[i]);
    return 0;
}

int core_clear(PyObject *self) {
    core_finish(as_core(self));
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
