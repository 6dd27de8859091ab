/* Looking names up in the bindings modules. */
#include "python/bindings/tracked_handles.h"

static int compare_export(const void *name, const void *export) {
    return strcmp(name, ((const api_export *)export)->name);
}

static const api_export *find_export(const api_module *module, const char *name) {
    return bsearch(name, module->exports, module->count, sizeof *module->exports, compare_export);
}

const api_type *type_named(const char *name) {
    const api_export *export = NULL;
    for (size_t i = 0; i < api_module_count && !export; i++)
        export = find_export(&api_modules[i], name);
    return export && export->kind == EXPORT_TYPE ? &api_types[export->index] : NULL;
}

const api_function *function_for_symbol(symbol_id symbol) {
    for (size_t i = 0; i < api_function_count; i++)
        if (api_functions[i].symbol == symbol)
            return &api_functions[i];
    return NULL;
}

static PyObject *create_error(const api_module *module) {
    char name[128];
    snprintf(name, sizeof name, "%s.%s", module->name, module->error);
    PyObject *made = PyErr_NewExceptionWithDoc(name, "A call failed; `status` is its code.", NULL, NULL);
    if (made && module->status_has_cuda_code && cufile_complete_error(made))
        Py_CLEAR(made);
    return made;
}

PyObject *error_for(module_state *state, const api_module *module) {
    PyObject *error = PyDict_GetItemString(state->module_errors, module->name);
    if (error)
        return error;
    PyObject *key = PyUnicode_FromString(module->name);
    if (!key)
        return NULL;
    /* Another thread may have made one meanwhile, and then that one is used. */
    PyObject *made = create_error(module);
    if (made)
        error = PyDict_SetDefault(state->module_errors, key, made);
    Py_XDECREF(made);
    Py_DECREF(key);
    return error;
}

static const api_module *find_module(PyObject *given) {
    const char *name;
    if (!PyArg_Parse(given, "s", &name))
        return NULL;
    for (size_t i = 0; i < api_module_count; i++)
        if (strcmp(api_modules[i].name, name) == 0)
            return &api_modules[i];
    PyErr_Format(PyExc_ImportError, "there are no bindings for %s", name);
    return NULL;
}

/// def list_names(module: str, /) -> list[str]:
///     "What a bindings module offers."
static PyObject *list_names(PyObject *self UNUSED, PyObject *module) {
    const api_module *found = find_module(module);
    if (!found)
        return NULL;
    PyObject *names = PyList_New((Py_ssize_t)found->count);
    for (size_t i = 0; names && i < found->count; i++) {
        PyObject *name = PyUnicode_FromString(found->exports[i].name);
        if (name)
            PyList_SET_ITEM(names, i, name);
        else
            Py_CLEAR(names);
    }
    return names;
}

/// def build(module: str, name: str, /) -> object:
///     "Makes one of those objects."
static PyObject *build(PyObject *self, PyObject *module, PyObject *name) {
    const char *text;
    Py_ssize_t length;
    const api_module *found = find_module(module);
    if (!found || !PyArg_Parse(name, "s#", &text, &length))
        return NULL;
    const api_export *export = strlen(text) == (size_t)length ? find_export(found, text) : NULL;
    if (!export)
        return PyErr_Format(PyExc_AttributeError, "module '%s' has no attribute '%s'", found->name, text);
    module_state *state = PyModule_GetState(self);
    switch (export->kind) {
    case EXPORT_FUNCTION:
        return function_create(state, &api_functions[export->index]);
    case EXPORT_TYPE:
        return Py_XNewRef((PyObject *)class_for(state, &api_types[export->index]));
    case EXPORT_DTYPE:
        return Py_XNewRef(layout_dtype(state, &api_types[export->index]));
    case EXPORT_ERROR:
        return Py_XNewRef(error_for(state, found));
    default:
        return PyLong_FromLongLong(export->constant);
    }
}

/// def sizeof(cls: _types.CType, /) -> int:
///     "The size in bytes of the C type behind a class."
static PyObject *size_of(PyObject *self UNUSED, PyObject *cls) {
    const bound_class *bound = PyType_Check(cls) ? class_binding((PyTypeObject *)cls) : NULL;
    if (!bound)
        return PyErr_Format(PyExc_TypeError, "sizeof() needs a class of the bindings, not %R", cls);
    return PyLong_FromUnsignedLong(bound->type->size);
}

/// def raise_last_error(status: int, /) -> None:
///     "Raises this thread's error record."
static PyObject *raise_last_error(PyObject *self, PyObject *status) {
    int code;
    return PyArg_Parse(status, "i", &code) ? raise_status(PyModule_GetState(self), code) : NULL;
}

/// def forget_handle(handle: int, /) -> None:
///     "Drops what is known of a compiler's handle."
static PyObject *forget_handle(PyObject *self, PyObject *handle) {
    if (tracked_handles_forget(PyModule_GetState(self), handle))
        return NULL;
    Py_RETURN_NONE;
}

#include "generated/python/bindings/exports.h"

static PyMethodDef functions[] = {DECLARED_FUNCTIONS};

int bindings_set_up(PyObject *module, module_state *state) {
    if (!(state->built = PyMem_Calloc(api_type_count, sizeof *state->built))) {
        PyErr_NoMemory();
        return -1;
    }
    if (!(state->module_errors = PyDict_New()) || !(state->handle_kinds = PyDict_New()) ||
        !(state->handle_users = PyDict_New()) ||
        !(state->type_code_name = PyUnicode_InternFromString("_type_")))
        return -1;
    if (class_set_up(module, state) || enum_set_up(module, state) || cdata_set_up(module, state) ||
        record_set_up(module, state) || numpy_struct_set_up(module, state) || member_set_up(module, state) ||
        function_set_up(module, state))
        return -1;
    if (PyModule_AddFunctions(module, functions) || PyModule_AddFunctions(module, cufile_functions))
        return -1;
    return PyModule_AddFunctions(module, utils_functions);
}
