/* Between DLPack's types and NumPy's. NumPy is imported only here, when a dtype is asked for. */
#include "python/core/tensor.h"

#include "python/bindings/bindings.h"

static const struct {
    const char *name;
    uint8_t code, bits;
    bool is_narrow; /* the package ml_dtypes has it */
} types[] = {
    {"bool", DL_BOOL, 8, false},          {"int8", DL_INT, 8, false},
    {"int16", DL_INT, 16, false},         {"int32", DL_INT, 32, false},
    {"int64", DL_INT, 64, false},         {"uint8", DL_UINT, 8, false},
    {"uint16", DL_UINT, 16, false},       {"uint32", DL_UINT, 32, false},
    {"uint64", DL_UINT, 64, false},       {"float16", DL_FLOAT, 16, false},
    {"float32", DL_FLOAT, 32, false},     {"float64", DL_FLOAT, 64, false},
    {"complex64", DL_COMPLEX, 64, false}, {"complex128", DL_COMPLEX, 128, false},
    {"bfloat16", DL_BFLOAT, 16, true},    {"float8_e4m3fn", 10, 8, true},
    {"float8_e5m2", 12, 8, true},
};

static PyObject *numpy_dtype(PyObject *description, const char *argument) {
    PyObject *construct = numpy_get("dtype");
    PyObject *dtype = construct ? PyObject_CallOneArg(construct, description) : NULL;
    Py_XDECREF(construct);
    if (!dtype)
        raise_again_at(NAMED(argument));
    return dtype;
}

PyObject *dtype_from_dl(dl_type type) {
    size_t at = 0;
    while (at < COUNT_OF(types) && (types[at].code != type.code || types[at].bits != type.bits))
        at++;
    if (at == COUNT_OF(types) || type.lanes != 1)
        return PyErr_Format(PyExc_NotImplementedError,
                            "NumPy has no dtype for DLPack's code %d with %d bits and %d lanes", type.code,
                            type.bits, type.lanes);
    if (types[at].is_narrow) {
        PyObject *provider = PyImport_ImportModule("ml_dtypes");
        if (!provider && PyErr_ExceptionMatches(PyExc_ImportError))
            PyErr_Format(PyExc_NotImplementedError, "the dtype %s needs the package ml_dtypes",
                         types[at].name);
        if (!provider)
            return NULL;
        Py_DECREF(provider);
    }
    PyObject *name = PyUnicode_FromString(types[at].name);
    PyObject *dtype = name ? numpy_dtype(name, "dtype") : NULL;
    Py_XDECREF(name);
    return dtype;
}

PyObject *dtype_read(PyObject *given, const char *argument, int64_t *itemsize, dl_type *type) {
    PyObject *dtype = numpy_dtype(given, argument);
    PyObject *size = dtype ? PyObject_GetAttrString(dtype, "itemsize") : NULL;
    /* In the other byte order this is not a plain name, and DLPack has no such type. */
    PyObject *name = size && PyArg_Parse(size, "L", itemsize) ? PyObject_Str(dtype) : NULL;
    *type = (dl_type){0};
    for (size_t i = 0; name && i < COUNT_OF(types); i++)
        if (PyUnicode_CompareWithASCIIString(name, types[i].name) == 0)
            *type = (dl_type){types[i].code, types[i].bits, 1};
    if (!name)
        Py_CLEAR(dtype);
    Py_XDECREF(name);
    Py_XDECREF(size);
    return dtype;
}

int dtype_refuse_objects(PyObject *given, const char *argument) {
    PyObject *dtype = numpy_dtype(given, argument);
    PyObject *has_objects = dtype ? PyObject_GetAttrString(dtype, "hasobject") : NULL;
    if (has_objects == Py_True)
        PyErr_Format(PyExc_ValueError, "the array holds Python objects, not their values");
    Py_XDECREF(has_objects);
    Py_XDECREF(dtype);
    return PyErr_Occurred() ? -1 : 0;
}
