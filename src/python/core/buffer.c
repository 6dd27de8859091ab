#include "python/core/core.h"

PyObject *buffer_allocate(module_state *state, cupric_device *device, size_t size, cupric_stream *stream) {
    cupric_buffer *buffer;
    cupric_status status;
    cupric_stream_retain(stream);
    DETACHED(status = cupric_buffer_create(device, size, stream, &buffer); cupric_stream_release(stream));
    if (status != CUPRIC_OK)
        return raise_status(state, status);
    PyObject *made = core_wrap(state->buffer, buffer);
    if (!made)
        cupric_buffer_release(buffer);
    return made;
}

static void release(PyObject *self) {
    cupric_buffer *buffer = core_take(self);
    if (buffer)
        DETACHED(cupric_buffer_release(buffer));
}

static void buffer_dealloc(PyObject *self) {
    release(self);
    free_instance(self);
}

static PyObject *buffer_close(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"stream"};
    static const signature expected = {"close", names, .count = 1, .positional = 1, .optional = 1};
    PyObject *given;
    if (arguments_bind(&expected, args, nargs, keywords, &given))
        return NULL;
    cupric_buffer *buffer = ((core_object *)self)->pointer;
    if (buffer && given && given != Py_None) {
        cupric_stream *stream = core_unwrap(state_of(self)->stream, given, "stream");
        if (!stream)
            return NULL;
        cupric_buffer_set_stream(buffer, stream);
    }
    release(self);
    Py_RETURN_NONE;
}

static PyObject *buffer_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    return core_open(self) ? Py_NewRef(self) : NULL;
}

static PyObject *buffer_exit(PyObject *self, PyObject *unused) {
    (void)unused;
    release(self);
    Py_RETURN_FALSE;
}

/* One byte from an integer, or the bytes of a buffer. A pattern that is too long is left to the core to
 * refuse. */
static int read_pattern(PyObject *value, unsigned char pattern[4], size_t *size) {
    if (PyLong_Check(value)) {
        *size = 1;
        return PyArg_Parse(value, "b", pattern) ? 0 : -1;
    }
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0)
        return -1;
    *size = (size_t)view.len;
    memcpy(pattern, view.buf, *size < 4 ? *size : 4);
    PyBuffer_Release(&view);
    return 0;
}

static PyObject *fill(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"value", "stream"};
    static const signature expected = {"fill", names, .count = 2, .positional = 1};
    PyObject *bound[2];
    unsigned char pattern[4];
    size_t size;
    if (arguments_bind(&expected, args, nargs, keywords, bound) || read_pattern(bound[0], pattern, &size))
        return NULL;
    cupric_buffer *buffer = core_open(self);
    cupric_stream *stream = buffer ? core_unwrap(state_of(self)->stream, bound[1], "stream") : NULL;
    if (!stream)
        return NULL;
    cupric_status status;
    cupric_buffer_retain(buffer);
    cupric_stream_retain(stream);
    DETACHED(status = cupric_buffer_fill(buffer, 0, cupric_buffer_size(buffer), pattern, size, stream);
             cupric_buffer_release(buffer); cupric_stream_release(stream));
    return none_or_raise(state_of(self), status);
}

static PyObject *copy(module_state *state, PyObject *to_object, PyObject *from_object,
                      PyObject *stream_object) {
    cupric_buffer *to = core_unwrap(state->buffer, to_object, "dst");
    cupric_buffer *from = to ? core_unwrap(state->buffer, from_object, "src") : NULL;
    cupric_stream *stream = from ? core_unwrap(state->stream, stream_object, "stream") : NULL;
    if (!stream)
        return NULL;
    size_t size = cupric_buffer_size(from);
    if (size != cupric_buffer_size(to))
        return PyErr_Format(PyExc_ValueError, "cannot copy a buffer of %zu bytes to one of %zu", size,
                            cupric_buffer_size(to));
    cupric_status status;
    cupric_buffer_retain(to);
    cupric_buffer_retain(from);
    cupric_stream_retain(stream);
    DETACHED(status = cupric_buffer_copy(to, 0, from, 0, size, stream); cupric_buffer_release(to);
             cupric_buffer_release(from); cupric_stream_release(stream));
    return none_or_raise(state, status);
}

