#include "python/core/core.h"

enum { NAME, SYMBOLS, SOURCE /* the bytes or the path; for compiled code, made on first use */ };

/* Of the tuple that __reduce__ gives to _restore. Every later release must read every earlier one. */
#define PICKLE_VERSION 1

DEFINE_RELEASE(code)

PyObject *object_code_wrap(module_state *state, cupric_code *code, PyObject *name, PyObject *symbols) {
    return core_keeping(core_keeping(core_wrap(state, state->object_code, code, release_code), NAME, name),
                        SYMBOLS, symbols);
}

PyObject *object_code_symbols(PyObject *self) {
    return as_core(self)->kept[SYMBOLS];
}

static cupric_code *code_of(PyObject *self) {
    return as_core(self)->pointer;
}

int code_kind_from(PyObject *object, const char *argument, cupric_code_kind *kind) {
    const char *name = core_text(object, argument);
    if (!name)
        return -1;
    for (*kind = 0; cupric_code_kind_name(*kind); ++*kind)
        if (strcmp(cupric_code_kind_name(*kind), name) == 0)
            return 0;
    PyErr_Format(PyExc_ValueError, "Unsupported %s %R", argument, object);
    return -1;
}

/* Gives what `code` will report: bytes, or a path as a str. */
static PyObject *read_source(module_state *state, cupric_code_kind kind, PyObject *given, const char *name,
                             cupric_code **code) {
    SCOPE(state);
    PyObject *source = NULL, *path = NULL;
    bool failed;
    if (PyObject_CheckBuffer(given)) {
        if (!(source = PyBytes_FromObject(given)))
            return raise_again_at(NAMED("module")), NULL;
        failed = FAILS(cupric_code_create(kind, PyBytes_AS_STRING(source), (size_t)PyBytes_GET_SIZE(source),
                                          name, code));
    } else {
        failed = !(path = core_path(given, "module")) || !PyUnicode_FSDecoder(path, &source) ||
                 FAILS(cupric_code_open(kind, PyBytes_AS_STRING(path), code));
    }
    Py_XDECREF(path);
    if (failed)
        Py_CLEAR(source);
    return source;
}

static PyObject *create(PyObject *type, cupric_code_kind kind, PyObject *given, PyObject *name,
                        PyObject *mapping) {
    module_state *state = core_state((PyTypeObject *)type);
    PyObject *label = is_given(name) ? Py_NewRef(name) : PyUnicode_FromString("");
    const char *text = label ? core_text(label, "name") : NULL;
    PyObject *symbols = text ? PyDict_New() : NULL, *source = NULL, *made = NULL;
    cupric_code *code;
    if (symbols && is_given(mapping) && !PyDict_Check(mapping))
        PyErr_Format(PyExc_TypeError, "symbol_mapping must be a dict, not %s", Py_TYPE(mapping)->tp_name);
    else if (symbols && (!is_given(mapping) || PyDict_Update(symbols, mapping) == 0) &&
             (source = read_source(state, kind, given, text, &code)))
        made = core_keeping(object_code_wrap(state, code, label, symbols), SOURCE, source);
    Py_XDECREF(source);
    Py_XDECREF(symbols);
    Py_XDECREF(label);
    return made;
}

#define DEFINE_CONSTRUCTOR(name, kind)                           \
    static PyObject *name(PyObject *type, ARGUMENTS) {           \
        BIND(#name, 1, 6, "module", "name", "symbol_mapping");   \
        return create(type, kind, bound[0], bound[1], bound[2]); \
    }
DEFINE_CONSTRUCTOR(from_cubin, CUPRIC_CODE_CUBIN)
DEFINE_CONSTRUCTOR(from_ptx, CUPRIC_CODE_PTX)
DEFINE_CONSTRUCTOR(from_fatbin, CUPRIC_CODE_FATBIN)
DEFINE_CONSTRUCTOR(from_ltoir, CUPRIC_CODE_LTOIR)
DEFINE_CONSTRUCTOR(from_object, CUPRIC_CODE_OBJECT)
DEFINE_CONSTRUCTOR(from_library, CUPRIC_CODE_LIBRARY)

static PyObject *get_code(PyObject *self, void *unused UNUSED) {
    PyObject **source = &as_core(self)->kept[SOURCE];
    if (!*source)
        *source = PyBytes_FromStringAndSize(cupric_code_data(code_of(self)),
                                            (Py_ssize_t)cupric_code_size(code_of(self)));
    return Py_XNewRef(*source);
}

static PyObject *get_code_type(PyObject *self, void *unused UNUSED) {
    return PyUnicode_FromString(cupric_code_kind_name(cupric_code_kind_of(code_of(self))));
}

static PyObject *get_name(PyObject *self, void *unused UNUSED) {
    return Py_NewRef(as_core(self)->kept[NAME]);
}

static PyObject *get_symbol_mapping(PyObject *self, void *unused UNUSED) {
    return PyDict_Copy(object_code_symbols(self));
}

/* A pickle names only cupric.core.ObjectCode._restore, and holds only built-in types. */
static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    PyObject *restore = PyObject_GetAttrString((PyObject *)Py_TYPE(self), "_restore");
    PyObject *source = restore ? get_code(self, NULL) : NULL;
    PyObject *result = source ? Py_BuildValue("O(isOOO)", restore, PICKLE_VERSION,
                                              cupric_code_kind_name(cupric_code_kind_of(code_of(self))),
                                              source, as_core(self)->kept[NAME], object_code_symbols(self))
                              : NULL;
    Py_XDECREF(source);
    Py_XDECREF(restore);
    return result;
}

