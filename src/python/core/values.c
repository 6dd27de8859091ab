/* Converting the plain values that the core's methods take and give. */
#include "python/core/core.h"

#include "python/bindings/convert.h"

PyObject *core_handle(module_state *state, const char *type, void *handle) {
    const api_type *found = type_named(type);
    if (!found || found->kind != TYPE_HANDLE)
        return PyErr_Format(PyExc_ValueError, "the bindings have no handle named %s", type);
    return convert_out(state, found, &handle);
}

PyObject *core_lent_handle(PyObject *owner, const char *type, void *handle) {
    PyObject *made = core_handle(as_core(owner)->state, type, handle);
    if (made)
        ((cdata *)made)->lender = Py_NewRef(owner);
    return made;
}

const char *core_text(PyObject *object, const char *argument) {
    Py_ssize_t length;
    const char *text;
    if (PyBytes_Check(object)) {
        text = PyBytes_AS_STRING(object);
        length = PyBytes_GET_SIZE(object);
    } else if (PyUnicode_Check(object)) {
        if (!(text = PyUnicode_AsUTF8AndSize(object, &length))) {
            raise_again_at(NAMED(argument));
            return NULL;
        }
    } else {
        PyErr_Format(PyExc_TypeError, "%s must be str or bytes, not %s", argument, Py_TYPE(object)->tp_name);
        return NULL;
    }
    if (strlen(text) == (size_t)length)
        return text;
    bool is_utf_16 = memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0;
    PyErr_Format(PyExc_ValueError, "%s holds a NUL character%s", argument,
                 is_utf_16 ? ": it is UTF-16 text; save it as UTF-8" : "");
    return NULL;
}

PyObject *core_path(PyObject *object, const char *argument) {
    PyObject *path;
    if (PyUnicode_FSConverter(object, &path))
        return path;
    raise_again_at(NAMED(argument));
    return NULL;
}

PyObject *core_tuple(PyObject *object, const char *argument) {
    PyObject *tuple = PySequence_Tuple(object);
    if (!tuple)
        raise_again_at(NAMED(argument));
    return tuple;
}

int core_size(PyObject *object, const char *argument, size_t *size) {
    if (!PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError, "%s must be an integer, not %s", argument, Py_TYPE(object)->tp_name);
        return -1;
    }
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow > 0)
        PyErr_Format(PyExc_ValueError, "%s is too large: it must be less than 2**63", argument);
    else if (value < 0 && PyErr_Occurred())
        raise_again_at(NAMED(argument));
    else if (value < 0)
        PyErr_Format(PyExc_ValueError, "%s must not be negative", argument);
    *size = (size_t)value;
    return value < 0 ? -1 : 0;
}

int core_int(PyObject *object, const char *argument, int *value) {
    size_t size;
    if (core_size(object, argument, &size))
        return -1;
    if (size > INT_MAX) {
        PyErr_Format(PyExc_ValueError, "%s is too large: %R", argument, object);
        return -1;
    }
    *value = (int)size;
    return 0;
}

int core_address(PyObject *object, const char *function, const char *argument, void **address) {
    return convert_raw_address(object, address, &(place){function, argument, PLACE_ARGUMENT, -1});
}

PyObject *core_optional_attribute(PyObject *object, const char *name) {
    PyObject *found = PyObject_GetAttrString(object, name);
    if (!found && PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Clear();
    return found;
}

PyObject *core_format(const char *format, ...) {
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return text_from(text);
}
