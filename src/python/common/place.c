#include "python/common/place.h"

#include "base/util.h"

void raise_at(const place *where, PyObject *exception, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (!message)
        return;
    char item[32] = "";
    if (where->index >= 0)
        snprintf(item, sizeof item, "[%zd]", where->index);
    if (where->owner)
        PyErr_Format(exception, where->kind == PLACE_MEMBER ? "%s.%s%s %U" : "%s() argument '%s'%s %U",
                     where->owner, where->name, item, message);
    else
        PyErr_Format(exception, "%s%s %U", where->name, item, message);
    Py_DECREF(message);
}

void raise_again_at(const place *where) {
    PyObject *const general[] = {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError, PyExc_BufferError};
    PyObject *raised = PyErr_ExceptionMatches(PyExc_UnicodeError) ? PyExc_ValueError : PyErr_Occurred();
    size_t at = 0;
    while (at < COUNT_OF(general) && general[at] != raised)
        at++;
    if (at == COUNT_OF(general))
        return;
    PyObject *type, *cause, *error, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback)
        PyException_SetTraceback(cause, traceback);
    Py_XDECREF(traceback);
    Py_DECREF(type);
    raise_at(where, general[at], "cannot be converted: %S", cause);
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyException_SetCause(error, cause);
    PyErr_Restore(type, error, traceback);
}
