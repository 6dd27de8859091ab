/* Layouts, and reading the array interfaces. */
#include "python/core/tensor.h"

#define MOST_DIMENSIONS 64

tensor *tensor_create(Py_ssize_t ndim, bool has_strides) {
    if (ndim < 0 || ndim > MOST_DIMENSIONS) {
        PyErr_Format(PyExc_ValueError, "an array cannot have %zd dimensions", ndim);
        return NULL;
    }
    tensor *made = calloc(1, sizeof *made + 2 * (size_t)ndim * sizeof(int64_t));
    if (!made) {
        PyErr_NoMemory();
        return NULL;
    }
    made->ndim = (int)ndim;
    made->shape = (int64_t *)(made + 1);
    made->strides = has_strides ? made->shape + ndim : NULL;
    return made;
}

void tensor_release(void *pointer) {
    tensor *made = pointer;
    if (made && made->deleter)
        made->deleter(made->owner);
    free(made);
}

static int read_integers(PyObject *tuple, const char *argument, int64_t unit, int64_t *values) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        int64_t value = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, i));
        if (value == -1 && PyErr_Occurred())
            return blame(NAMED(argument));
        if (value % unit) {
            PyErr_Format(PyExc_ValueError, "the strides %R are not divisible by the item size", tuple);
            return -1;
        }
        values[i] = value / unit;
    }
    return 0;
}

tensor *tensor_from_sequences(PyObject *shape, PyObject *strides, int64_t itemsize, int64_t unit) {
    if (itemsize < 1) {
        PyErr_Format(PyExc_ValueError, "the item size must be positive");
        return NULL;
    }
    PyObject *extents = core_tuple(shape, "shape");
    PyObject *steps = extents && is_given(strides) ? core_tuple(strides, "strides") : NULL;
    if (steps && PyTuple_GET_SIZE(steps) != PyTuple_GET_SIZE(extents))
        PyErr_Format(PyExc_ValueError, "the shape %R and the strides %R differ in length", extents, steps);
    tensor *made = !extents || PyErr_Occurred() ? NULL : tensor_create(PyTuple_GET_SIZE(extents), steps);
    int64_t count, least, greatest;
    if (made) {
        made->itemsize = itemsize;
        if (read_integers(extents, "shape", 1, made->shape) ||
            (steps && read_integers(steps, "strides", unit, made->strides)) ||
            tensor_measure(made, &count, &least, &greatest)) {
            free(made);
            made = NULL;
        }
    }
    Py_XDECREF(steps);
    Py_XDECREF(extents);
    return made;
}

int tensor_measure(const tensor *made, int64_t *count, int64_t *least, int64_t *greatest) {
    bool is_wrong = false;
    int64_t product;
    *count = 1;
    *least = *greatest = 0;
    for (int i = made->ndim - 1; i >= 0 && !is_wrong; i--) {
        int64_t extent = made->shape[i], stride = made->strides ? made->strides[i] : *count;
        int64_t *end = stride < 0 ? least : greatest;
        is_wrong = extent < 0 || __builtin_mul_overflow(stride, made->itemsize, &product) ||
                   __builtin_mul_overflow(extent ? extent - 1 : 0, stride, &product) ||
                   __builtin_add_overflow(*end, product, end) ||
                   __builtin_mul_overflow(*count, extent, count);
    }
    if (is_wrong || __builtin_mul_overflow(*count, made->itemsize, &product) || *greatest == INT64_MAX ||
        __builtin_mul_overflow(*greatest + 1, made->itemsize, &product)) {
        PyErr_Format(PyExc_ValueError,
                     "the extents of the array's shape and strides are negative or too large");
        return -1;
    }
    return 0;
}

bool tensor_is_contiguous(const tensor *made, bool is_c) {
    int long_axes = 0;
    for (int i = 0; i < made->ndim; i++) {
        if (made->shape[i] == 0)
            return true;
        long_axes += made->shape[i] > 1;
    }
    if (!made->strides)
        return is_c || long_axes <= 1;
    int64_t expected = 1;
    for (int step = 0; step < made->ndim; step++) {
        int i = is_c ? made->ndim - 1 - step : step;
        if (made->shape[i] > 1 && made->strides[i] != expected)
            return false;
        expected *= made->shape[i];
    }
    return true;
}

int protocol_stream_from(PyObject *object, const char *argument, intptr_t *stream) {
    if (!is_given(object)) {
        PyErr_Format(PyExc_BufferError,
                     "stream_ptr=None is ambiguous; give the consumer's stream, or -1 for no ordering");
        return -1;
    }
    *stream = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    if (PyErr_Occurred())
        return blame(NAMED(argument));
    if (*stream < NO_ORDERING)
        return fail_at(NAMED(argument), PyExc_ValueError, "is %zd, which is not the handle of a stream",
                       *stream);
    /* The protocols do not allow 0. */
    *stream = *stream ? *stream : LEGACY_STREAM;
    return 0;
}

static cupric_status order(intptr_t consumer, intptr_t producer, cupric_buffer *buffer) {
    cupric_stream *later = NULL, *earlier = NULL;
    cupric_status status = cupric_stream_wrap((void *)consumer, &later);
    if (status == CUPRIC_OK && buffer)
        status = cupric_buffer_share(buffer, later);
    else if (status == CUPRIC_OK && (status = cupric_stream_wrap((void *)producer, &earlier)) == CUPRIC_OK)
        status = cupric_stream_follow(later, earlier);
    cupric_stream_release(earlier);
    cupric_stream_release(later);
    return status;
}

