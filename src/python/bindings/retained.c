#include "python/bindings/retained.h"

#include "python/bindings/unowned.h"

int retained_add(PyObject **entries, const char *member, PyObject *objects) {
    if (!*entries && !(*entries = PyDict_New()))
        return -1;
    PyObject *key = PyLong_FromVoidPtr((void *)member);
    int result = key ? PyDict_SetItem(*entries, key, objects) : -1;
    Py_XDECREF(key);
    return result;
}

/* Adds the entries that lie inside a range, or else those outside it, moved by as much as `to` is from
 * `from`. */
static int add_some(PyObject **entries, const cdata *storage_owner, const char *from, size_t size,
                    bool inside, const char *to) {
    PyObject *kept = Py_XNewRef(storage_owner->retained), *key, *objects;
    int result = 0;
    for (Py_ssize_t at = 0; result == 0 && kept && PyDict_Next(kept, &at, &key, &objects);) {
        uintptr_t offset = (uintptr_t)PyLong_AsVoidPtr(key) - (uintptr_t)from;
        if ((offset < size) == inside)
            result = retained_add(entries, (const char *)((uintptr_t)to + offset), objects);
    }
    Py_XDECREF(kept);
    return result;
}

int retained_add_copy(PyObject **entries, const char *target, cdata *source) {
    const cdata *storage_owner = retained_storage_owner(source);
    return storage_owner ? add_some(entries, storage_owner, source->data, source->type->size, true, target)
                         : unowned_add_copy(entries, target, source->data, source->type->size);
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
    /* Making a dict can run the collector, and so another write, which must not come between the next two
     * steps. */
    if ((!*entries && !(*entries = PyDict_New())) ||
        add_some(entries, storage_owner, member, size, false, member))
        return -1;
    memcpy(member, value, size);
    Py_XSETREF(storage_owner->retained, Py_NewRef(*entries));
    return 0;
}

/* Lent; null if there are none. */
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
    return root->is_from_address ? retained_add(&root->retained, member, objects ? objects : Py_None) : 0;
}

static int withdraw(cdata *alias, char *member, PyObject *objects) {
    if (objects_at(alias, member) != objects)
        return PyErr_Occurred() ? -1 : 0;
    if (!alias->container)
        return unowned_clear(member);
    PyObject *none = NULL;
    int result = storage_among(objects, member)
                     ? retained_store(alias, member, &(void *){NULL}, sizeof(void *), &none)
                     : 0;
    Py_XDECREF(none);
    return result;
}

void retained_clear_lists(cdata *alias) {
    PyObject *type, *value, *traceback, *key, *objects;
    PyErr_Fetch(&type, &value, &traceback);
    /* A list that cannot be withdrawn is still kept, so its member stays valid. */
    for (Py_ssize_t at = 0; PyDict_Next(alias->retained, &at, &key, &objects);)
        if (withdraw(alias, PyLong_AsVoidPtr(key), objects))
            PyErr_Clear();
    PyErr_Restore(type, value, traceback);
}
