#include "python/common/state.h"

/// class CUDAError(Exception): ...
/// class NVRTCError(CUDAError): ...
/// class FunctionNotFoundError(RuntimeError): ...
/// class NotSupportedError(RuntimeError): ...

static int add_exception(PyObject *module, const char *name, const char *doc, PyObject *base,
                         PyObject **slot) {
    if (!(*slot = PyErr_NewExceptionWithDoc(name, doc, base, NULL)))
        return -1;
    return PyModule_AddObjectRef(module, strrchr(name, '.') + 1, *slot);
}

int errors_set_up(PyObject *module, module_state *state) {
    if (add_exception(module, "cupric.core._utils.cuda_utils.CUDAError", "A driver call failed.", NULL,
                      &state->cuda_error) ||
        add_exception(module, "cupric.core._utils.cuda_utils.NVRTCError",
                      "NVRTC failed; the message holds its log.", state->cuda_error, &state->nvrtc_error) ||
        add_exception(module, "cupric.bindings._internal.utils.FunctionNotFoundError",
                      "The library that was loaded lacks this function.", PyExc_RuntimeError,
                      &state->function_not_found) ||
        add_exception(module, "cupric.bindings._internal.utils.NotSupportedError",
                      "The library that was loaded is one that the bindings cannot use.", PyExc_RuntimeError,
                      &state->not_supported))
        return -1;
    return 0;
}

PyObject *text_from(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *exception_for(const module_state *state, cupric_status status) {
    switch (status) {
    case CUPRIC_INVALID_ARGUMENT:
    case CUPRIC_OUT_OF_RANGE:
        return PyExc_ValueError;
    case CUPRIC_END_OF_FILE:
        return PyExc_EOFError;
    case CUPRIC_OUT_OF_MEMORY:
        return PyExc_MemoryError;
    case CUPRIC_UNSUPPORTED:
        return PyExc_NotImplementedError;
    case CUPRIC_LIBRARY_NOT_FOUND:
        return state->library_not_found;
    case CUPRIC_SYMBOL_NOT_FOUND:
        return state->function_not_found;
    case CUPRIC_DRIVER_ERROR:
        return state->cuda_error;
    case CUPRIC_NVRTC_ERROR:
        return state->nvrtc_error;
    default:
        return PyExc_RuntimeError;
    }
}

/* The bindings' own exception, which carries the code. */
static PyObject *raise_with_status(const char *module_name, const char *name) {
    int code = cupric_error_code();
    PyObject *message = text_from(cupric_error_message());
    PyObject *module = message ? PyImport_ImportModule(module_name) : NULL;
    PyObject *error = module ? PyObject_CallMethod(module, name, "O", message) : NULL;
    PyObject *fields = error ? Py_BuildValue("{si}", "status", code) : NULL;
    if (fields && PyObject_GenericSetDict(error, fields, NULL) == 0)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(fields);
    Py_XDECREF(error);
    Py_XDECREF(module);
    Py_XDECREF(message);
    return NULL;
}

static PyObject *raise_os_error(void) {
    PyObject *error =
        PyObject_CallFunction(PyExc_OSError, "iN", cupric_error_code(), text_from(cupric_error_message()));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *raise_status(module_state *state, cupric_status status) {
    if (status == CUPRIC_NVJITLINK_ERROR)
        return raise_with_status("cupric.bindings.nvjitlink", "nvJitLinkError");
    if (status == CUPRIC_NVVM_ERROR)
        return raise_with_status("cupric.bindings.nvvm", "nvvmError");
    if (status == CUPRIC_SYSTEM_ERROR)
        return raise_os_error();
    return PyErr_Format(exception_for(state, status), "%s", cupric_error_message());
}

void prefer_signal_exception(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyErr_CheckSignals() == 0) {
        PyErr_Restore(type, value, traceback);
        return;
    }
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}
