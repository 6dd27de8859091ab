/* Steps of CPython's API that recur. Those that steal a reference accept null after a failure, and then
 * fail too, so that the call which makes the object can be their argument. */
#ifndef CUPRIC_PYTHON_COMMON_OBJECTS_H
#define CUPRIC_PYTHON_COMMON_OBJECTS_H

#include "python/common/state.h"

static inline int list_append_steal(PyObject *list, PyObject *item) {
    if (!item)
        return -1;
    int result = PyList_Append(list, item);
    Py_DECREF(item);
    return result;
}

/* Steals `value`, and not `key`. */
static inline int dict_set_steal(PyObject *dict, PyObject *key, PyObject *value) {
    if (!value)
        return -1;
    int result = PyDict_SetItem(dict, key, value);
    Py_DECREF(value);
    return result;
}

static inline int set_attribute_steal(PyObject *object, const char *name, PyObject *value) {
    if (!value)
        return -1;
    int result = PyObject_SetAttrString(object, name, value);
    Py_DECREF(value);
    return result;
}

/* from MODULE import NAME */
static inline PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    if (!module)
        return NULL;
    PyObject *found = PyObject_GetAttrString(module, name);
    Py_DECREF(module);
    return found;
}

#endif