static PyObject *copy_from(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"src", "stream"};
    static const signature expected = {"copy_from", names, .count = 2, .positional = 1};
    PyObject *bound[2];
    return arguments_bind(&expected, args, nargs, keywords, bound)
               ? NULL
               : copy(state_of(self), self, bound[0], bound[1]);
}

static PyObject *allocate_like(PyObject *self, PyObject *stream_object) {
    const cupric_buffer *buffer = core_open(self);
    cupric_stream *stream = buffer ? core_unwrap(state_of(self)->stream, stream_object, "stream") : NULL;
    return stream ? buffer_allocate(state_of(self), cupric_buffer_device(buffer), cupric_buffer_size(buffer),
                                    stream)
                  : NULL;
}

static PyObject *copy_to(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"dst", "stream"};
    static const signature expected = {"copy_to", names, .count = 2, .positional = 1, .optional = 1};
    PyObject *bound[2];
    if (arguments_bind(&expected, args, nargs, keywords, bound))
        return NULL;
    PyObject *to = bound[0] && bound[0] != Py_None ? Py_NewRef(bound[0]) : allocate_like(self, bound[1]);
    PyObject *done = to ? copy(state_of(self), to, self, bound[1]) : NULL;
    if (!done)
        Py_CLEAR(to);
    Py_XDECREF(done);
    return to;
}

static PyObject *get_handle(PyObject *self, void *unused) {
    (void)unused;
    const cupric_buffer *buffer = ((core_object *)self)->pointer;
    return PyLong_FromVoidPtr(buffer ? cupric_buffer_address(buffer) : NULL);
}

static PyObject *get_size(PyObject *self, void *unused) {
    (void)unused;
    const cupric_buffer *buffer = ((core_object *)self)->pointer;
    return PyLong_FromSize_t(buffer ? cupric_buffer_size(buffer) : 0);
}

static PyObject *get_device_id(PyObject *self, void *unused) {
    (void)unused;
    const cupric_buffer *buffer = core_open(self);
    return buffer ? PyLong_FromLong(cupric_device_ordinal(cupric_buffer_device(buffer))) : NULL;
}

static PyMethodDef methods[] = {
    {"close", METHOD(buffer_close), METH_FASTCALL | METH_KEYWORDS,
     "close($self, stream=None)\n--\n\nFrees the memory after the work on `stream`; by default the one it "
     "was allocated on."},
    {"fill", METHOD(fill), METH_FASTCALL | METH_KEYWORDS,
     "fill($self, value, *, stream)\n--\n\nQueues a fill with one byte, or with a buffer of 1, 2 or 4."},
    {"copy_from", METHOD(copy_from), METH_FASTCALL | METH_KEYWORDS,
     "copy_from($self, src, *, stream)\n--\n\nQueues a copy from a Buffer of the same size."},
    {"copy_to", METHOD(copy_to), METH_FASTCALL | METH_KEYWORDS,
     "copy_to($self, dst=None, *, stream)\n--\n\nQueues a copy to a Buffer of the same size, or a new one, "
     "and returns that."},
    {"__enter__", buffer_enter, METH_NOARGS, "__enter__($self)\n--\n\nGives the buffer itself."},
    {"__exit__", buffer_exit, METH_VARARGS, "__exit__($self, /, *exception)\n--\n\nCloses the buffer."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The device address; 0 once closed."},
    {.name = "size", .get = get_size, .doc = "In bytes; 0 once closed."},
    {.name = "device_id", .get = get_device_id},
    {.name = "is_closed", .get = core_get_is_closed},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device.allocate() gives a range of device memory."},
    {Py_tp_new, core_refuse_new},
    {Py_tp_dealloc, buffer_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec buffer_spec = {"cupric.core.Buffer", sizeof(core_object), 0, FINAL_FLAGS, slots};
