/* Calls from the hot types into the part of cuda.core that is written in Python. */
#include "python/core/core.h"

#define ROW(name, module, attribute) {"cupric.core." module, attribute},
static const struct { const char *module, *attribute; } names[] = {PYTHON_NAMES(ROW)};
#undef ROW

PyObject *core_python(module_state *state, python_name name) {
    if (state->from_python[name])
        return state->from_python[name];
    OWNED PyObject *module = PyImport_ImportModule(names[name].module);
    OWNED PyObject *found = module ? PyObject_GetAttrString(module, names[name].attribute) : NULL;
    /* Another thread may have stored it during the import. */
    if (found && !state->from_python[name])
        state->from_python[name] = Py_NewRef(found);
    return found ? state->from_python[name] : NULL;
}

PyObject *core_call(module_state *state, python_name name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    OWNED PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = arguments ? core_python(state, name) : NULL;
    return function ? PyObject_CallObject(function, arguments) : NULL;
}

int core_flags(module_state *state, python_name function, PyObject *options, unsigned *flags) {
    *flags = 0;
    if (!is_given(options))
        return 0;
    OWNED PyObject *number = core_call(state, function, "(O)", options);
    return number && PyArg_Parse(number, "I", flags) ? 0 : -1;
}
