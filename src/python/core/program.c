/* Program. Its tag is its language. */
#include "python/core/core.h"

#include "python/compiling.h"

enum { NAME };

static const struct {
    const char *code_type, *backend;
} languages[] = {
    [CUPRIC_LANGUAGE_CXX] = {"c++", "NVRTC"},
    [CUPRIC_LANGUAGE_PTX] = {"ptx", "nvJitLink"},
    [CUPRIC_LANGUAGE_NVVM] = {"nvvm", "NVVM"},
};

DEFINE_RELEASE(program)

static int read_language(PyObject *object, cupric_language *language) {
    const char *name = core_text(object, "code_type");
    for (*language = 0; name && *language < COUNT_OF(languages); ++*language)
        if (PyOS_stricmp(languages[*language].code_type, name) == 0)
            return 0;
    if (name)
        PyErr_Format(PyExc_RuntimeError, "Unsupported code_type %R; it must be 'c++', 'ptx' or 'nvvm'",
                     object);
    return -1;
}

/* From a tuple of (name, bytes) pairs, which it lends. Free it with PyMem_Free. */
static cupric_source *sources_of(PyObject *pairs) {
    cupric_source *sources = PyMem_Calloc((size_t)PyTuple_GET_SIZE(pairs) + 1, sizeof *sources);
    if (!sources)
        return (cupric_source *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pairs); i++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(pairs, i), "(sy#)", &sources[i].name, &sources[i].data,
                         &sources[i].size)) {
            PyMem_Free(sources);
            return NULL;
        }
    }
    return sources;
}

/* `settings` is (name, arch or None, flags, use_libdevice, extra_sources). */
static PyObject *create(module_state *state, const char *source, cupric_program_options options,
                        PyObject *settings) {
    SCOPE(state);
    PyObject *flags, *extra, *made = NULL;
    int uses_libdevice;
    if (!PyArg_ParseTuple(settings, "szO!pO!:ProgramOptions", &options.name, &options.arch, &PyTuple_Type,
                          &flags, &uses_libdevice, &PyTuple_Type, &extra))
        return NULL;
    options.uses_libdevice = uses_libdevice;
    options.extra_source_count = (size_t)PyTuple_GET_SIZE(extra);
    cupric_program *program;
    if ((options.flags = core_texts(flags, "an option")) && (options.extra_sources = sources_of(extra)) &&
        !COMPILER_FAILS(cupric_program_create(source, &options, &program)) &&
        (made = core_wrap(state, state->program, program, release_program)))
        as_core(made)->tag = options.language;
    PyMem_Free((void *)options.flags);
    PyMem_Free((void *)options.extra_sources);
    return core_keeping(made, NAME, PyTuple_GET_ITEM(settings, 0));
}

static PyObject *construct(PyObject *type, PyObject *const *args, size_t flagged, PyObject *keywords) {
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    BIND("Program", 3, 4, "code", "code_type", "options");
    cupric_program_options options = {.struct_size = sizeof options};
    if (read_language(bound[1], &options.language))
        return NULL;
    /* Bitcode has NULs anywhere, and the PTX that a compiler gives has one at its end. */
    bool is_text = options.language == CUPRIC_LANGUAGE_CXX;
    PyObject *code =
        is_text || !PyObject_CheckBuffer(bound[0]) ? Py_NewRef(bound[0]) : PyBytes_FromObject(bound[0]);
    const char *source = NULL;
    if (code && (is_text || !(PyUnicode_Check(code) || PyBytes_Check(code))))
        source = core_text(code, "code");
    else if (code && !PyArg_Parse(code, "s#", &source, &options.source_size))
        raise_again_at(NAMED("code"));
    PyObject *settings = !source              ? NULL
                         : is_given(bound[2]) ? core_settings(bound[2], "ProgramOptions",
                                                              languages[options.language].code_type)
                                              : Py_BuildValue("(sO()i())", "default_program", Py_None, 0);
    PyObject *made = settings ? create(core_state((PyTypeObject *)type), source, options, settings) : NULL;
    Py_XDECREF(settings);
    Py_XDECREF(code);
    return made;
}

static PyObject *symbols_of(const cupric_code *code, PyObject *names, const char *const *texts) {
    PyObject *symbols = PyDict_New();
    for (Py_ssize_t i = 0; symbols && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *symbol = PyBytes_FromString(cupric_code_symbol(code, texts[i]));
        if (!symbol || PyDict_SetItem(symbols, PyTuple_GET_ITEM(names, i), symbol) < 0)
            Py_CLEAR(symbols);
        Py_XDECREF(symbol);
    }
    return symbols;
}

