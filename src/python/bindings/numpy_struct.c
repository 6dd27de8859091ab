/* The base classes of structs under style=raise, which only cuFile has: AddressedStruct, which a program
 * passes to a function by its `.ptr`, and StructArray, which holds any number of structs. Both work with
 * NumPy, which is imported only by the operations that give or take one of its arrays. */
#include "python/bindings/convert.h"

static size_t bytes_in(const cdata *self) {
    return self->count * self->type->size;
}

/* Views of buffers, NumPy arrays and addresses */

static int check_buffer(const api_type *type, PyObject *exporter, const Py_buffer *buffer) {
    const place where = {type->name, "buffer", PLACE_ARGUMENT, -1};
    size_t length = (size_t)buffer->len;
    if (!PyBuffer_IsContiguous(buffer, 'C'))
        return fail_at(&where, PyExc_ValueError, "must be contiguous");
    if (length % type->size || (length != type->size && !type->is_array))
        return fail_at(&where, PyExc_ValueError, "has %zu bytes, not %s%u", length,
                       type->is_array ? "a multiple of " : "", type->size);
    return buffer->readonly ? 0 : check_writable(exporter, buffer, &where);
}

static PyObject *view_buffer(PyObject *cls, const api_type *type, PyObject *exporter) {
    PyObject *lender = PyMemoryView_FromObject(exporter);
    if (!lender)
        return NULL;
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(lender);
    cdata *made = NULL;
    if (check_buffer(type, exporter, buffer) == 0)
        made = cdata_borrow((PyTypeObject *)cls, buffer->buf, (size_t)buffer->len / type->size, lender);
    if (made)
        made->is_read_only = buffer->readonly;
    Py_DECREF(lender);
    return (PyObject *)made;
}

static PyObject *from_buffer(PyObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *buffer;
    const bound_class *bound = class_require_binding((PyTypeObject *)cls);
    if (!bound ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "O:from_buffer", (char *[]){"buffer", NULL}, &buffer))
        return NULL;
    return view_buffer(cls, bound->type, buffer);
}

static int check_is_array(const api_type *type, PyObject *data) {
    PyObject *array_class = numpy_get("ndarray");
    if (!array_class)
        return -1;
    int is_array = PyObject_IsInstance(data, array_class);
    Py_DECREF(array_class);
    if (is_array == 0)
        PyErr_Format(PyExc_TypeError, "data must be a NumPy array or a %s, not %s", type->name,
                     Py_TYPE(data)->tp_name);
    return is_array > 0 ? 0 : -1;
}

static int check_dtype(const bound_class *bound, PyObject *array) {
    PyObject *expected = layout_dtype(bound->state, bound->type);
    if (!expected)
        return -1;
    PyObject *dtype = PyObject_GetAttrString(array, "dtype");
    if (!dtype)
        return -1;
    int is_equal = PyObject_RichCompareBool(dtype, expected, Py_EQ);
    Py_DECREF(dtype);
    if (is_equal == 0)
        PyErr_Format(PyExc_ValueError, "data must have the dtype of %s", bound->type->name);
    return is_equal > 0 ? 0 : -1;
}

static PyObject *view_array(PyObject *cls, const bound_class *bound, PyObject *data) {
    if (check_is_array(bound->type, data) || check_dtype(bound, data))
        return NULL;
    /* NumPy exports no buffer of a dtype with a union in it, so this asks for the bytes. */
    PyObject *bytes = PyObject_CallMethod(data, "view", "s", "B");
    if (!bytes)
        return NULL;
    PyObject *made = view_buffer(cls, bound->type, bytes);
    Py_DECREF(bytes);
    return made;
}

static PyObject *from_data(PyObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *data;
    const bound_class *bound = class_require_binding((PyTypeObject *)cls);
    if (!bound ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "O:from_data", (char *[]){"data", NULL}, &data))
        return NULL;
    return PyObject_TypeCheck(data, (PyTypeObject *)cls) ? Py_NewRef(data) : view_array(cls, bound, data);
}

