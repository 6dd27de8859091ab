/* StridedMemoryView. */
#include "python/core/tensor.h"

enum { SOURCE, DTYPE, LAYOUT /* these two may be made on first use */ };

/* The Buffer or the view whose memory it borrows, if that is one of ours. */
static core_object *lender_of(const tensor *made) {
    return made && made->give_back == core_return_from_anywhere ? made->loan : NULL;
}

/* Takes over `made` and `dtype`, which may be null. */
static PyObject *view_wrap(module_state *state, tensor *made, PyObject *source, PyObject *dtype) {
    PyObject *view = made ? core_wrap(state, state->view, made, tensor_release) : NULL;
    /* The collector closes such a view, so that the buffer goes back to a resource that is still whole. */
    if (view)
        as_core(view)->calls_python = lender_of(made) && lender_of(made)->calls_python;
    core_keeping(core_keeping(view, SOURCE, source), DTYPE, dtype);
    Py_XDECREF(dtype);
    return view;
}

typedef enum { BY_DLPACK, BY_CUDA_INTERFACE, BY_EITHER } protocol;

static PyObject *import(PyObject *type, protocol how, PyObject *object, PyObject *given) {
    module_state *state = core_state((PyTypeObject *)type);
    PyObject *dtype = NULL;
    intptr_t stream;
    if (ordering_from(given, "stream_ptr", &stream))
        return NULL;
    tensor *made = how == BY_DLPACK   ? tensor_from_dlpack(object, stream, false)
                   : how == BY_EITHER ? tensor_from_any(state, object, stream, false, &dtype)
                                      : tensor_from_interface(state, object, true, stream, &dtype);
    return view_wrap(state, made, object, dtype);
}

static PyObject *from_dlpack(PyObject *type, ARGUMENTS) {
    BIND("from_dlpack", 2, 2, "obj", "stream_ptr");
    return import(type, BY_DLPACK, bound[0], bound[1]);
}

static PyObject *from_cuda_array_interface(PyObject *type, ARGUMENTS) {
    BIND("from_cuda_array_interface", 2, 2, "obj", "stream_ptr");
    return import(type, BY_CUDA_INTERFACE, bound[0], bound[1]);
}

static PyObject *from_any_interface(PyObject *type, ARGUMENTS) {
    BIND("from_any_interface", 2, 2, "obj", "stream_ptr");
    return import(type, BY_EITHER, bound[0], bound[1]);
}

static PyObject *construct(PyObject *type, PyObject *const *args, size_t flagged, PyObject *keywords) {
    return from_any_interface(type, args, PyVectorcall_NARGS(flagged), keywords);
}

static PyObject *from_array_interface(PyObject *type, ARGUMENTS) {
    BIND("from_array_interface", 1, 0, "obj");
    module_state *state = core_state((PyTypeObject *)type);
    PyObject *dtype = NULL;
    tensor *made = tensor_from_interface(state, bound[0], false, NO_ORDERING, &dtype);
    return view_wrap(state, made, bound[0], dtype);
}

/* A layout over `size` bytes that `lender` keeps valid, from `start`, which also says where they are. */
static tensor *lay_over(PyObject *lender, const tensor *start, size_t size, PyObject *shape,
                        PyObject *strides, int64_t itemsize) {
    tensor *made = tensor_from_sequences(shape, strides, itemsize, 1);
    int64_t count, least, greatest;
    if (!made || tensor_measure(made, &count, &least, &greatest)) {
        tensor_release(made);
        return NULL;
    }
    size_t needed = count ? (size_t)((greatest + 1) * itemsize) : 0;
    if (needed > size || (count && least < 0)) {
        tensor_release(made);
        return (tensor *)(least < 0
                              ? PyErr_Format(PyExc_ValueError, "the layout has items at negative offsets")
                              : PyErr_Format(PyExc_ValueError,
                                             "the buffer is too small: the layout needs %zu bytes of %zu",
                                             needed, size));
    }
    made->address = start->address;
    made->type = start->type;
    made->device = start->device;
    made->is_readonly = start->is_readonly;
    made->give_back = core_return_from_anywhere;
    made->loan = lender;
    core_lend(as_core(lender));
    return made;
}

