/* The storage of instances, and the base class of those that are one word: handles and scalar typedefs. */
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
        if (made->is_from_address)
            made->container = (cdata *)Py_XNewRef(address_index_find(data));
    }
    return made;
}

cdata *cdata_construct(PyTypeObject *cls, PyObject *address, size_t count) {
    void *data = NULL;
    if (address && convert_raw_address(address, &data, &(place){cls->tp_name, "_ptr", PLACE_ARGUMENT, -1}))
        return NULL;
    return data ? cdata_borrow(cls, data, count, NULL) : cdata_create(cls, count);
}

static PyObject *tuple_of(PyObject *const *items, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items[i]));
    return tuple;
}

static PyObject *dict_of(PyObject *names, PyObject *const *values) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < PyTuple_GET_SIZE(names); i++)
        if (PyDict_SetItem(dict, PyTuple_GET_ITEM(names, i), values[i]))
            Py_CLEAR(dict);
    return dict;
}

PyObject *cdata_call_class(PyObject *cls, PyObject *const *args, size_t flags, PyObject *keywords) {
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (!count && !keywords)
        return (PyObject *)cdata_create((PyTypeObject *)cls, 1);
    PyObject *positional = tuple_of(args, count), *named = NULL, *made = NULL;
    if (!positional)
        return NULL;
    if (!keywords || (named = dict_of(keywords, args + count)))
        made = PyType_Type.tp_call(cls, positional, named);
    Py_XDECREF(named);
    Py_DECREF(positional);
    return made;
}

PyObject *cdata_view(module_state *state, const api_type *type, cdata *parent, char *data, bool in_union) {
    PyTypeObject *cls = class_for(state, type);
    if (!cls)
        return NULL;
    cdata *view = allocate(cls);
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

int cdata_check_writable(cdata *self) {
    if (!cdata_root(self)->is_read_only)
        return 0;
    PyErr_Format(PyExc_ValueError, "this %s is a view of read-only memory", self->type->name);
    return -1;
}

/* There is no tp_clear, since `owner` must stay for as long as `data` can be used. Every cycle passes through
 * a dict or a `lender`, and so reaches an object that has one. */
int cdata_traverse(PyObject *object, visitproc visit, void *arg) {
    const cdata *self = (cdata *)object;
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(self->owner);
    Py_VISIT(self->retained);
    Py_VISIT(self->assigned_lists);
    Py_VISIT(self->lender);
    Py_VISIT(self->container);
    return 0;
}

void cdata_dealloc(PyObject *object) {
    cdata *self = (cdata *)object;
    PyObject_GC_UnTrack(object);
    if (self->is_indexed)
        address_index_remove(self);
    if (self->assigned_lists)
        retained_clear_lists(self);
    Py_XDECREF(self->container);
    Py_XDECREF(self->owner);
    Py_XDECREF(self->retained);
    Py_XDECREF(self->assigned_lists);
    Py_XDECREF(self->lender);
    if (self->allocation)
        PyMem_Free(self->allocation);
    free_instance(object);
}

PyObject *cdata_address(PyObject *self, PyObject *unused) {
    (void)unused;
    if (address_index_add((cdata *)self))
        return NULL;
    return PyLong_FromVoidPtr(((cdata *)self)->data);
}

/* Handles and scalar typedefs */

static PyObject *word_new(PyTypeObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *value = NULL, *address = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO", (char *[]){"init_value", "_ptr", NULL}, &value,
                                     &address))
        return NULL;
    cdata *made = cdata_construct(cls, address, 1);
    if (made && value && made->data == (char *)&made->word) {
        /* Any handle is accepted here, as an integer: this is how a program casts one kind to another. */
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
    return set_attribute_steal((PyObject *)cls, method.ml_name, PyDescr_NewMethod(cls, &method));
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
