#include "python/bindings/kept.h"

#include "python/bindings/foreign.h"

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
static int add_some(PyObject **entries, const cell *keeper, const char *from, size_t size, bool inside,
                    const char *to) {
    PyObject *kept = Py_XNewRef(keeper->kept), *key, *objects;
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
    const cell *keeper = kept_keeper(source);
    return keeper ? add_some(entries, keeper, source->data, source->type->size, true, target)
                  : foreign_add_copy(entries, target, source->data, source->type->size);
}

int kept_store(cell *record, char *member, const void *value, size_t size, PyObject **entries) {
    cell *keeper = kept_keeper(record);
    if (!keeper)
        return foreign_store(member, value, size, *entries);
    /* A member that is assigned the address it already holds must go on keeping its target. */
    if (!*entries && (!keeper->kept || memcmp(member, value, size) == 0)) {
        memcpy(member, value, size);
        return 0;
    }
    /* Making a dict can run the collector, and so another write, which must not come between the next two
     * steps. */
    if ((!*entries && !(*entries = PyDict_New())) || add_some(entries, keeper, member, size, false, member))
        return -1;
    memcpy(member, value, size);
    Py_XSETREF(keeper->kept, Py_NewRef(*entries));
    return 0;
}

/* Lent; null if there are none. */
static PyObject *objects_at(cell *record, const char *member) {
    const cell *keeper = kept_keeper(record);
    if (!keeper)
        return foreign_objects(member);
    PyObject *key, *objects;
    for (Py_ssize_t at = 0; keeper->kept && PyDict_Next(keeper->kept, &at, &key, &objects);)
        if (PyLong_AsVoidPtr(key) == member)
            return objects;
    return NULL;
}

static cell *storage_among(PyObject *objects, const char *member) {
    for (Py_ssize_t i = 0; objects && i < PyList_GET_SIZE(objects); i++) {
        cell *storage = as_cell(PyList_GET_ITEM(objects, i));
        if (storage && memcmp(&storage->data, member, sizeof storage->data) == 0)
            return storage;
    }
    return NULL;
}

cell *kept_storage(cell *record, const char *member, const api_type *type) {
    cell *storage = storage_among(objects_at(record, member), member);
    return storage && storage->type == type ? storage : NULL;
}

int kept_note_list(cell *record, const char *member, PyObject *objects) {
    cell *root = cell_root(record);
    return root->is_alias ? kept_add(&root->kept, member, objects ? objects : Py_None) : 0;
}

static int withdraw(cell *alias, char *member, PyObject *objects) {
    if (objects_at(alias, member) != objects)
        return PyErr_Occurred() ? -1 : 0;
    if (!alias->aliased)
        return foreign_withdraw(member);
    PyObject *none = NULL;
    int result = storage_among(objects, member)
                     ? kept_store(alias, member, &(void *){NULL}, sizeof(void *), &none)
                     : 0;
    Py_XDECREF(none);
    return result;
}

void kept_withdraw_lists(cell *alias) {
    PyObject *type, *value, *traceback, *key, *objects;
    PyErr_Fetch(&type, &value, &traceback);
    /* A list that cannot be withdrawn is still kept, so its member stays valid. */
    for (Py_ssize_t at = 0; PyDict_Next(alias->kept, &at, &key, &objects);)
        if (withdraw(alias, PyLong_AsVoidPtr(key), objects))
            PyErr_Clear();
    PyErr_Restore(type, value, traceback);
}
