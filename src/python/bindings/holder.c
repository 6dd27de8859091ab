#include "python/bindings/holder.h"

#include "base/util.h"
#include "python/bindings/kept.h"

void holder_finish(holder *held) {
    for (size_t i = 0; i < held->view_count; i++)
        PyBuffer_Release(&held->views[i]);
    Py_XDECREF(held->objects);
}

int holder_keep(holder *held, PyObject *object) {
    if (!held->objects && !(held->objects = PyList_New(0)))
        return -1;
    return PyList_Append(held->objects, object);
}

int holder_adopt(holder *held, PyObject *object) {
    if (!object)
        return -1;
    int result = holder_keep(held, object);
    Py_DECREF(object);
    return result;
}

int holder_keep_targets(holder *held, cell *record) {
    if (held->is_lasting || kept_is_empty(record))
        return 0;
    if (!cell_root(record)->is_alias)
        return holder_keep(held, cell_root(record)->kept);
    PyObject *entries = NULL;
    bool failed = kept_add_copy(&entries, record->data, record) || (entries && holder_keep(held, entries));
    Py_XDECREF(entries);
    return failed ? -1 : 0;
}

void *holder_allocate(holder *held, size_t size, size_t alignment) {
    if (size > PY_SSIZE_T_MAX / 2)
        return PyErr_NoMemory();
    size_t padded = size + alignment - 1;
    char *memory;
    if (!held->is_lasting && padded <= sizeof held->arena - held->arena_used) {
        memory = held->arena + held->arena_used;
        held->arena_used += padded;
    } else {
        PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)padded + 1);
        if (holder_adopt(held, array))
            return NULL;
        memory = PyByteArray_AS_STRING(array);
    }
    return memset(memory + (-(uintptr_t)memory & (alignment - 1)), 0, size);
}

/* NumPy has no format for some of its types, such as dates, but exports their bytes if none is asked for. */
static int get_buffer(PyObject *object, Py_buffer *view) {
    if (PyObject_GetBuffer(object, view, PyBUF_STRIDES | PyBUF_FORMAT) == 0)
        return 0;
    PyErr_Clear();
    return PyObject_GetBuffer(object, view, PyBUF_STRIDES);
}

const Py_buffer *holder_view(holder *held, PyObject *object) {
    if (!held->is_lasting && held->view_count < COUNT_OF(held->views)) {
        Py_buffer *view = &held->views[held->view_count];
        if (get_buffer(object, view) < 0)
            return NULL;
        held->view_count++;
        return view;
    }
    PyObject *view = PyMemoryView_FromObject(object);
    return holder_adopt(held, view) ? NULL : PyMemoryView_GET_BUFFER(view);
}

void *holder_allocate_array(holder *held, size_t count, const api_type *type) {
    size_t size;
    return __builtin_mul_overflow(count, type->size, &size) ? PyErr_NoMemory()
                                                            : holder_allocate(held, size, type->alignment);
}
