/* cupric._cython: the functions of api/ for compiled callers. It is apart from cupric._native so that only
 * those callers load it. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "cython/tables.h"

/* Calls a function of cupric._native, which has the exception classes and the tracked handles. Takes the GIL
 * if this thread lacks it. */
static void call_native(const char *function, unsigned long long argument) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *native = PyImport_ImportModule("cupric._native");
    if (native) {
        Py_XDECREF(PyObject_CallMethod(native, function, "K", argument));
        Py_DECREF(native);
    }
    if (type) /* the caller is cleaning up after an earlier error, which is the one to report */
        PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

any_function resolve_or_raise(symbol_id symbol) {
    any_function function;
    cupric_status status = cupric__resolve(symbol, &function);
    if (status == CUPRIC_OK)
        return function;
    call_native("raise_last_error", status);
    return NULL;
}

void note_new_handle(void *handle) {
    call_native("forget_handle", (uintptr_t)handle);
}

typedef PyObject *describer(const cython_function *function);

/* A dict from the name of each of a library's functions to what `describe` gives for it. */
static PyObject *describe_each(PyObject *library_name, describer *describe) {
    if (!PyUnicode_Check(library_name))
        return PyErr_Format(PyExc_TypeError, "a library's name must be a str, not %R", library_name);
    const cython_library *library = cython_libraries;
    while (library->name && PyUnicode_CompareWithASCIIString(library_name, library->name) != 0)
        library++;
    if (!library->name)
        return PyErr_Format(PyExc_ValueError, "there are no bindings for %R", library_name);
    PyObject *table = PyDict_New();
    for (const cython_function *function = library->functions; table && function->name; function++) {
        PyObject *value = describe(function);
        if (!value || PyDict_SetItemString(table, function->name, value))
            Py_CLEAR(table);
        Py_XDECREF(value);
    }
    return table;
}

static PyObject *capsule_of(const cython_function *function) {
    return PyCapsule_New((void *)function->forwarder, function->signature, NULL);
}

static PyObject *address_of(const cython_function *function) {
    any_function target;
    PyThreadState *thread = PyEval_SaveThread();
    cupric_status status = cupric__resolve(function->symbol, &target);
    PyEval_RestoreThread(thread);
    if (status == CUPRIC_OK)
        return PyLong_FromVoidPtr((void *)target);
    if (status == CUPRIC_SYMBOL_NOT_FOUND)
        return PyLong_FromLong(0);
    call_native("raise_last_error", status);
    return NULL;
}

static PyObject *capsules(PyObject *module, PyObject *library) {
    (void)module;
    return describe_each(library, capsule_of);
}

static PyObject *addresses(PyObject *module, PyObject *library) {
    (void)module;
    return describe_each(library, address_of);
}

static PyMethodDef functions[] = {
    {"capsules", capsules, METH_O,
     "capsules($module, library, /)\n--\n\nThe __pyx_capi__ of a library. It loads nothing."},
    {"addresses", addresses, METH_O,
     "addresses($module, library, /)\n--\n\nLoads a library, and gives each function's address, or 0."},
    {0},
};

/* Importing cupric._native tells the loader where this interpreter keeps its wheels. */
static int execute(PyObject *module) {
    (void)module;
    PyObject *native = PyImport_ImportModule("cupric._native");
    Py_XDECREF(native);
    return native ? 0 : -1;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cupric._cython", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__cython(void) {
    return PyModuleDef_Init(&definition);
}
