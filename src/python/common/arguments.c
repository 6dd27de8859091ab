#include "python/common/arguments.h"

/* Our names are ASCII, and too short for a library call to pay. */
static bool is_named(PyObject *keyword, const char *name) {
    if (!PyUnicode_IS_COMPACT_ASCII(keyword))
        return PyUnicode_CompareWithASCIIString(keyword, name) == 0;
    const char *text = PyUnicode_DATA(keyword);
    Py_ssize_t same = 0;
    while (name[same] && name[same] == text[same])
        same++;
    return !name[same] && same == PyUnicode_GET_LENGTH(keyword);
}

static int bind_keyword(const signature *expected, PyObject *keyword, PyObject *value, PyObject **bound) {
    for (int at = 0; at < expected->count; at++) {
        if (!is_named(keyword, expected->names[at]))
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

int arguments_match_slowly(const signature *expected, PyObject *const *args, Py_ssize_t nargs,
                           PyObject *const *values, PyObject *keywords, PyObject **bound) {
    if (nargs > expected->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional argument%s (%zd given)",
                     expected->function, expected->positional, expected->positional == 1 ? "" : "s", nargs);
        return -1;
    }
    for (int i = 0; i < expected->count; i++)
        bound[i] = i < nargs ? args[i] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (bind_keyword(expected, PyTuple_GET_ITEM(keywords, i), values[i], bound))
            return -1;
    unsigned not_by_position = (1U << expected->count) - (1U << nargs);
    for (unsigned left = not_by_position & ~expected->optional; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        if (!bound[i]) {
            PyErr_Format(PyExc_TypeError, "%s() needs the %sargument '%s'", expected->function,
                         i < expected->positional ? "" : "keyword-only ", expected->names[i]);
            return -1;
        }
    }
    return 0;
}
