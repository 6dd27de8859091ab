/* Calls from the hot types into the part of cuda.core that is written in Python. */
#include "python/common/objects.h"
#include "python/core/core.h"

#define ROW(name, module, attribute) {"cupric.core." module, attribute},
static const struct { const char *module, *attribute; } names[] = {PYTHON_NAMES(ROW)};
#undef ROW

PyObject *core_python(module_state *state, python_name name) {
    if (state->from_python[name])
        return state->from_python[name];
    OWNED PyObject *found = import_from(names[name].module, names[name].attribute);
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

int core_call_at_exit(PyMethodDef *definition, PyObject *self) {
    OWNED PyObject *module = PyImport_ImportModule("atexit");
    OWNED PyObject *done =
        module ? PyObject_CallMethod(module, "register", "(N)", PyCFunction_New(definition, self)) : NULL;
    return done ? 0 : -1;
}

/* Nothing can be imported once the interpreter begins to clear its modules, and a program's __del__ may be
 * the first to use one of these. */
static PyObject *import_for_finalizers(PyObject *any_object, PyObject *unused UNUSED) {
    static const python_name needed[] = {PYTHON_CONTEXT_HANDLE,    PYTHON_WRAP_CONTEXT,
                                         PYTHON_DEVICE_PROPERTIES, PYTHON_KERNEL_ATTRIBUTES,
                                         PYTHON_KERNEL_OCCUPANCY,  PYTHON_DEVICE_MEMORY_RESOURCE};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!core_python(as_core(any_object)->state, needed[i]))
            PyErr_Clear(); /* it is raised again if the name is used */
    Py_RETURN_NONE;
}

int core_prepare_for_exit(PyObject *any_object) {
    static PyMethodDef definition = {"_import_for_finalizers", import_for_finalizers, METH_NOARGS, NULL};
    return core_call_at_exit(&definition, any_object);
}

int core_flags(module_state *state, python_name function, PyObject *options, unsigned *flags) {
    *flags = 0;
    if (!is_given(options))
        return 0;
    OWNED PyObject *number = core_call(state, function, "(O)", options);
    return number && PyArg_Parse(number, "I", flags) ? 0 : -1;
}