static PyObject *from_buffer(PyObject *type, ARGUMENTS) {
    BIND("from_buffer", 3, 0x3c, "buffer", "shape", "strides", "itemsize", "dtype", "is_readonly");
    SCOPE(core_state((PyTypeObject *)type));
    const cupric_buffer *buffer = borrow(&here, here.state->buffer, bound[0], "buffer");
    int is_readonly = buffer && bound[5] ? PyObject_IsTrue(bound[5]) : 0, claimed = 0;
    tensor start = {.is_readonly = is_readonly};
    if (!buffer || is_readonly < 0 || buffer_dl_device(bound[0], &start.device) ||
        (is_given(bound[3]) && core_int(bound[3], "itemsize", &claimed)))
        return NULL;
    if (!is_given(bound[3]) && !is_given(bound[4]))
        return PyErr_Format(PyExc_ValueError, "either itemsize or dtype must be given");
    int64_t itemsize = claimed;
    PyObject *dtype = NULL;
    if (is_given(bound[4]) && !(dtype = dtype_read(bound[4], "dtype", &itemsize, &start.type)))
        return NULL;
    start.address = cupric_buffer_address(buffer);
    tensor *made = is_given(bound[3]) && claimed != itemsize
                       ? (tensor *)PyErr_Format(PyExc_ValueError, "itemsize %d does not match the dtype %S",
                                                claimed, dtype)
                       : lay_over(bound[0], &start, cupric_buffer_size(buffer), bound[1], bound[2], itemsize);
    return view_wrap(here.state, made, bound[0], dtype);
}

static PyObject *tuple_of(const int64_t *values, int count, int64_t unit) {
    PyObject *tuple = values ? PyTuple_New(count) : Py_NewRef(Py_None);
    for (int i = 0; values && tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i] * unit);
        PyTuple_SET_ITEM(tuple, i, value);
        if (!value)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *make_dtype(const tensor *made) {
    return made->type.bits ? dtype_from_dl(made->type) : Py_NewRef(Py_None);
}

static PyObject *make_layout(const tensor *made) {
    return core_call("_results", "Layout", "(NNNLNN)", tuple_of(made->shape, made->ndim, 1),
                     tuple_of(made->strides, made->ndim, 1),
                     tuple_of(made->strides, made->ndim, made->itemsize), (long long)made->itemsize,
                     PyBool_FromLong(tensor_is_contiguous(made, true)),
                     PyBool_FromLong(tensor_is_contiguous(made, false)));
}

static PyObject *get_kept(PyObject *self, void *selector) {
    SCOPE(as_core(self)->state);
    int slot = (int)(intptr_t)selector;
    const tensor *made = borrow_self(&here, self);
    PyObject *found = made ? Py_XNewRef(as_core(self)->kept[slot]) : NULL;
    if (made && !found && (found = slot == DTYPE ? make_dtype(made) : make_layout(made)))
        core_keeping(self, slot, found);
    return found;
}

enum { ADDRESS, SHAPE, STRIDES, SIZE, DEVICE_ID, IS_DEVICE_ACCESSIBLE, IS_READONLY };

static PyObject *get_fact(PyObject *self, void *selector) {
    SCOPE(as_core(self)->state);
    const tensor *made = borrow_self(&here, self);
    int64_t count, least, greatest;
    if (!made)
        return NULL;
    switch ((intptr_t)selector) {
    case ADDRESS:
        return PyLong_FromVoidPtr(made->address);
    case SHAPE:
        return tuple_of(made->shape, made->ndim, 1);
    case STRIDES:
        return tuple_of(made->strides, made->ndim, 1);
    case SIZE:
        return tensor_measure(made, &count, &least, &greatest) ? NULL : PyLong_FromLongLong(count);
    case DEVICE_ID:
        return PyLong_FromLong(made->device.type == DL_CPU ? -1 : made->device.id);
    case IS_DEVICE_ACCESSIBLE:
        return PyBool_FromLong(made->device.type != DL_CPU);
    default:
        return PyBool_FromLong(made->is_readonly);
    }
}

static PyObject *view_again(PyObject *self, ARGUMENTS) {
    BIND("view", 2, 3, "layout", "dtype");
    SCOPE(as_core(self)->state);
    const tensor *own = borrow_self(&here, self);
    if (!own)
        return NULL;
    tensor start = *own;
    int64_t count, least, greatest, itemsize = start.itemsize;
    if (!is_given(bound[0]) && !is_given(bound[1]))
        return Py_NewRef(self);
    if (is_given(bound[0]) && !PyObject_HasAttrString(bound[0], "itemsize"))
        return raise_at(NAMED("layout"), PyExc_TypeError, "must be a view's layout, not %s",
                        Py_TYPE(bound[0])->tp_name),
               NULL;
    if (tensor_measure(&start, &count, &least, &greatest))
        return NULL;
    PyObject *dtype = is_given(bound[1]) ? dtype_read(bound[1], "dtype", &itemsize, &start.type)
                                         : Py_XNewRef(as_core(self)->kept[DTYPE]);
    PyObject *layout = PyErr_Occurred()     ? NULL
                       : is_given(bound[0]) ? Py_NewRef(bound[0])
                                            : get_kept(self, (void *)LAYOUT);
    PyObject *shape = layout ? PyObject_GetAttrString(layout, "shape") : NULL;
    PyObject *strides = shape ? PyObject_GetAttrString(layout, "strides") : NULL;
    PyObject *claimed = strides ? PyObject_GetAttrString(layout, "itemsize") : NULL;
    tensor *made = NULL;
    if (claimed && PyLong_AsLongLong(claimed) != itemsize)
        PyErr_Format(PyExc_ValueError, "the layout's itemsize, %S, does not match the dtype's, %d", claimed,
                     (int)itemsize);
    else if (claimed)
        made = lay_over(self, &start, count ? (size_t)((greatest + 1) * start.itemsize) : 0, shape, strides,
                        itemsize);
    Py_XDECREF(claimed);
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    Py_XDECREF(layout);
    return view_wrap(as_core(self)->state, made, as_core(self)->kept[SOURCE], dtype);
}

