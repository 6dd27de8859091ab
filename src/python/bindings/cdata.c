/* Storage for instances, and the one-word kinds: handles and scalar typedefs. */
#include "python/bindings/convert.h"

#include "base/util.h"
#include "python/bindings/retained.h"

static cdata *allocate(PyTypeObject *cls) {
    const bound_class *bound = class_binding(cls);
    if (!bound)
        return (cdata *)PyErr_Format(PyExc_TypeError, "%s stands for no C type", cls->tp_name);
    cdata *made = (cdata *)cls->tp_alloc(cls, 0);
    if (made) {
        made->type = bound->type;
        made->count = 1;
    }
    return made;
}

cdata *cdata_create(PyTypeObject *cls, size_t count) {
    cdata *made = allocate(cls);
    if (!made)
        return NULL;
    made->count = count;
    made->data = (char *)&made->word;
    if (count > 1 || made->type->size > sizeof made->word) {
        if (count > PY_SSIZE_T_MAX / (made->type->size + 1) ||
            !(made->allocation = PyMem_Calloc(1, count * made->type->size + made->type->alignment - 1))) {
            Py_DECREF(made);
            return (cdata *)PyErr_NoMemory();
        }
        made->data = (char *)round_up((uintptr_t)made->allocation, made->type->alignment);
        if (made->type->initial)
            memcpy(made->data, made->type->initial, made->type->size);
    }
    return made;
}

cdata *cdata_borrow(PyTypeObject *cls, void *data, size_t count, PyObject *lender) {
    cdata *made = allocate(cls);
    if (made) {
        made->data = data;
        made->count = count;
        made->lender = Py_XNewRef(lender);
        made->is_written_by_c = true;
        made->is_from_address = made->type->kind == TYPE_RECORD;
        made->container = made->is_from_address ? (cdata *)Py_XNewRef(address_index_find(data)) : NULL;
    }
    return made;
}

cdata *cdata_construct(PyTypeObject *cls, PyObject *address, size_t count) {
    void *data = NULL;
    if (address && convert_raw_address(address, &data, &(place){cls->tp_name, "_ptr", PLACE_ARGUMENT, -1}))
        return NULL;
    return data ? cdata_borrow(cls, data, count, NULL) : cdata_create(cls, count);
}

PyObject *cdata_call_class(PyObject *cls, PyObject *const *args, size_t flags, PyObject *keywords) {
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (!count && !keywords)
        return (PyObject *)cdata_create((PyTypeObject *)cls, 1);
    PyObject *positional = PyTuple_New(count), *named = keywords ? PyDict_New() : NULL;
    bool failed = !positional || (keywords && !named);
    for (Py_ssize_t i = 0; !failed && i < count; i++)
        PyTuple_SET_ITEM(positional, i, Py_NewRef(args[i]));
    for (Py_ssize_t i = 0; !failed && keywords && i < PyTuple_GET_SIZE(keywords); i++)
        failed = PyDict_SetItem(named, PyTuple_GET_ITEM(keywords, i), args[count + i]);
    PyObject *made = failed ? NULL : PyType_Type.tp_call(cls, positional, named);
    Py_XDECREF(named);
    Py_XDECREF(positional);
    return made;
}

PyObject *cdata_view(module_state *state, const api_type *type, cdata *parent, char *data, bool in_union) {
    PyTypeObject *cls = class_for(state, type);
    cdata *view = cls ? allocate(cls) : NULL;
    if (view) {
        view->data = data;
        view->in_union = in_union;
        view->owner = (cdata *)Py_NewRef(cdata_root(parent));
    }
    return (PyObject *)view;
}

PyObject *cdata_view_items(cdata *parent, const api_type *type, char *data, size_t count) {
    PyObject *view = cdata_view(cdata_state(parent), type, parent, data, false);
    if (view)
        ((cdata *)view)->count = count;
    return view;
}

/* There is no tp_clear: `owner` must outlive `data`, and every cycle runs through `kept` or `lender` to
 * something that has one. */
int cdata_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((cdata *)self)->owner);
    Py_VISIT(((cdata *)self)->retained);
    Py_VISIT(((cdata *)self)->lender);
    Py_VISIT(((cdata *)self)->container);
    return 0;
}