static PyObject *restore(PyObject *type, PyObject *args) {
    int version = 0;
    PyObject *kind_name, *source, *name, *symbols;
    cupric_code_kind kind;
    if (PyTuple_GET_SIZE(args) && core_int(PyTuple_GET_ITEM(args, 0), "the pickle's version", &version))
        return NULL;
    if (version != PICKLE_VERSION)
        return PyErr_Format(
            PyExc_ValueError,
            "this ObjectCode was pickled in format %d, and this release of Cupric reads format %d", version,
            PICKLE_VERSION);
    if (!PyArg_ParseTuple(args, "iOOOO:_restore", &version, &kind_name, &source, &name, &symbols) ||
        code_kind_from(kind_name, "code_type", &kind))
        return NULL;
    return create(type, kind, source, name, symbols);
}

static PyObject *restore_nvidias(PyObject *type, PyObject *args) {
    PyObject *source, *kind_name, *name, *symbols;
    cupric_code_kind kind;
    if (!PyArg_ParseTuple(args, "OOOO:_reduce_helper", &source, &kind_name, &name, &symbols) ||
        code_kind_from(kind_name, "code_type", &kind))
        return NULL;
    return create(type, kind, source, name, symbols);
}

static PyObject *get_kernel(PyObject *self, ARGUMENTS) {
    BIND("get_kernel", 1, 0, "name");
    SCOPE(as_core(self)->state);
    const char *name = core_text(bound[0], "name");
    PyObject *symbol = name ? PyDict_GetItemWithError(object_code_symbols(self), bound[0]) : NULL;
    if (PyErr_Occurred() || !name)
        return NULL;
    /* Code that was compiled here knows its expressions, and then errors can name them. */
    if (symbol && cupric_code_symbol(code_of(self), name) == name && !(name = core_text(symbol, "a symbol")))
        return NULL;
    cupric_kernel *kernel;
    return FAILS(cupric_kernel_create(code_of(self), name, &kernel)) ? NULL : kernel_wrap(here.state, kernel);
}

static PyObject *get_handle(PyObject *self, void *wants_module) {
    SCOPE(as_core(self)->state);
    void *handle;
    if (FAILS((wants_module ? cupric_code_module : cupric_code_handle)(code_of(self), &handle)))
        return NULL;
    return core_lent_handle(self, wants_module ? "CUmodule" : "CUlibrary", handle);
}

static PyObject *get_module(PyObject *self, PyObject *unused UNUSED) {
    return get_handle(self, self);
}

static PyObject *code_repr(PyObject *self) {
    return PyUnicode_FromFormat("<ObjectCode name=%R code_type='%s'>", as_core(self)->kept[NAME],
                                cupric_code_kind_name(cupric_code_kind_of(code_of(self))));
}

#define CONSTRUCTOR(name, doc)                                                         \
    CALL_AS(METH_CLASS, #name, name, "$type, module, *, name='', symbol_mapping=None", \
            doc ", as bytes or a path.")

static PyMethodDef methods[] = {
    CONSTRUCTOR(from_cubin, "A cubin"),
    CONSTRUCTOR(from_ptx, "PTX"),
    CONSTRUCTOR(from_fatbin, "A fatbin"),
    CONSTRUCTOR(from_ltoir, "LTO-IR to link"),
    CONSTRUCTOR(from_object, "An object file to link"),
    CONSTRUCTOR(from_library, "An archive to link"),
    CALL("get_kernel", get_kernel, "$self, name",
         "The Kernel with this symbol or name expression. Loads the code if need be."),
    PLAIN("get_module", get_module, "The CUmodule for the current context. Loads the code if need be."),
    PLAIN("__reduce__", reduce, "Code from a file is pickled as its path."),
    {"_restore", restore, METH_VARARGS | METH_CLASS, "_restore($type, /, *state)\n--\n\nReads a pickle."},
    {"_reduce_helper", restore_nvidias, METH_VARARGS | METH_CLASS,
     "_reduce_helper($type, /, *state)\n--\n\nReads a pickle that NVIDIA's package has made."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "code", .get = get_code, .doc = "The bytes, or the path."},
    GETTER("code_type", get_code_type, 0),
    GETTER("name", get_name, 0),
    {.name = "symbol_mapping", .get = get_symbol_mapping, .doc = "The symbol for each name expression."},
    {.name = "handle",
     .get = get_handle,
     .doc = "The CUlibrary, which keeps this object alive. Loads the code if need be."},
    {0},
};

const core_class object_code_class = {
    "cupric.core.ObjectCode",
    "Program.compile(), Linker.link() and the from_ methods give compiled code.",
    .slots = (PyType_Slot[]){{Py_tp_repr, code_repr}, {Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
};
