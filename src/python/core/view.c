/* StridedMemoryView. */
#include "python/core/tensor.h"

enum { SOURCE, DTYPE, LAYOUT /* these two may be made on first use */ };

static const tensor *tensor_of(PyObject *self) {
    return as_core(self)->pointer;
}

/* Takes over `made` and `dtype`, which may be null. */
static PyObject *view_wrap(module_state *state, tensor *made, PyObject *source, PyObject *dtype) {
    PyObject *view = made ? core_wrap(state, state->view, made, tensor_release) : NULL;
    core_keeping(core_keeping(view, SOURCE, source), DTYPE, dtype);
    Py_XDECREF(dtype);
    return view;
}

typedef enum { BY_DLPACK, BY_CUDA_INTERFACE, BY_EITHER } protocol;

static PyObject *import(PyObject *type, protocol how, PyObject *object, PyObject *given) {
    module_state *state = core_state((PyTypeObject *)type);
    PyObject *dtype = NULL;
    intptr_t stream;
    if (ordering_from(given, &stream))
        return NULL;
    tensor *made = how == BY_DLPACK   ? tensor_from_dlpack(object, stream)
                   : how == BY_EITHER ? tensor_from_any(state, object, stream, &dtype)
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
    if (is_given(bound[4]) && !(dtype = dtype_read(bound[4], &itemsize, &start.type)))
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

static PyObject *get_shape(PyObject *self, void *unused UNUSED) {
    return tuple_of(tensor_of(self)->shape, tensor_of(self)->ndim, 1);
}

static PyObject *get_strides(PyObject *self, void *unused UNUSED) {
    return tuple_of(tensor_of(self)->strides, tensor_of(self)->ndim, 1);
}

static PyObject *get_size(PyObject *self, void *unused UNUSED) {
    int64_t count, least, greatest;
    return tensor_measure(tensor_of(self), &count, &least, &greatest) ? NULL : PyLong_FromLongLong(count);
}

static PyObject *get_dtype(PyObject *self, void *unused UNUSED) {
    PyObject *dtype = Py_XNewRef(as_core(self)->kept[DTYPE]);
    if (!dtype &&
        (dtype = tensor_of(self)->type.bits ? dtype_from_dl(tensor_of(self)->type) : Py_NewRef(Py_None)))
        core_keeping(self, DTYPE, dtype);
    return dtype;
}

static PyObject *get_layout(PyObject *self, void *unused UNUSED) {
    const tensor *made = tensor_of(self);
    PyObject *layout = Py_XNewRef(as_core(self)->kept[LAYOUT]);
    if (!layout &&
        (layout = core_call("_results", "Layout", "(NNNLNN)", get_shape(self, NULL), get_strides(self, NULL),
                            tuple_of(made->strides, made->ndim, made->itemsize), (long long)made->itemsize,
                            PyBool_FromLong(tensor_is_contiguous(made, true)),
                            PyBool_FromLong(tensor_is_contiguous(made, false)))))
        core_keeping(self, LAYOUT, layout);
    return layout;
}

static PyObject *view_again(PyObject *self, ARGUMENTS) {
    BIND("view", 2, 3, "layout", "dtype");
    tensor start = *tensor_of(self);
    int64_t count, least, greatest, itemsize = start.itemsize;
    if (!is_given(bound[0]) && !is_given(bound[1]))
        return Py_NewRef(self);
    if (tensor_measure(&start, &count, &least, &greatest))
        return NULL;
    PyObject *dtype = is_given(bound[1]) ? dtype_read(bound[1], &itemsize, &start.type)
                                         : Py_XNewRef(as_core(self)->kept[DTYPE]);
    PyObject *layout = PyErr_Occurred()     ? NULL
                       : is_given(bound[0]) ? Py_NewRef(bound[0])
                                            : get_layout(self, NULL);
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
    return dlpack_export(self, as_core(self)->kept[SOURCE], tensor_of(self), args, nargs, keywords);
}

static PyObject *dlpack_device(PyObject *self, PyObject *unused UNUSED) {
    return Py_BuildValue("(ii)", tensor_of(self)->device.type, tensor_of(self)->device.id);
}

static PyObject *get_address(PyObject *self, void *unused UNUSED) {
    return PyLong_FromVoidPtr(tensor_of(self)->address);
}

static PyObject *get_device_id(PyObject *self, void *unused UNUSED) {
    return PyLong_FromLong(tensor_of(self)->device.type == DL_CPU ? -1 : tensor_of(self)->device.id);
}

static PyObject *get_is_device_accessible(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(tensor_of(self)->device.type != DL_CPU);
}

static PyObject *get_readonly(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(tensor_of(self)->is_readonly);
}

static PyObject *get_source(PyObject *self, void *unused UNUSED) {
    return Py_NewRef(as_core(self)->kept[SOURCE]);
}

static PyObject *view_repr(PyObject *self) {
    PyObject *shape = get_shape(self, NULL), *strides = shape ? get_strides(self, NULL) : NULL;
    PyObject *text = strides
                         ? PyUnicode_FromFormat("<StridedMemoryView of %s shape=%R strides=%R itemsize=%d>",
                                                Py_TYPE(as_core(self)->kept[SOURCE])->tp_name, shape, strides,
                                                (int)tensor_of(self)->itemsize)
                         : NULL;
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return text;
}

/* A buffer that calls Python is closed as soon as it is found to be garbage, when finalisers could still use
 * the view. So that one is kept from the collector. */
static int view_traverse(PyObject *self, visitproc visit, void *arg) {
    const tensor *made = tensor_of(self);
    if (made && made->give_back == core_return_from_anywhere && !as_core(made->loan)->calls_python)
        Py_VISIT(made->loan);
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
    GETTER("ptr", get_address, 0),
    GETTER("shape", get_shape, 0),
    {.name = "strides", .get = get_strides, .doc = "In items; may be None for C's order."},
    {.name = "size", .get = get_size, .doc = "In items."},
    GETTER("dtype", get_dtype, 0),
    {.name = "device_id", .get = get_device_id, .doc = "-1 for memory that only the host can access."},
    GETTER("is_device_accessible", get_is_device_accessible, 0),
    GETTER("readonly", get_readonly, 0),
    GETTER("exporting_obj", get_source, 0),
    GETTER("_layout", get_layout, 0),
    {0},
};

const core_class view_class = {
    "cupric.core.utils.StridedMemoryView",
    "StridedMemoryView(obj, stream_ptr=None)\n--\n\nThe address and the layout of an array, which it keeps "
    "alive. As from_any_interface.",
    (PyType_Slot[]){{Py_tp_traverse, view_traverse},
                    {Py_tp_repr, view_repr},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, getters},
                    {0}},
    .construct = construct,
};
