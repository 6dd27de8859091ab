#include "python/core/core.h"

const char *const code_kind_names[] = {[CUPRIC_CODE_CUBIN] = "cubin", [CUPRIC_CODE_PTX] = "ptx", NULL};

typedef struct {
    core_object base;
    cupric_code_kind kind;
    PyObject *name, *names;
} code_object;

PyObject *object_code_wrap(module_state *state, cupric_code *code, cupric_code_kind kind, PyObject *name,
                           PyObject *names) {
    code_object *made = (code_object *)core_wrap(state->object_code, code);
    if (!made) {
        cupric_code_release(code);
        return NULL;
    }
    made->kind = kind;
    made->name = Py_NewRef(name);
    made->names = Py_NewRef(names);
    return (PyObject *)made;
}

static cupric_code *code_of(PyObject *self) {
    return ((core_object *)self)->pointer;
}

static void code_dealloc(PyObject *self) {
    DETACHED(cupric_code_release(code_of(self)));
    Py_DECREF(((code_object *)self)->name);
    Py_DECREF(((code_object *)self)->names);
    free_instance(self);
}

static PyObject *get_kernel(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"name"};
    static const signature expected = {"get_kernel", names, .count = 1, .positional = 1};
    PyObject *given;
    const char *name;
    if (arguments_bind(&expected, args, nargs, keywords, &given) || !(name = core_text(given, "name")))
        return NULL;
    cupric_kernel *kernel;
    cupric_status status;
    DETACHED(status = cupric_kernel_create(code_of(self), name, &kernel));
    return status == CUPRIC_OK ? kernel_wrap(state_of(self), kernel) : raise_status(state_of(self), status);
}

static PyObject *get_code(PyObject *self, void *unused) {
    (void)unused;
    return PyBytes_FromStringAndSize(cupric_code_data(code_of(self)),
                                     (Py_ssize_t)cupric_code_size(code_of(self)));
}

static PyObject *get_code_type(PyObject *self, void *unused) {
    (void)unused;
    return PyUnicode_FromString(code_kind_names[((code_object *)self)->kind]);
}

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    return Py_NewRef(((code_object *)self)->name);
}

static PyObject *get_symbol_mapping(PyObject *self, void *unused) {
    (void)unused;
    PyObject *names = ((code_object *)self)->names, *mapping = PyDict_New();
    for (Py_ssize_t i = 0; mapping && i < PyTuple_GET_SIZE(names); i++) {
        const char *name = core_text(PyTuple_GET_ITEM(names, i), "a name expression");
        PyObject *symbol = name ? PyBytes_FromString(cupric_code_symbol(code_of(self), name)) : NULL;
        if (!symbol || PyDict_SetItem(mapping, PyTuple_GET_ITEM(names, i), symbol) < 0)
            Py_CLEAR(mapping);
        Py_XDECREF(symbol);
    }
    return mapping;
}

static PyObject *get_handle(PyObject *self, void *unused) {
    (void)unused;
    void *handle;
    cupric_status status;
    DETACHED(status = cupric_code_handle(code_of(self), &handle));
    return status == CUPRIC_OK ? core_driver_handle(state_of(self), "CUlibrary", handle)
                               : raise_status(state_of(self), status);
}

static PyMethodDef methods[] = {
    {"get_kernel", METHOD(get_kernel), METH_FASTCALL | METH_KEYWORDS,
     "get_kernel($self, name)\n--\n\nThe Kernel with this symbol or name expression. Loads the code if need "
     "be."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "code", .get = get_code},
    {.name = "code_type", .get = get_code_type},
    {.name = "name", .get = get_name},
    {.name = "symbol_mapping", .get = get_symbol_mapping, .doc = "The symbol for each name expression."},
    {.name = "handle", .get = get_handle, .doc = "The CUlibrary. Loads the code if need be."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Program.compile() gives compiled code."},
    {Py_tp_new, core_refuse_new},
    {Py_tp_dealloc, code_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec object_code_spec = {"cupric.core.ObjectCode", sizeof(code_object), 0, FINAL_FLAGS, slots};