static PyObject *view_address(PyObject *cls, PyObject *address, Py_ssize_t count, int is_read_only,
                              PyObject *owner) {
    void *data;
    const bound_class *bound = class_require_binding((PyTypeObject *)cls);
    if (!bound || convert_raw_address(address, &data, &(place){"from_ptr", "ptr", PLACE_ARGUMENT, -1}))
        return NULL;
    if (!data)
        return PyErr_Format(PyExc_ValueError, "from_ptr() argument 'ptr' must not be null");
    if ((size_t)count > PY_SSIZE_T_MAX / bound->type->size)
        return PyErr_Format(PyExc_ValueError, "from_ptr() argument 'size' cannot be %zd", count);
    cdata *made = cdata_borrow((PyTypeObject *)cls, data, (size_t)count, owner);
    if (made)
        made->is_read_only = is_read_only;
    return (PyObject *)made;
}

static PyObject *one_from_ptr(PyObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *address, *owner = NULL;
    int is_read_only = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|pO:from_ptr",
                                     (char *[]){"ptr", "readonly", "owner", NULL}, &address, &is_read_only,
                                     &owner))
        return NULL;
    return view_address(cls, address, 1, is_read_only, owner);
}

static PyObject *array_from_ptr(PyObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *address, *owner = NULL;
    Py_ssize_t count = 1;
    int is_read_only = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|npO:from_ptr",
                                     (char *[]){"ptr", "size", "readonly", "owner", NULL}, &address, &count,
                                     &is_read_only, &owner))
        return NULL;
    return view_address(cls, address, count, is_read_only, owner);
}

/* Any struct */

static PyObject *get_ptr(PyObject *self, void *unused) {
    (void)unused;
    return cdata_address(self, NULL);
}

static PyObject *as_int(PyObject *self) {
    if (((cdata *)self)->count != 1)
        return PyErr_Format(PyExc_TypeError, "%zu structs are not one address; use .ptr",
                            ((cdata *)self)->count);
    return cdata_address(self, NULL);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    const cdata *ours = (cdata *)self, *theirs = as_cdata(other);
    if ((operation != Py_EQ && operation != Py_NE) || !theirs || theirs->type != ours->type)
        Py_RETURN_NOTIMPLEMENTED;
    bool is_equal = ours->count == theirs->count && memcmp(ours->data, theirs->data, bytes_in(ours)) == 0;
    return PyBool_FromLong(is_equal == (operation == Py_EQ));
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue(
        "N(N)", PyObject_GetAttrString((PyObject *)Py_TYPE(self), "from_buffer"),
        PyByteArray_FromStringAndSize(((cdata *)self)->data, (Py_ssize_t)bytes_in((cdata *)self)));
}

/* A single struct exports bytes. An array exports structs, if the consumer asks for a format and a shape. */
static int get_buffer(PyObject *object, Py_buffer *buffer, int flags) {
    cdata *self = (cdata *)object;
    if (PyBuffer_FillInfo(buffer, object, self->data, (Py_ssize_t)bytes_in(self),
                          cdata_root(self)->is_read_only, flags))
        return -1;
    if (!self->type->is_array || !buffer->format || !buffer->shape)
        return 0;
    if (!(buffer->internal = buffer->format = layout_format(self->type))) {
        Py_CLEAR(buffer->obj);
        return -1;
    }
    buffer->itemsize = self->type->size; /* which is also where `strides` points */
    buffer->shape = (Py_ssize_t *)&self->count;
    return 0;
}

static void release_buffer(PyObject *self, Py_buffer *buffer) {
    (void)self;
    free(buffer->internal);
}

/* Arrays */

static Py_ssize_t length_of(PyObject *self) {
    return (Py_ssize_t)((cdata *)self)->count;
}

static PyObject *items_from(cdata *self, Py_ssize_t first, Py_ssize_t count) {
    return cdata_view_items(self, self->type, self->data + first * self->type->size, (size_t)count);
}

