#include "python/core/core.h"

#include "python/compiling.h"

enum { NAME, SYMBOLS };

typedef struct {
    core_object base;
    char *last_logs[2]; /* by cupric_log_kind; they outlast closing */
} linker_object;

DEFINE_RELEASE(linker)

/* The core refuses what would end the process in nvJitLink, where NVIDIA's package gets that library's error.
 */
static void raise_as_architecture_error(void) {
    PyErr_Clear();
    PyObject *error = core_call("_errors", "ArchitectureError", "(N)", text_from(cupric_error_message()));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

static PyObject *create(module_state *state, PyObject *settings) {
    SCOPE(state);
    cupric_linker_options options = {.struct_size = sizeof options};
    PyObject *name, *flags;
    cupric_linker *linker;
    if (!PyArg_ParseTuple(settings, "UzO!:LinkerOptions", &name, &options.arch, &PyTuple_Type, &flags) ||
        !(options.flags = core_texts(flags, "an option")))
        return NULL;
    bool failed = COMPILER_FAILS(cupric_linker_create(&options, &linker));
    PyMem_Free((void *)options.flags);
    if (failed && PyErr_Occurred() == PyExc_ValueError)
        raise_as_architecture_error();
    PyObject *made =
        failed ? NULL : core_keeping(core_wrap(state, state->linker, linker, release_linker), NAME, name);
    if (made && !(as_core(made)->kept[SYMBOLS] = PyDict_New()))
        Py_CLEAR(made);
    return made;
}

static int add(PyObject *self, PyObject *input) {
    SCOPE(as_core(self)->state);
    cupric_code *code = borrow(&here, here.state->object_code, input, "each input");
    if (!code || COMPILER_FAILS(cupric_linker_add(as_core(self)->pointer, code)))
        return -1;
    return PyDict_Update(as_core(self)->kept[SYMBOLS], object_code_symbols(input));
}

static PyObject *construct(PyObject *type, PyObject *const *inputs, size_t flagged, PyObject *keywords) {
    Py_ssize_t count = PyVectorcall_NARGS(flagged), nargs = 0;
    PyObject *const *args = inputs + count;
    BIND("Linker", 0, 1, "options");
    if (count == 0)
        return PyErr_Format(PyExc_ValueError, "a Linker needs at least one ObjectCode");
    PyObject *settings = is_given(bound[0]) ? core_settings(bound[0], "LinkerOptions", NULL)
                                            : Py_BuildValue("(sO())", "<default linker>", Py_None);
    PyObject *made = settings ? create(core_state((PyTypeObject *)type), settings) : NULL;
    Py_XDECREF(settings);
    for (Py_ssize_t i = 0; made && i < count; i++)
        if (add(made, inputs[i]))
            Py_CLEAR(made);
    return made;
}

static PyObject *link_code(PyObject *self, ARGUMENTS) {
    BIND("link", 1, 0, "target_type");
    SCOPE(as_core(self)->state);
    cupric_code_kind kind;
    cupric_code *code;
    cupric_linker *linker = code_kind_from(bound[0], "target_type", &kind) ? NULL : borrow_self(&here, self);
    if (!linker || COMPILER_FAILS(cupric_linker_link(linker, kind, &code)))
        return NULL;
    return object_code_wrap(here.state, code, as_core(self)->kept[NAME], as_core(self)->kept[SYMBOLS]);
}

static PyObject *read_log(PyObject *self, cupric_log_kind kind) {
    SCOPE(as_core(self)->state);
    char **last = &((linker_object *)self)->last_logs[kind], *text;
    if (core_peek(self)) {
        cupric_linker *linker = borrow_self(&here, self);
        if (COMPILER_FAILS(cupric_linker_log(linker, kind, &text)))
            return NULL;
        free(*last);
        *last = text;
    }
    return text_from(*last ? *last : "");
}

static PyObject *get_info_log(PyObject *self, PyObject *unused UNUSED) {
    return read_log(self, CUPRIC_LOG_INFO);
}

static PyObject *get_error_log(PyObject *self, PyObject *unused UNUSED) {
    return read_log(self, CUPRIC_LOG_ERRORS);
}

static PyObject *linker_close(PyObject *self, PyObject *unused UNUSED) {
    for (cupric_log_kind kind = CUPRIC_LOG_INFO; kind <= CUPRIC_LOG_ERRORS; kind++) {
        PyObject *log = read_log(self, kind);
        if (!log)
            return NULL;
        Py_DECREF(log);
    }
    return core_close(self, NULL);
}

static void linker_dealloc(PyObject *self) {
    free(((linker_object *)self)->last_logs[CUPRIC_LOG_INFO]);
    free(((linker_object *)self)->last_logs[CUPRIC_LOG_ERRORS]);
    core_dealloc(self);
}

static PyObject *which_backend(PyObject *type UNUSED, PyObject *unused UNUSED) {
    return core_call("typing", "CompilerBackendType", "(s)", "nvJitLink");
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return PyLong_FromVoidPtr(core_peek(self) ? cupric_linker_handle(core_peek(self)) : NULL);
}

static PyMethodDef methods[] = {
    CALL("link", link_code, "$self, target_type",
         "An ObjectCode of type 'cubin' or 'ptx'. Errors raise with the log."),
    PLAIN("get_info_log", get_info_log, "The linker's remarks, also after closing."),
    PLAIN("get_error_log", get_error_log, "The linker's errors, also after closing."),
    PLAIN("close", linker_close, "Gives the linker up."),
    {"which_backend", which_backend, METH_NOARGS | METH_CLASS,
     "which_backend($type)\n--\n\nAlways nvJitLink."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "nvJitLink's handle; 0 once closed."},
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class linker_class = {
    "cupric.core.Linker",
    "Linker(*object_codes, options=None)\n--\n\nLinks code of any kind into one.",
    (PyType_Slot[]){{Py_tp_dealloc, linker_dealloc}, {Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
    sizeof(linker_object),
    .construct = construct,
};