static PyObject *dlpack(PyObject *self, ARGUMENTS) {
    SCOPE(as_core(self)->state);
    const tensor *made = borrow_self(&here, self);
    return made ? dlpack_export(self, as_core(self)->kept[SOURCE], made, args, nargs, keywords) : NULL;
}

static PyObject *dlpack_device(PyObject *self, PyObject *unused UNUSED) {
    const tensor *made = core_open(self);
    return made ? Py_BuildValue("(ii)", made->device.type, made->device.id) : NULL;
}

static PyObject *view_repr(PyObject *self) {
    SCOPE(as_core(self)->state);
    const tensor *made = borrow_self(&here, self);
    PyObject *shape = made ? tuple_of(made->shape, made->ndim, 1) : NULL;
    PyObject *strides = shape ? tuple_of(made->strides, made->ndim, 1) : NULL;
    PyObject *text = strides
                         ? PyUnicode_FromFormat("<StridedMemoryView of %s shape=%R strides=%R itemsize=%d>",
                                                Py_TYPE(as_core(self)->kept[SOURCE])->tp_name, shape, strides,
                                                (int)made->itemsize)
                         : NULL;
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return text;
}

static int view_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(lender_of(as_core(self)->pointer));
    return core_traverse(self, visit, arg);
}

#define ORDERED " The stream `stream_ptr` is made to wait for the array, unless it is -1."

static PyMethodDef methods[] = {
    CALL_AS(METH_CLASS, "from_dlpack", from_dlpack, "$type, obj, stream_ptr=None", "By DLPack." ORDERED),
    CALL_AS(METH_CLASS, "from_cuda_array_interface", from_cuda_array_interface, "$type, obj, stream_ptr=None",
            "By __cuda_array_interface__." ORDERED),
    CALL_AS(METH_CLASS, "from_any_interface", from_any_interface, "$type, obj, stream_ptr=None",
            "By the first of those two that it has." ORDERED),
    CALL_AS(METH_CLASS, "from_array_interface", from_array_interface, "$type, obj",
            "By NumPy's __array_interface__."),
    CALL_AS(METH_CLASS, "from_buffer", from_buffer,
            "$type, buffer, shape, strides=None, *, itemsize=None, dtype=None, is_readonly=False",
            "Gives a Buffer a shape and a type."),
    CALL("view", view_again, "$self, layout=None, dtype=None",
         "The same memory, with another dtype or another view's layout."),
    CALL("__dlpack__", dlpack, DLPACK_PARAMETERS, "Lends the array, and makes `stream` wait for its source."),
    PLAIN("__dlpack_device__", dlpack_device, "DLPack's kind of device, and its ordinal."),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("ptr", get_fact, ADDRESS),
    GETTER("shape", get_fact, SHAPE),
    {"strides", get_fact, NULL, "In items; may be None for C's order.", (void *)STRIDES},
    {"size", get_fact, NULL, "In items.", (void *)SIZE},
    GETTER("dtype", get_kept, DTYPE),
    {"device_id", get_fact, NULL, "-1 for memory that only the host can access.", (void *)DEVICE_ID},
    GETTER("is_device_accessible", get_fact, IS_DEVICE_ACCESSIBLE),
    GETTER("readonly", get_fact, IS_READONLY),
    GETTER("exporting_obj", get_kept, SOURCE),
    GETTER("_layout", get_kept, LAYOUT),
    {0},
};

const core_class view_class = {
    "cupric.core.utils.StridedMemoryView",
    "StridedMemoryView(obj, stream_ptr=None)\n--\n\nThe address and the layout of an array, which it keeps "
    "alive. As from_any_interface.",
    (PyType_Slot[]){{Py_tp_traverse, view_traverse},
                    {Py_tp_finalize, core_finalize},
                    {Py_tp_repr, view_repr},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, getters},
                    {0}},
    .construct = construct,
};