static PyObject *run_compiler(PyObject *self, cupric_code_kind kind, PyObject *names) {
    SCOPE(as_core(self)->state);
    cupric_program *program = borrow_self(&here, self);
    const char **texts = program ? core_texts(names, "a name expression") : NULL;
    cupric_code *code = NULL;
    PyObject *symbols = texts && !COMPILER_FAILS(cupric_program_compile(program, kind, texts, &code))
                            ? symbols_of(code, names, texts)
                            : NULL;
    PyMem_Free(texts);
    if (!symbols) {
        cupric_code_release(code);
        return NULL;
    }
    PyObject *made = object_code_wrap(here.state, code, as_core(self)->kept[NAME], symbols);
    Py_DECREF(symbols);
    return made;
}

static int write_log(PyObject *logs, const char *log) {
    if (!is_given(logs) || !*log)
        return 0;
    PyObject *written = PyObject_CallMethod(logs, "write", "N", text_from(log));
    Py_XDECREF(written);
    return written ? 0 : -1;
}

static PyObject *compile(PyObject *self, ARGUMENTS) {
    BIND("compile", 3, 0xe, "target_type", "name_expressions", "logs", "cache");
    cupric_code_kind kind;
    if (code_kind_from(bound[0], "target_type", &kind))
        return NULL;
    if (is_given(bound[3]))
        return PyErr_Format(PyExc_NotImplementedError, "Cupric has no program caches");
    if (is_given(bound[2]) && !PyObject_HasAttrString(bound[2], "write"))
        return raise_at(NAMED("logs"), PyExc_TypeError, "must have a write() method"), NULL;
    if (bound[1] && PyUnicode_Check(bound[1]) && PyUnicode_GET_LENGTH(bound[1]))
        return PyErr_Format(PyExc_TypeError,
                            "name_expressions must be a list or tuple of strings, not one string");
    PyObject *names = is_given(bound[1]) ? core_tuple(bound[1], "name_expressions") : PyTuple_New(0);
    if (names && PyTuple_GET_SIZE(names) && as_core(self)->tag != CUPRIC_LANGUAGE_CXX) {
        bool failed =
            PyErr_WarnEx(PyExc_UserWarning, "name_expressions is ignored, as the program is not C++", 1);
        Py_SETREF(names, failed ? NULL : PyTuple_New(0));
    }
    PyObject *made = names ? run_compiler(self, kind, names) : NULL;
    if (made && write_log(bound[2], cupric_code_log(as_core(made)->pointer)))
        Py_CLEAR(made);
    Py_XDECREF(names);
    return made;
}

static PyObject *get_backend(PyObject *self, void *unused UNUSED) {
    return core_call("typing", "CompilerBackendType", "(s)", languages[as_core(self)->tag].backend);
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_program *program = core_peek(self) ? borrow_self(&here, self) : NULL;
    void *handle = NULL;
    if (program && COMPILER_FAILS(cupric_program_handle(program, &handle)))
        return NULL;
    return as_core(self)->tag == CUPRIC_LANGUAGE_CXX ? core_driver_handle(here.state, "nvrtcProgram", handle)
                                                     : PyLong_FromVoidPtr(handle);
}

static PyObject *get_pch_status(PyObject *self, void *unused UNUSED) {
    static const char *const names[] = {[CUPRIC_PCH_CREATED] = "created",
                                        [CUPRIC_PCH_NOT_ATTEMPTED] = "not_attempted",
                                        [CUPRIC_PCH_FAILED] = "failed"};
    const char *name = core_peek(self) ? names[cupric_program_pch_status(core_peek(self))] : NULL;
    return name ? core_call("typing", "PCHStatusType", "(s)", name) : Py_NewRef(Py_None);
}

static PyObject *program_repr(PyObject *self) {
    return PyUnicode_FromFormat("<Program backend='%s'>", languages[as_core(self)->tag].backend);
}

static PyMethodDef methods[] = {
    CALL("compile", compile, "$self, target_type, name_expressions=(), logs=None, *, cache=None",
         "An ObjectCode of type 'cubin', 'ptx' or 'ltoir'. Warnings go to logs.write(); errors raise with "
         "the log."),
    PLAIN("close", core_close, "Gives the program up."),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("backend", get_backend, 0),
    {.name = "handle", .get = get_handle, .doc = "The compiler's handle for the first compilation."},
    GETTER("pch_status", get_pch_status, 0),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class program_class = {
    "cupric.core.Program",
    "Program(code, code_type, options=None)\n--\n\nSource, with code_type 'c++', 'ptx' or 'nvvm'.",
    (PyType_Slot[]){{Py_tp_repr, program_repr}, {Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
    .construct = construct,
};
