#include "python/bindings/kept.h"

int kept_add(PyObject **entries, const char *member, PyObject *objects) {
    if (!*entries && !(*entries = PyDict_New()))
        return -1;
    PyObject *key = PyLong_FromVoidPtr((void *)member);
    int result = key ? PyDict_SetItem(*entries, key, objects) : -1;
    Py_XDECREF(key);
    return result;
}

/* Adds the entries that lie inside a range, or else those outside it, moved by as much as `to` is from
 * `from`. */
static int add_some(PyObject **entries, cell *record, const char *from, size_t size, bool inside,
                    const char *to) {
    PyObject *kept = Py_XNewRef(cell_root(record)->kept), *key, *objects;
    int result = 0;
    for (Py_ssize_t at = 0; result == 0 && kept && PyDict_Next(kept, &at, &key, &objects);) {
        uintptr_t offset = (uintptr_t)PyLong_AsVoidPtr(key) - (uintptr_t)from;
        if ((offset < size) == inside)
            result = kept_add(entries, (const char *)((uintptr_t)to + offset), objects);
    }
    Py_XDECREF(kept);
    return result;
}

int kept_add_copy(PyObject **entries, const char *target, cell *source) {
    return add_some(entries, source, source->data, source->type->size, true, target);
}

int kept_add_others(PyObject **entries, cell *record, const char *data, size_t size) {
    return add_some(entries, record, data, size, false, data);
}

cell *kept_storage(cell *record, const char *member, const api_type *type) {
    PyObject *kept = cell_root(record)->kept, *key, *objects;
    for (Py_ssize_t at = 0; kept && PyDict_Next(kept, &at, &key, &objects);) {
        if (PyLong_AsVoidPtr(key) != member)
            continue;
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects); i++) {
            cell *storage = as_cell(PyList_GET_ITEM(objects, i));
            if (storage && storage->type == type && storage->data == *(char *const *)member)
                return storage;
        }
    }
    return NULL;
}
