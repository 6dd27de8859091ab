#include "python/bindings/unowned.h"

#include "python/bindings/retained.h"

#include <sys/uio.h>
#include <unistd.h>

/* From a member's address to the objects and the pointer that it was given. The memory belongs to the process
 * and may outlive any module, so this does too. The interpreter's lock guards it. */
static PyObject *table;
enum { OBJECTS, POINTER };

static PyObject *row_at(const char *member) {
    PyObject *key = table ? PyLong_FromVoidPtr((void *)member) : NULL;
    PyObject *row = key ? PyDict_GetItemWithError(table, key) : NULL;
    Py_XDECREF(key);
    return row;
}

PyObject *unowned_objects(const char *member) {
    PyObject *row = row_at(member);
    return row ? PyTuple_GET_ITEM(row, OBJECTS) : NULL;
}

int unowned_add_copy(PyObject **entries, const char *target, const char *source, size_t size) {
    for (size_t offset = 0; table && offset < size; offset += sizeof(void *)) {
        PyObject *objects = Py_XNewRef(unowned_objects(source + offset));
        bool failed =
            objects ? retained_add(entries, target + offset, objects) != 0 : PyErr_Occurred() != NULL;
        Py_XDECREF(objects);
        if (failed)
            return -1;
    }
    return 0;
}

/* The memory may have been unmapped, so the kernel reads it. A sandbox may forbid that, which tells nothing.
 */
static bool is_stale(const char *member, PyObject *row) {
    void *found;
    struct iovec here = {&found, sizeof found}, there = {(void *)member, sizeof found};
    if (process_vm_readv(getpid(), &here, 1, &there, 1, 0) < 0)
        return errno == EFAULT;
    return found != PyLong_AsVoidPtr(PyTuple_GET_ITEM(row, POINTER));
}

/* Runs whenever the table has doubled, so its cost for each entry is constant. */
static int drop_stale_rows(void) {
    static Py_ssize_t survivors;
    if (PyDict_GET_SIZE(table) <= 2 * survivors)
        return 0;
    /* The copy holds back the destructors, which may assign members themselves. */
    PyObject *copy = PyDict_Copy(table), *key, *row;
    int result = copy ? 0 : -1;
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(copy, &at, &key, &row);)
        if (PyDict_GetItem(table, key) == row && is_stale(PyLong_AsVoidPtr(key), row))
            result = PyDict_DelItem(table, key);
    survivors = PyDict_GET_SIZE(table);
    Py_XDECREF(copy);
    return result;
}

static PyObject *rows_for(PyObject *entries, const char *member, const char *value) {
    PyObject *rows = PyDict_New(), *key, *objects;
    for (Py_ssize_t at = 0; rows && entries && PyDict_Next(entries, &at, &key, &objects);) {
        void *pointer;
        memcpy(&pointer, value + ((char *)PyLong_AsVoidPtr(key) - member), sizeof pointer);
        PyObject *row = Py_BuildValue("ON", objects, PyLong_FromVoidPtr(pointer));
        if (!row || PyDict_SetItem(rows, key, row) < 0)
            Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

/* Only adding keys can fail, so that comes first. `old` keeps what is replaced until the write is whole. */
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

int unowned_store(char *member, const void *value, size_t size, PyObject *entries) {
    if (!entries && (!table || memcmp(member, value, size) == 0)) {
        memcpy(member, value, size);
        return 0;
    }
    PyObject *old = PyDict_New(), *rows = old ? rows_for(entries, member, value) : NULL;
    PyObject *first = rows && !table ? PyDict_New() : NULL;
    if (!table)
        table = Py_XNewRef(first);
    bool failed = !rows || !table || (entries && drop_stale_rows()) ||
                  unowned_add_copy(&old, member, member, size) || replace_rows(old, rows);
    if (!failed)
        memcpy(member, value, size);
    Py_XDECREF(first);
    Py_XDECREF(rows);
    Py_XDECREF(old);
    return failed ? -1 : 0;
}

int unowned_clear(char *member) {
    PyObject *key = PyLong_FromVoidPtr(member), *row = key ? PyDict_GetItem(table, key) : NULL;
    struct iovec here = {&(void *){NULL}, sizeof(void *)}, there = {member, sizeof(void *)};
    int result = key ? 0 : -1;
    if (row && (is_stale(member, row) || process_vm_writev(getpid(), &here, 1, &there, 1, 0) > 0))
        result = PyDict_DelItem(table, key);
    Py_XDECREF(key);
    return result;
}
