/* Converting the plain values that the core's methods take and give. */
#include "python/core/core.h"

#include "python/bindings/convert.h"

PyObject *core_driver_handle(module_state *state, const char *type, void *handle) {
    return convert_out(state, type_named(type), &handle);
}

PyObject *core_lent_handle(PyObject *owner, const char *type, void *handle) {
    PyObject *made = core_driver_handle(as_core(owner)->state, type, handle);
    if (made)
        ((cell *)made)->lender = Py_NewRef(owner);
    return made;
}

const char *core_text(PyObject *object, const char *argument) {
    Py_ssize_t length;
    const char *text;
    if (PyBytes_Check(object)) {
        text = PyBytes_AS_STRING(object);
        length = PyBytes_GET_SIZE(object);
    } else if (PyUnicode_Check(object)) {
        if (!(text = PyUnicode_AsUTF8AndSize(object, &length)))
            return raise_again_at(NAMED(argument)), NULL;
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
    return PyUnicode_FSConverter(object, &path) ? path : (raise_again_at(NAMED(argument)), NULL);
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

const char **core_texts(PyObject *tuple, const char *argument) {
    const char **texts = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *texts);
    if (!texts)
        return (const char **)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        if (!(texts[i] = core_text(PyTuple_GET_ITEM(tuple, i), argument))) {
            PyMem_Free(texts);
            return NULL;
        }
    }
    return texts;
}

int core_int(PyObject *object, const char *argument, int *value) {
    size_t size;
    if (core_size(object, argument, &size))
        return -1;
    if (size > INT_MAX)
        return PyErr_Format(PyExc_ValueError, "%s is too large: %R", argument, object), -1;
    *value = (int)size;
    return 0;
}

int core_address(PyObject *object, const char *function, const char *argument, void **address) {
    return convert_raw_address(object, address, &(place){function, argument, PLACE_ARGUMENT, -1});
}

PyObject *core_look_up(const char *module, const char *name) {
    PyObject *full = PyUnicode_FromFormat("cupric.core%s%s", *module ? "." : "", module);
    PyObject *home = full ? PyImport_GetModule(full) : NULL;
    if (!home && !PyErr_Occurred())
        home = PyImport_Import(full);
    PyObject *found = home ? PyObject_GetAttrString(home, name) : NULL;
    Py_XDECREF(home);
    Py_XDECREF(full);
    return found;
}

PyObject *core_call(const char *module, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = arguments ? core_look_up(module, name) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(arguments);
    return result;
}

PyObject *core_settings(PyObject *options, const char *class_name, const char *detail) {
    const char *home = strncmp(class_name, "Graph", 5) == 0     ? "graph"
                       : strcmp(class_name, "CopyOptions") == 0 ? "utils"
                                                                : "";
    PyObject *cls = core_look_up(home, class_name), *instance = NULL;
    if (cls && PyDict_Check(options))
        instance = PyObject_VectorcallDict(cls, NULL, 0, options);
    else if (cls && PyType_Check(cls) && PyObject_TypeCheck(options, (PyTypeObject *)cls))
        instance = Py_NewRef(options);
    else if (cls)
        PyErr_Format(PyExc_TypeError, "options must be a %s or a dict, not %s", class_name,
                     Py_TYPE(options)->tp_name);
    PyObject *settings =
        instance ? PyObject_CallMethod(instance, "_settings", detail ? "s" : NULL, detail) : NULL;
    Py_XDECREF(instance);
    Py_XDECREF(cls);
    return settings;
}

int core_flags(PyObject *options, const char *class_name, unsigned *flags) {
    *flags = 0;
    if (!is_given(options))
        return 0;
    PyObject *settings = core_settings(options, class_name, NULL);
    bool ok = settings && PyArg_Parse(settings, "I", flags);
    Py_XDECREF(settings);
    return ok ? 0 : -1;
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

int live_set_assign(PyObject *set, const char *name, PyObject *members) {
    PyObject *items = set ? core_tuple(members ? members : Py_None, name) : NULL;
    PyObject *done = items ? PyObject_CallMethod(set, "_assign", "(N)", items) : NULL;
    Py_XDECREF(done);
    Py_XDECREF(set);
    return done ? 0 : -1;
}
