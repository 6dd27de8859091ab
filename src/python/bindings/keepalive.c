#include "python/bindings/keepalive.h"

#include "base/util.h"
#include "python/bindings/retained.h"

void keepalive_release(keepalive *keep) {
    for (size_t i = 0; i < keep->view_count; i++)
        PyBuffer_Release(&keep->views[i]);
    Py_XDECREF(keep->objects);
}

int keepalive_add(keepalive *keep, PyObject *object) {
    if (!keep->objects && !(keep->objects = PyList_New(0)))
        return -1;
    return PyList_Append(keep->objects, object);
}

int keepalive_steal(keepalive *keep, PyObject *object) {
    if (!object)
        return -1;
    int result = keepalive_add(keep, object);
    Py_DECREF(object);
    return result;
}

int keepalive_add_retained(keepalive *keep, cdata *record) {
    if (keep->outlives_call || retained_is_empty(record))
        return 0;
    if (!cdata_root(record)->is_from_address)
        return keepalive_add(keep, cdata_root(record)->retained);
    PyObject *entries = NULL;
    int result = retained_add_copy(&entries, record->data, record);
    if (result == 0 && entries)
        result = keepalive_add(keep, entries);
    Py_XDECREF(entries);
    return result;
}

void *keepalive_allocate(keepalive *keep, size_t size, size_t alignment) {
    if (size > PY_SSIZE_T_MAX / 2)
        return PyErr_NoMemory();
    size_t padded = size + alignment - 1;
    char *memory;
    if (!keep->outlives_call && padded <= sizeof keep->arena - keep->arena_used) {
        memory = keep->arena + keep->arena_used;
        keep->arena_used += padded;
    } else {
        PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)padded + 1);
        if (keepalive_steal(keep, array))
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

const Py_buffer *keepalive_get_buffer(keepalive *keep, PyObject *object) {
    if (!keep->outlives_call && keep->view_count < COUNT_OF(keep->views)) {
        Py_buffer *view = &keep->views[keep->view_count];
        if (get_buffer(object, view) < 0)
            return NULL;
        keep->view_count++;
        return view;
    }
    PyObject *view = PyMemoryView_FromObject(object);
    return keepalive_steal(keep, view) ? NULL : PyMemoryView_GET_BUFFER(view);
}

void *keepalive_allocate_array(keepalive *keep, size_t count, const api_type *type) {
    size_t size;
    if (__builtin_mul_overflow(count, type->size, &size))
        return PyErr_NoMemory();
    return keepalive_allocate(keep, size, type->alignment);
}
