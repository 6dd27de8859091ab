#include "python/io/regions.h"

#include "python/bindings/convert.h"

void regions_release(regions *all) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].buffer)
            core_drop_hold(all->items[i].buffer);
        tensor_release(all->items[i].array);
        PyBuffer_Release(&all->items[i].view);
    }
    PyMem_Free(all->items);
}

static int note_device(regions *all, dl_device device) {
    if (device.type == DL_CPU)
        return 0;
    const cupric_device *current = device.type == DL_CUDA ? NULL : device_from(all->state, NULL);
    int ordinal = current ? cupric_device_ordinal(current) : device.id;
    if (!PyErr_Occurred() && (unsigned)ordinal >= COUNT_OF(all->must_wait))
        PyErr_Format(PyExc_ValueError, "there is no device %d", ordinal);
    if (PyErr_Occurred())
        return -1;
    all->must_wait[ordinal] = true;
    return 0;
}

static int hold_buffer(regions *all, PyObject *object, region *held) {
    cupric_buffer *buffer = core_hold(object);
    dl_device device;
    if (!buffer)
        return -1;
    held->buffer = as_core(object);
    held->address = cupric_buffer_address(buffer);
    held->size = cupric_buffer_size(buffer);
    if (all->stream)
        return order_streams(all->state, (intptr_t)cupric_stream_handle(all->stream), 0, buffer);
    return buffer_dl_device(object, &device) ? -1 : note_device(all, device);
}

static int hold_bytes(const regions *all, PyObject *object, region *held) {
    if (PyObject_GetBuffer(object, &held->view, PyBUF_FULL_RO) < 0)
        return -1;
    if (!PyBuffer_IsContiguous(&held->view, 'C')) {
        PyErr_Format(PyExc_ValueError, "the array is not contiguous in C's order");
        return -1;
    }
    if (all->are_written && held->view.readonly) {
        PyErr_Format(PyExc_ValueError, "cannot read into memory that is read-only");
        return -1;
    }
    if (holds_objects(&held->view)) {
        PyErr_Format(PyExc_ValueError, "the array holds Python objects, not their values");
        return -1;
    }
    held->address = held->view.buf;
    held->size = (size_t)held->view.len;
    return 0;
}

static int hold_array(regions *all, PyObject *object, region *held) {
    intptr_t stream = all->stream ? (intptr_t)cupric_stream_handle(all->stream) : NO_ORDERING;
    PyObject *dtype = NULL;
    held->array =
        tensor_from_any(all->state, object, stream ? stream : LEGACY_STREAM, all->are_written, &dtype);
    Py_XDECREF(dtype);
    /* NumPy has types that DLPack lacks. */
    if (!held->array && PyErr_ExceptionMatches(PyExc_BufferError) && PyObject_CheckBuffer(object)) {
        PyErr_Clear();
        return hold_bytes(all, object, held);
    }
    int64_t count, least, greatest;
    if (!held->array || tensor_measure(held->array, &count, &least, &greatest))
        return -1;
    if (!tensor_is_contiguous(held->array, true)) {
        PyErr_Format(PyExc_ValueError, "the array is not contiguous in C's order");
        return -1;
    }
    if (all->are_written && held->array->is_copy)
        return fail_at(NAMED("into"), PyExc_BufferError, "lends only a copy, so a read would not change it");
    if (all->are_written && held->array->is_readonly) {
        PyErr_Format(PyExc_ValueError, "cannot read into memory that is read-only");
        return -1;
    }
    held->address = held->array->address;
    held->size = (size_t)(count * held->array->itemsize);
    return note_device(all, held->array->device);
}

static int hold(regions *all, PyObject *object, region *held) {
    if (PyObject_TypeCheck(object, all->state->buffer))
        return hold_buffer(all, object, held);
    if (PyObject_HasAttrString(object, "__dlpack__") ||
        PyObject_HasAttrString(object, "__cuda_array_interface__"))
        return hold_array(all, object, held);
    if (PyObject_CheckBuffer(object))
        return hold_bytes(all, object, held);
    PyErr_Format(PyExc_TypeError,
                 "the memory must be a Buffer, a DLPack tensor or bytes-like, or a list of those, not %s",
                 Py_TYPE(object)->tp_name);
    return -1;
}

/* The object whose memory this is, below any memoryviews and NumPy views. */
static PyObject *owner_of(PyObject *object) {
    enum { MOST_VIEWS = 16 };
    Py_INCREF(object);
    for (int i = 0; i < MOST_VIEWS && PyObject_CheckBuffer(object) && !PyBytes_CheckExact(object); i++) {
        PyObject *below = core_optional_attribute(object, PyMemoryView_Check(object) ? "obj" : "base");
        if (!is_given(below)) {
            Py_XDECREF(below);
            break;
        }
        Py_SETREF(object, below);
    }
    return object;
}

/* Finding out for certain takes up to milliseconds. So memory of unknown origin is suspected only for a
 * write, since programs seldom read into a mapping that Python did not make. */
static int note_origin(regions *all, PyObject *object, const region *held) {
    if (held->array && held->array->device.type == DL_CUDA)
        return 0;
    PyObject *owner = owner_of(object);
    const char *type = Py_TYPE(owner)->tp_name;
    bool is_allocated =
        PyBytes_Check(owner) || PyByteArray_Check(owner) || strcmp(type, "numpy.ndarray") == 0 ||
        (held->buffer && held->buffer->retained[BUFFER_RESOURCE] && !held->buffer->release_calls_python);
    all->may_map_files |= all->are_written ? strcmp(type, "mmap.mmap") == 0 : !is_allocated;
    Py_DECREF(owner);
    return PyErr_Occurred() ? -1 : 0;
}

int regions_hold(regions *all, PyObject *objects) {
    if (!(all->items = PyMem_Calloc((size_t)PyTuple_GET_SIZE(objects) + 1, sizeof *all->items))) {
        PyErr_NoMemory();
        return -1;
    }
    while (all->count < (size_t)PyTuple_GET_SIZE(objects)) {
        size_t at = all->count++;
        PyObject *object = PyTuple_GET_ITEM(objects, at);
        if (hold(all, object, &all->items[at]) || note_origin(all, object, &all->items[at]))
            return -1;
    }
    return 0;
}

cupric_status regions_wait(const regions *all) {
    if (all->stream)
        return cupric_stream_sync(all->stream);
    cupric_status status = CUPRIC_OK;
    for (size_t i = 0; i < COUNT_OF(all->must_wait) && status == CUPRIC_OK; i++) {
        cupric_device *device;
        if (all->must_wait[i] && (status = cupric_device_get((int)i, &device)) == CUPRIC_OK)
            status = cupric_device_sync(device);
    }
    return status;
}
