#include "python/core/core.h"

PyObject *stream_wrap(module_state *state, cupric_stream *stream) {
    PyObject *made = core_wrap(state->stream, stream);
    if (!made)
        cupric_stream_release(stream);
    return made;
}

static void release(PyObject *self) {
    /* The default stream's object is shared, so nobody may close it for the others. */
    if (((core_object *)self)->pointer == cupric_stream_default())
        return;
    cupric_stream *stream = core_take(self);
    if (stream)
        DETACHED(cupric_stream_release(stream));
}

static void stream_dealloc(PyObject *self) {
    release(self);
    free_instance(self);
}

static PyObject *stream_close(PyObject *self, PyObject *unused) {
    (void)unused;
    release(self);
    Py_RETURN_NONE;
}

static PyObject *synchronise(PyObject *self, PyObject *unused) {
    (void)unused;
    cupric_stream *stream = core_open(self);
    if (!stream)
        return NULL;
    cupric_status status;
    cupric_stream_retain(stream);
    DETACHED(status = cupric_stream_sync(stream); cupric_stream_release(stream));
    return none_or_raise(state_of(self), status);
}

static PyObject *stream_protocol(PyObject *self, PyObject *unused) {
    (void)unused;
    const cupric_stream *stream = core_open(self);
    return stream ? Py_BuildValue("(iN)", 0, PyLong_FromVoidPtr(cupric_stream_handle(stream))) : NULL;
}

static PyObject *get_handle(PyObject *self, void *unused) {
    (void)unused;
    const cupric_stream *stream = ((core_object *)self)->pointer;
    return core_driver_handle(state_of(self), "CUstream", stream ? cupric_stream_handle(stream) : NULL);
}

static PyMethodDef methods[] = {
    {"sync", synchronise, METH_NOARGS, "sync($self)\n--\n\nWaits for the queued work."},
    {"close", stream_close, METH_NOARGS, "close($self)\n--\n\nGives the stream up. Queued work still runs."},
    {"__cuda_stream__", stream_protocol, METH_NOARGS,
     "__cuda_stream__($self)\n--\n\nThe protocol's version, 0, and the stream's address."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUstream; null once closed."},
    {.name = "is_closed", .get = core_get_is_closed},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device.create_stream() gives a queue of work that runs in order."},
    {Py_tp_new, core_refuse_new},
    {Py_tp_dealloc, stream_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec stream_spec = {"cupric.core.Stream", sizeof(core_object), 0, FINAL_FLAGS, slots};
