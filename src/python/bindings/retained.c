#include "python/bindings/retained.h"

#include "python/bindings/unowned.h"

int retained_add(PyObject **entries, const char *member, PyObject *objects) {
    if (!*entries && !(*entries = PyDict_New()))
        return -1;
    PyObject *key = PyLong_FromVoidPtr((void *)member);
    if (!key)
        return -1;
    int result = PyDict_SetItem(*entries, key, objects);
    Py_DECREF(key);
    return result;
}

/* Copies the owner's entries for members inside the `size` bytes at `from`, or else for those outside. Their
 * addresses move by the distance from `from` to `to`. */
static int copy_entries(PyObject **entries, const cdata *storage_owner, const char *from, size_t size,
                        bool inside, const char *to) {
    PyObject *retained = Py_XNewRef(storage_owner->retained), *key, *objects;
    int result = 0;
    for (Py_ssize_t at = 0; result == 0 && retained && PyDict_Next(retained, &at, &key, &objects);) {
        uintptr_t offset = (uintptr_t)PyLong_AsVoidPtr(key) - (uintptr_t)from;
        if ((offset < size) == inside)
            result = retained_add(entries, (const char *)((uintptr_t)to + offset), objects);
    }
    Py_XDECREF(retained);
    return result;
}

int retained_add_copy(PyObject **entries, const char *target, cdata *source) {
    const cdata *storage_owner = retained_storage_owner(source);
    if (!storage_owner)
        return unowned_add_copy(entries, target, source->data, source->type->size);
    return copy_entries(entries, storage_owner, source->data, source->type->size, true, target);
}

int retained_store(cdata *record, char *member, const void *value, size_t size, PyObject **entries) {
    cdata *storage_owner = retained_storage_owner(record);
    if (!storage_owner)
        return unowned_store(member, value, size, *entries);
    /* A member that is assigned the address it already holds must go on keeping its target. */
    if (!*entries && (!storage_owner->retained || memcmp(member, value, size) == 0)) {
        memcpy(member, value, size);
        return 0;
    }
    /* The dict is made first: that can run the collector, and so another assignment, which must not come
     * between copying the old entries and replacing them. */
    if ((!*entries && !(*entries = PyDict_New())) ||
        copy_entries(entries, storage_owner, member, size, false, member))
        return -1;
    memcpy(member, value, size);
    Py_XSETREF(storage_owner->retained, Py_NewRef(*entries));
    return 0;
}

/* Borrowed; null if there are none. */
static PyObject *objects_at(cdata *record, const char *member) {
    const cdata *storage_owner = retained_storage_owner(record);
    if (!storage_owner)
        return unowned_objects(member);
    PyObject *key, *objects;
    for (Py_ssize_t at = 0;
         storage_owner->retained && PyDict_Next(storage_owner->retained, &at, &key, &objects);)
        if (PyLong_AsVoidPtr(key) == member)
            return objects;
    return NULL;
}

static cdata *storage_among(PyObject *objects, const char *member) {
    for (Py_ssize_t i = 0; objects && i < PyList_GET_SIZE(objects); i++) {
        cdata *storage = as_cdata(PyList_GET_ITEM(objects, i));
        if (storage && memcmp(&storage->data, member, sizeof storage->data) == 0)
            return storage;
    }
    return NULL;
}

cdata *retained_list_storage(cdata *record, const char *member, const api_type *type) {
    cdata *storage = storage_among(objects_at(record, member), member);
    return storage && storage->type == type ? storage : NULL;
}

int retained_record_list(cdata *record, const char *member, PyObject *objects) {
    cdata *root = cdata_root(record);
    if (!root->is_from_address)
        return 0;
    return retained_add(&root->assigned_lists, member, objects ? objects : Py_None);
}

/* Does nothing if the member has been assigned something else since. */
static int clear_list(cdata *root, char *member, PyObject *objects) {
    if (objects_at(root, member) != objects)
        return PyErr_Occurred() ? -1 : 0;
    if (!root->container)
        return unowned_clear(member);
    if (!storage_among(objects, member))
        return 0;
    PyObject *entries = NULL;
    int result = retained_store(root, member, &(void *){NULL}, sizeof(void *), &entries);
    Py_XDECREF(entries);
    return result;
}

void retained_clear_lists(cdata *root) {
    PyObject *type, *value, *traceback, *key, *objects;
    PyErr_Fetch(&type, &value, &traceback);
    /* A list that cannot be cleared is still retained, so its member stays valid. */
    for (Py_ssize_t at = 0; PyDict_Next(root->assigned_lists, &at, &key, &objects);)
        if (clear_list(root, PyLong_AsVoidPtr(key), objects))
            PyErr_Clear();
    PyErr_Restore(type, value, traceback);
}