int order_streams(module_state *state, intptr_t consumer, intptr_t producer, cupric_buffer *buffer) {
    if (consumer == NO_ORDERING || producer == NO_ORDERING)
        return 0;
    return CALL_WITHOUT_GIL(state, order(consumer, producer, buffer));
}

static dl_device device_for(unsigned access, int ordinal) {
    if (access & CUPRIC_ACCESS_MANAGED)
        return (dl_device){DL_CUDA_MANAGED, 0};
    if (access & CUPRIC_ACCESS_HOST)
        return (dl_device){access & CUPRIC_ACCESS_DEVICE ? DL_CUDA_HOST : DL_CPU, 0};
    return (dl_device){DL_CUDA, ordinal};
}

int buffer_dl_device(PyObject *buffer, dl_device *device) {
    unsigned access;
    int ordinal;
    if (buffer_access(buffer, &access, &ordinal))
        return -1;
    if (!access) {
        PyErr_Format(PyExc_BufferError, "neither the host nor a device can access this buffer");
        return -1;
    }
    *device = device_for(access, ordinal);
    return 0;
}

/* The interface does not say where the memory is. An empty array, with no address, is on the current device.
 */
static cupric_status locate(tensor *made) {
    cupric_device *current;
    cupric_buffer *probe = NULL;
    unsigned access = 0;
    int ordinal = 0;
    cupric_status status = cupric_device_current(&current);
    if (status == CUPRIC_OK && (status = cupric_buffer_wrap(made->address, 0, NULL, &probe)) == CUPRIC_OK &&
        (status = cupric_buffer_access(probe, &access, &ordinal)) == CUPRIC_OK)
        made->device = access & CUPRIC_ACCESS_DEVICE ? device_for(access, ordinal)
                                                     : (dl_device){DL_CUDA, cupric_device_ordinal(current)};
    cupric_buffer_release(probe);
    return status;
}

static int read_address(module_state *state, tensor *made, PyObject *interface, bool is_cuda,
                        intptr_t consumer) {
    PyObject *address, *given = PyDict_GetItemString(interface, "stream");
    int is_readonly;
    intptr_t producer = NO_ORDERING;
    if (!PyArg_ParseTuple(PyDict_GetItemString(interface, "data"),
                          "Op;the interface's data must be (address, read-only)", &address, &is_readonly) ||
        core_address(address, "the array interface", "data", (void **)&made->address) ||
        (is_cuda && is_given(given) && protocol_stream_from(given, "the interface's stream", &producer)))
        return -1;
    made->is_readonly = is_readonly;
    made->device = (dl_device){DL_CPU, 0};
    if (!is_cuda)
        return 0;
    return CALL_WITHOUT_GIL(state, locate(made)) ? -1 : order_streams(state, consumer, producer, NULL);
}

tensor *tensor_from_interface(module_state *state, PyObject *object, bool is_cuda, intptr_t stream,
                              PyObject **dtype) {
    const char *name = is_cuda ? "__cuda_array_interface__" : "__array_interface__";
    PyObject *interface = PyObject_GetAttrString(object, name);
    /* Our own copy, which nothing that we call can change. */
    if (interface)
        Py_SETREF(interface, PyObject_CallOneArg((PyObject *)&PyDict_Type, interface));
    if (!interface)
        return NULL;
    PyObject *shape = PyDict_GetItemString(interface, "shape"),
             *typestr = PyDict_GetItemString(interface, "typestr");
    PyObject *data = PyDict_GetItemString(interface, "data"),
             *fields = PyDict_GetItemString(interface, "descr");
    tensor *made = NULL;
    int64_t itemsize;
    dl_type type;
    if (!shape || !typestr || !data || !PyTuple_Check(data))
        PyErr_Format(PyExc_BufferError, "%s needs 'shape', 'typestr', and a tuple as 'data'", name);
    else if (is_given(PyDict_GetItemString(interface, "mask")))
        PyErr_Format(PyExc_BufferError, "an array with a mask is not supported");
    else if ((*dtype = dtype_read(typestr, "typestr", &itemsize, &type)) &&
             !(is_cuda && (dtype_refuse_objects(*dtype, "typestr") ||
                           (is_given(fields) && dtype_refuse_objects(fields, "descr")))) &&
             (made = tensor_from_sequences(shape, PyDict_GetItemString(interface, "strides"), itemsize,
                                           itemsize)))
        made->type = type;
    if (made && read_address(state, made, interface, is_cuda, stream)) {
        tensor_release(made);
        made = NULL;
    }
    Py_DECREF(interface);
    return made;
}

tensor *tensor_from_any(module_state *state, PyObject *object, intptr_t stream, bool is_written,
                        PyObject **dtype) {
    if (PyObject_HasAttrString(object, "__dlpack__"))
        return tensor_from_dlpack(object, stream, is_written);
    if (PyObject_HasAttrString(object, "__cuda_array_interface__"))
        return tensor_from_interface(state, object, true, stream, dtype);
    PyErr_Format(PyExc_BufferError, "%s has neither __dlpack__ nor __cuda_array_interface__",
                 Py_TYPE(object)->tp_name);
    return NULL;
}
