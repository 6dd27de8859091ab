#include "python/bindings/unowned.h"

#include "python/bindings/retained.h"

#include <sys/uio.h>
#include <unistd.h>

/* From a member's address to a row: a tuple of the objects that it retains and the pointer that was stored in
 * it. The memory belongs to the process and may outlive any module, so this does too. The GIL guards it. */
static PyObject *table;

static PyObject *row_create(PyObject *objects, void *pointer) {
    return Py_BuildValue("ON", objects, PyLong_FromVoidPtr(pointer));
}

static PyObject *row_objects(PyObject *row) {
    return PyTuple_GET_ITEM(row, 0);
}

static void *row_pointer(PyObject *row) {
    return PyLong_AsVoidPtr(PyTuple_GET_ITEM(row, 1));
}

PyObject *unowned_objects(const char *member) {
    if (!table)
        return NULL;
    PyObject *key = PyLong_FromVoidPtr((void *)member);
    if (!key)
        return NULL;
    PyObject *row = PyDict_GetItemWithError(table, key);
    Py_DECREF(key);
    return row ? row_objects(row) : NULL;
}

int unowned_add_copy(PyObject **entries, const char *target, const char *source, size_t size) {
    for (size_t offset = 0; table && offset < size; offset += sizeof(void *)) {
        PyObject *objects = Py_XNewRef(unowned_objects(source + offset));
        if (!objects && PyErr_Occurred())
            return -1;
        if (!objects)
            continue;
        int result = retained_add(entries, target + offset, objects);
        Py_DECREF(objects);
        if (result)
            return -1;
    }
    return 0;
}

/* The memory may have been unmapped, so it is read through the kernel. If a sandbox forbids that, the row is
 * taken to be still in use. */
static bool is_stale(const char *member, PyObject *row) {
    void *found;
    struct iovec here = {&found, sizeof found}, there = {(void *)member, sizeof found};
    if (process_vm_readv(getpid(), &here, 1, &there, 1, 0) < 0)
        return errno == EFAULT;
    return found != row_pointer(row);
}

/* Runs whenever the table has doubled, so its cost for each entry is constant. */
static int drop_stale_rows(void) {
    static Py_ssize_t survivors;
    if (PyDict_GET_SIZE(table) <= 2 * survivors)
        return 0;
    /* The copy delays the rows' destructors, which may themselves assign members, until the loop is over. */
    PyObject *copy = PyDict_Copy(table), *key, *row;
    if (!copy)
        return -1;
    int result = 0;
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(copy, &at, &key, &row);)
        if (PyDict_GetItem(table, key) == row && is_stale(PyLong_AsVoidPtr(key), row))
            result = PyDict_DelItem(table, key);
    survivors = PyDict_GET_SIZE(table);
    Py_DECREF(copy);
    return result;
}

static PyObject *rows_for(PyObject *entries, const char *member, const char *value) {
    PyObject *rows = PyDict_New(), *key, *objects;
    for (Py_ssize_t at = 0; rows && entries && PyDict_Next(entries, &at, &key, &objects);) {
        void *pointer;
        memcpy(&pointer, value + ((char *)PyLong_AsVoidPtr(key) - member), sizeof pointer);
        if (dict_set_steal(rows, key, row_create(objects, pointer)))
            Py_CLEAR(rows);
    }
    return rows;
}

/* Only adding keys can fail, so that comes first. `old` keeps the replaced objects alive until the write is
 * complete. */
static int replace_rows(PyObject *old, PyObject *rows) {
    PyObject *key, *row;
    int result = PyDict_Merge(table, rows, false);
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(rows, &at, &key, &row);)
        result = PyDict_SetItem(table, key, row);
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(old, &at, &key, NULL);)
        if (!PyDict_GetItem(rows, key))
            result = PyDict_DelItem(table, key);
    return result;
}

static int create_table(void) {
    if (table)
        return 0;
    PyObject *made = PyDict_New();
    if (!made)
        return -1;
    /* Making a dict can run the collector, and so another assignment. */
    if (table)
        Py_DECREF(made);
    else
        table = made;
    return 0;
}

int unowned_store(char *member, const void *value, size_t size, PyObject *entries) {
    if (!entries && (!table || memcmp(member, value, size) == 0)) {
        memcpy(member, value, size);
        return 0;
    }
    PyObject *old = PyDict_New();
    if (!old)
        return -1;
    PyObject *rows = rows_for(entries, member, value);
    bool failed = !rows || create_table() || (entries && drop_stale_rows()) ||
                  unowned_add_copy(&old, member, member, size) || replace_rows(old, rows);
    if (!failed)
        memcpy(member, value, size);
    Py_XDECREF(rows);
    Py_DECREF(old);
    return failed ? -1 : 0;
}

int unowned_clear(char *member) {
    PyObject *key = PyLong_FromVoidPtr(member);
    if (!key)
        return -1;
    PyObject *row = PyDict_GetItem(table, key);
    struct iovec here = {&(void *){NULL}, sizeof(void *)}, there = {member, sizeof(void *)};
    int result = 0;
    if (row && (is_stale(member, row) || process_vm_writev(getpid(), &here, 1, &there, 1, 0) > 0))
        result = PyDict_DelItem(table, key);
    Py_DECREF(key);
    return result;
}
