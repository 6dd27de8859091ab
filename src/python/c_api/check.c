/* Conversions for the classes that are written in Python, so that errors read alike. A check takes the name
 * that its errors give the value. */
#include "python/c_api/c_api.h"

/// def check_int(value: object, name: str, /) -> int:
///     "An integer that is not negative, and fits a C int."
static PyObject *check_int(PyObject *module UNUSED, PyObject *value, PyObject *name) {
    const char *argument = core_text(name, "name");
    int number;
    return !argument || core_int(value, argument, &number) ? NULL : PyLong_FromLong(number);
}

/// def check_text(value: object, name: str, /) -> bytes:
///     "A str or bytes with no NUL, in UTF-8."
static PyObject *check_text(PyObject *module UNUSED, PyObject *value, PyObject *name) {
    const char *argument = core_text(name, "name"), *text = argument ? core_text(value, argument) : NULL;
    return text ? PyBytes_FromString(text) : NULL;
}

/// def check_path(value: object, name: str, /) -> bytes: ...
static PyObject *check_path(PyObject *module UNUSED, PyObject *value, PyObject *name) {
    const char *argument = core_text(name, "name");
    return argument ? core_path(value, argument) : NULL;
}

/// def check_items(value: object, name: str, /) -> tuple[Any, ...]:
///     "The items of an iterable."
static PyObject *check_items(PyObject *module UNUSED, PyObject *value, PyObject *name) {
    const char *argument = core_text(name, "name");
    return argument ? core_tuple(value, argument) : NULL;
}

/// def check_bytes(value: object, name: str, /) -> bytes | None:
///     "The contents of anything bytes-like, and None for anything else."
static PyObject *check_bytes(PyObject *module UNUSED, PyObject *value, PyObject *name) {
    const char *argument = core_text(name, "name");
    if (!argument)
        return NULL;
    if (!PyObject_CheckBuffer(value))
        Py_RETURN_NONE;
    PyObject *bytes = PyBytes_FromObject(value);
    if (!bytes)
        raise_again_at(NAMED(argument));
    return bytes;
}

/// def make_handle(class_name: str, address: int, /) -> Any:
///     "An instance of one of the bindings' handle classes, without importing their module."
static PyObject *make_handle(PyObject *module, PyObject *class_name, PyObject *address) {
    const char *name = core_text(class_name, "class_name");
    void *handle;
    if (!name || core_address(address, NULL, "address", &handle))
        return NULL;
    return core_handle(PyModule_GetState(module), name, handle);
}

/// def check_stream(value: object, /) -> Stream:
///     "The Stream itself, or that of a GraphBuilder, or a new one for anything else with __cuda_stream__."
static PyObject *check_stream(PyObject *module, PyObject *value) {
    SCOPE(here, PyModule_GetState(module));
    return hold_stream(&here, value) ? Py_NewRef(here.held[0]) : NULL;
}

#include "generated/python/c_api/check.h"

PyMethodDef check_functions[] = {DECLARED_FUNCTIONS};
