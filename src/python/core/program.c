#include "python/core/core.h"

typedef struct {
    core_object base;
    PyObject *name; /* a str */
} program_object;

/* A null-terminated list of the tuple's texts, which it lends. Free it with PyMem_Free. */
static const char **texts_of(PyObject *tuple, const char *argument) {
    const char **texts = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *texts);
    if (!texts)
        return (const char **)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        if (!(texts[i] = core_text(PyTuple_GET_ITEM(tuple, i), argument))) {
            PyMem_Free(texts);
            return NULL;
        }
    }
    return texts;
}

/* (name, arch or None, flags), as ProgramOptions works them out. */
static PyObject *settings_of(PyObject *options) {
    if (options == Py_None)
        return Py_BuildValue("(sO())", "default_program", Py_None);
    if (!PyObject_HasAttrString(options, "_settings"))
        return PyErr_Format(PyExc_TypeError, "options must be a ProgramOptions, not %s",
                            Py_TYPE(options)->tp_name);
    return PyObject_CallMethod(options, "_settings", NULL);
}

static PyObject *create(PyTypeObject *type, const char *source, PyObject *settings) {
    cupric_program_options options = {.struct_size = sizeof options};
    PyObject *flags;
    if (!PyArg_ParseTuple(settings, "szO!:ProgramOptions", &options.name, &options.arch, &PyTuple_Type,
                          &flags) ||
        !(options.flags = texts_of(flags, "an option")))
        return NULL;
    cupric_program *program;
    cupric_status status;
    DETACHED(status = cupric_program_create(source, &options, &program));
    PyMem_Free((void *)options.flags);
    if (status != CUPRIC_OK)
        return raise_status(PyType_GetModuleState(type), status);
    PyObject *made = core_wrap(type, program);
    if (!made)
        cupric_program_release(program);
    else if (!(((program_object *)made)->name = text_from(options.name)))
        Py_CLEAR(made);
    return made;
}

static PyObject *program_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *code, *options = Py_None;
    const char *code_type, *source;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Os|O:Program",
                                     (char *[]){"code", "code_type", "options", NULL}, &code, &code_type,
                                     &options) ||
        !(source = core_text(code, "code")))
        return NULL;
    if (strcasecmp(code_type, "c++") != 0)
        return PyErr_Format(PyExc_ValueError, "Unsupported code_type '%s'; Cupric compiles 'c++'", code_type);
    PyObject *settings = settings_of(options);
    PyObject *made = settings ? create(type, source, settings) : NULL;
    Py_XDECREF(settings);
    return made;
}

static PyObject *program_close(PyObject *self, PyObject *unused) {
    (void)unused;
    cupric_program_release(core_take(self));
    Py_RETURN_NONE;
}

static void program_dealloc(PyObject *self) {
    cupric_program_release(core_take(self));
    Py_XDECREF(((program_object *)self)->name);
    free_instance(self);
}

static int read_kind(PyObject *object, cupric_code_kind *kind) {
    const char *name = core_text(object, "target_type");
    if (!name)
        return -1;
    for (*kind = 0; code_kind_names[*kind]; ++*kind)
        if (strcmp(code_kind_names[*kind], name) == 0)
            return 0;
    PyErr_Format(PyExc_ValueError, "Unsupported target_type %R; Cupric makes 'cubin' and 'ptx'", object);
    return -1;
}

static cupric_code *run_compiler(PyObject *self, cupric_code_kind kind, PyObject *names) {
    cupric_program *program = core_open(self);
    const char **texts = program ? texts_of(names, "a name expression") : NULL;
    if (!texts)
        return NULL;
    cupric_code *code = NULL;
    cupric_status status;
    cupric_program_retain(program);
    DETACHED(status = cupric_program_compile(program, kind, texts, &code); cupric_program_release(program));
    PyMem_Free(texts);
    if (status != CUPRIC_OK)
        raise_status(state_of(self), status);
    return code;
}

static int write_log(PyObject *logs, const char *log) {
    if (!logs || logs == Py_None || !*log)
        return 0;
    PyObject *written = PyObject_CallMethod(logs, "write", "N", text_from(log));
    Py_XDECREF(written);
    return written ? 0 : -1;
}

static PyObject *compile(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const parameters[] = {"target_type", "name_expressions", "logs"};
    static const signature expected = {"compile", parameters, .count = 3, .positional = 3,
                                       .optional = 1 << 1 | 1 << 2};
    PyObject *bound[3], *made = NULL;
    cupric_code_kind kind;
    if (arguments_bind(&expected, args, nargs, keywords, bound) || read_kind(bound[0], &kind))
        return NULL;
    if (bound[1] && PyUnicode_Check(bound[1]))
        return PyErr_Format(PyExc_TypeError,
                            "name_expressions must be a list or tuple of strings, not one string");
    PyObject *names = bound[1] && bound[1] != Py_None ? PySequence_Tuple(bound[1]) : PyTuple_New(0);
    cupric_code *code = names ? run_compiler(self, kind, names) : NULL;
    if (code &&
        (made = object_code_wrap(state_of(self), code, kind, ((program_object *)self)->name, names)) &&
        write_log(bound[2], cupric_code_log(code)))
        Py_CLEAR(made);
    Py_XDECREF(names);
    return made;
}

static PyMethodDef methods[] = {
    {"compile", METHOD(compile), METH_FASTCALL | METH_KEYWORDS,
     "compile($self, target_type, name_expressions=(), logs=None)\n--\n\n"
     "An ObjectCode of type 'cubin' or 'ptx'. Warnings go to logs.write(); errors raise with the log."},
    {"close", program_close, METH_NOARGS, "close($self)\n--\n\nGives the program up."},
    {0},
};

static PyGetSetDef getters[] = {{.name = "is_closed", .get = core_get_is_closed}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Program(code, code_type, options=None)\n--\n\nCUDA C++ source, with code_type 'c++'."},
    {Py_tp_new, program_new},
    {Py_tp_dealloc, program_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec program_spec = {"cupric.core.Program", sizeof(program_object), 0, FINAL_FLAGS, slots};
