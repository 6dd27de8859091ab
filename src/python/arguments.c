#include "python/arguments.h"

static int bind_keyword(const signature *expected, int likely, PyObject *keyword, PyObject *value,
                        PyObject **bound) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(keyword, &length);
    if (!text)
        return -1;
    /* Keywords mostly come in the order of the parameters, so the first comparison mostly matches. */
    for (int step = 0; step < expected->count && strlen(text) == (size_t)length; step++) {
        int at = (likely + step) % expected->count;
        if (strcmp(expected->names[at], text) != 0)
            continue;
        if (bound[at]) {
            PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument %R", expected->function,
                         keyword);
            return -1;
        }
        bound[at] = value;
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R", expected->function, keyword);
    return -1;
}

int arguments_bind(const signature *expected, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords,
                   PyObject **bound) {
    if (nargs > expected->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional argument%s (%zd given)",
                     expected->function, expected->positional, expected->positional == 1 ? "" : "s", nargs);
        return -1;
    }
    for (int i = 0; i < expected->count; i++)
        bound[i] = i < nargs ? args[i] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (bind_keyword(expected, (int)(nargs + i), PyTuple_GET_ITEM(keywords, i), args[nargs + i], bound))
            return -1;
    for (int i = (int)nargs; i < expected->count; i++) {
        if (!bound[i] && !(expected->optional >> i & 1)) {
            PyErr_Format(PyExc_TypeError, "%s() needs the %sargument '%s'", expected->function,
                         i < expected->positional ? "" : "keyword-only ", expected->names[i]);
            return -1;
        }
    }
    return 0;
}