void cdata_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    if (((cdata *)self)->is_indexed)
        address_index_remove((cdata *)self);
    if (((cdata *)self)->is_from_address && ((cdata *)self)->retained)
        retained_clear_lists((cdata *)self);
    Py_XDECREF(((cdata *)self)->container);
    Py_XDECREF(((cdata *)self)->owner);
    Py_XDECREF(((cdata *)self)->retained);
    Py_XDECREF(((cdata *)self)->lender);
    if (((cdata *)self)->allocation)
        PyMem_Free(((cdata *)self)->allocation);
    free_instance(self);
}

PyObject *cdata_address(PyObject *self, PyObject *unused) {
    (void)unused;
    return address_index_add((cdata *)self) ? NULL : PyLong_FromVoidPtr(((cdata *)self)->data);
}

static PyObject *word_new(PyTypeObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *value = NULL, *address = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO", (char *[]){"init_value", "_ptr", NULL}, &value,
                                     &address))
        return NULL;
    cdata *made = cdata_construct(cls, address, 1);
    if (made && value && made->data == (char *)&made->word) {
        /* Building one kind of handle from another is how a program asks for a cast. */
        const place where = {cls->tp_name, "init_value", PLACE_ARGUMENT, -1};
        if (value != Py_None && convert_integer(made->type, value, made->data, &where))
            Py_CLEAR(made);
    }
    return (PyObject *)made;
}

static uint64_t bits_of(PyObject *self) {
    return load_bits(((cdata *)self)->type, ((cdata *)self)->data);
}

static PyObject *word_int(PyObject *self) {
    return load_integer(((cdata *)self)->type, ((cdata *)self)->data);
}

static PyObject *word_repr(PyObject *self) {
    const api_type *type = ((cdata *)self)->type;
    char text[160];
    if (type->kind == TYPE_HANDLE)
        snprintf(text, sizeof text, "<%s 0x%" PRIx64 ">", type_root(type)->name, bits_of(self));
    else
        snprintf(text, sizeof text, type->is_signed ? "<%s %" PRId64 ">" : "<%s %" PRIu64 ">", type->name,
                 bits_of(self));
    return PyUnicode_FromString(text);
}

static Py_hash_t word_hash(PyObject *self) {
    /* Addresses end in zeros, and dicts look at the low bits first. */
    uint64_t bits = bits_of(self);
    return (Py_hash_t)((bits ^ bits >> 8) & INT64_MAX);
}

static PyObject *word_compare(PyObject *self, PyObject *other, int operation) {
    const cdata *peer = as_cdata(other);
    if ((operation != Py_EQ && operation != Py_NE) || !peer ||
        type_root(peer->type) != type_root(((cdata *)self)->type))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((bits_of(self) == bits_of(other)) == (operation == Py_EQ));
}

static PyObject *stream_protocol(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("(iN)", 0, word_int(self));
}

int cdata_add_stream_protocol(PyTypeObject *cls) {
    static PyMethodDef method = {
        "__cuda_stream__", stream_protocol, METH_NOARGS,
        "__cuda_stream__($self)\n--\n\nThe protocol's version, 0, and the stream's address."};
    PyObject *descriptor = PyDescr_NewMethod(cls, &method);
    int result = descriptor ? PyObject_SetAttrString((PyObject *)cls, method.ml_name, descriptor) : -1;
    Py_XDECREF(descriptor);
    return result;
}

int cdata_set_up(PyObject *module, module_state *state) {
    static PyMethodDef methods[] = {{"getPtr", cdata_address, METH_NOARGS,
                                     "getPtr($self)\n--\n\nThe address at which the value is stored."},
                                    {0}};
    static PyType_Slot slots[] = {{Py_tp_new, word_new},
                                  {Py_tp_dealloc, cdata_dealloc},
                                  {Py_tp_traverse, cdata_traverse},
                                  {Py_tp_methods, methods},
                                  {Py_nb_int, word_int},
                                  {Py_nb_index, word_int},
                                  {Py_tp_repr, word_repr},
                                  {Py_tp_hash, word_hash},
                                  {Py_tp_richcompare, word_compare},
                                  {0}};
    static PyType_Spec spec = {"cupric._native.Word", sizeof(cdata), 0, CDATA_FLAGS, slots};
    return state_add_type(module, &spec, NULL, &state->word_base);
}