static PyObject *item_at(PyObject *self, Py_ssize_t index) {
    if (index < 0 || index >= length_of(self))
        return PyErr_Format(PyExc_IndexError, "this %s has %zd items", Py_TYPE(self)->tp_name,
                            length_of(self));
    return items_from((cdata *)self, index, 1);
}

static PyObject *items_in(PyObject *self, PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return NULL;
    Py_ssize_t count = PySlice_AdjustIndices(length_of(self), &start, &stop, step);
    if (step != 1 && count > 1)
        return PyErr_Format(PyExc_ValueError, "a slice with a step is no C array; slice a member instead");
    return items_from((cdata *)self, count ? start : 0, count);
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    if (PySlice_Check(key))
        return items_in(self, key);
    if (PyIndex_Check(key) && !PySequence_Check(key)) {
        Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
        if (PyErr_Occurred())
            return NULL;
        return item_at(self, index < 0 ? index + length_of(self) : index);
    }
    PyObject *chosen = numpy_getitem((cdata *)self, key);
    if (chosen && !PyUnicode_Check(key))
        Py_SETREF(chosen, view_array((PyObject *)Py_TYPE(self), class_binding(Py_TYPE(self)), chosen));
    return chosen;
}

#define CONSTRUCTOR(name, function, doc) \
    { name, METHOD(function), METH_CLASS | METH_VARARGS | METH_KEYWORDS, name doc }

int numpy_struct_set_up(PyObject *module, module_state *state) {
    static PyGetSetDef getters[] = {{.name = "ptr", .get = get_ptr, .doc = "The struct's address."}, {0}};
    static PyMethodDef methods[] = {
        {"__reduce__", reduce, METH_NOARGS,
         "__reduce__($self)\n--\n\nA copy has the same bytes in storage of its own."},
        CONSTRUCTOR("from_buffer", from_buffer,
                    "($type, buffer)\n--\n\nA view of a buffer of the right size."),
        CONSTRUCTOR("from_data", from_data,
                    "($type, data)\n--\n\nA view of a NumPy array of the struct's dtype."),
        CONSTRUCTOR("from_ptr", one_from_ptr,
                    "($type, ptr, readonly=False, owner=None)\n--\n\nA view of an address, which keeps "
                    "`owner` alive."),
        {0}};
    static PyType_Slot slots[] = {{Py_tp_getset, getters},
                                  {Py_tp_methods, methods},
                                  {Py_nb_int, as_int},
                                  {Py_tp_richcompare, compare},
                                  {Py_bf_getbuffer, get_buffer},
                                  {Py_bf_releasebuffer, release_buffer},
                                  {Py_mp_ass_subscript, numpy_setitem},
                                  {Py_tp_dealloc, cdata_dealloc},
                                  {Py_tp_traverse, cdata_traverse},
                                  {0}};
    static PyType_Spec one = {"cupric._native.AddressedStruct", sizeof(cdata), 0, CDATA_FLAGS, slots};

    static PyMethodDef array_methods[] = {
        CONSTRUCTOR("from_ptr", array_from_ptr,
                    "($type, ptr, size=1, readonly=False, owner=None)\n--\n\nA view of `size` structs at an "
                    "address, which keeps `owner` alive."),
        {0}};
    static PyType_Slot array_slots[] = {{Py_tp_methods, array_methods},
                                        {Py_sq_length, length_of},
                                        {Py_sq_item, item_at},
                                        {Py_mp_subscript, subscript},
                                        {Py_tp_iter, PySeqIter_New},
                                        {Py_tp_dealloc, cdata_dealloc},
                                        {Py_tp_traverse, cdata_traverse},
                                        {0}};
    static PyType_Spec array = {"cupric._native.StructArray", sizeof(cdata), 0, CDATA_FLAGS, array_slots};

    if (state_add_type(module, &one, state->record_base, &state->addressed_base))
        return -1;
    return state_add_type(module, &array, state->addressed_base, &state->array_base);
}
