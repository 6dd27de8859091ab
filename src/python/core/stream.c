#include "python/core/core.h"

DEFINE_RELEASE(stream)

PyObject *stream_wrap(module_state *state, cupric_stream *stream, PyObject *owner) {
    if (stream == cupric_stream_default() || stream == cupric_stream_per_thread())
        return Py_NewRef(stream == cupric_stream_default() ? state->legacy_stream : state->per_thread_stream);
    return core_keeping(core_wrap(state, state->stream, stream, release_stream), STREAM_OWNER, owner);
}

int stream_set_up(PyObject *module, module_state *state) {
    if (!(state->legacy_stream = core_wrap(state, state->stream, cupric_stream_default(), NULL)) ||
        !(state->per_thread_stream = core_wrap(state, state->stream, cupric_stream_per_thread(), NULL)) ||
        PyModule_AddObjectRef(module, "LEGACY_DEFAULT_STREAM", state->legacy_stream))
        return -1;
    return PyModule_AddObjectRef(module, "PER_THREAD_DEFAULT_STREAM", state->per_thread_stream);
}

PyObject *stream_default(module_state *state) {
    const char *choice = getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM");
    return choice && strtol(choice, NULL, 10) ? state->per_thread_stream : state->legacy_stream;
}

static PyObject *wrap_handle(module_state *state, PyObject *number, PyObject *owner) {
    SCOPE(state);
    void *handle;
    cupric_stream *stream;
    if (core_address(number, "Stream", "handle", &handle) || FAILS(cupric_stream_wrap(handle, &stream)))
        return NULL;
    return stream_wrap(state, stream, owner);
}

static PyObject *from_protocol(module_state *state, PyObject *object) {
    PyObject *answer = core_optional_attribute(object, "__cuda_stream__"), *made = NULL;
    if (!answer && !PyErr_Occurred())
        PyErr_Format(
            PyExc_TypeError, "stream must be a Stream, a GraphBuilder or have __cuda_stream__, not %s%s",
            Py_TYPE(object)->tp_name, object == Py_None ? "; the default one is Device.default_stream" : "");
    /* At first the protocol was an attribute. */
    if (answer && PyCallable_Check(answer))
        Py_SETREF(answer, PyObject_CallNoArgs(answer));
    if (answer && PyList_Check(answer))
        Py_SETREF(answer, PyList_AsTuple(answer));
    if (!answer)
        return NULL;
    if (PyTuple_Check(answer) && PyTuple_GET_SIZE(answer) == 2 && PyLong_Check(PyTuple_GET_ITEM(answer, 0)) &&
        PyObject_Not(PyTuple_GET_ITEM(answer, 0)) == 1)
        made = wrap_handle(state, PyTuple_GET_ITEM(answer, 1), object);
    else
        PyErr_Format(PyExc_RuntimeError, "__cuda_stream__ must return the version 0 and a handle, not %R",
                     answer);
    Py_DECREF(answer);
    return made;
}

cupric_stream *borrow_stream(scope *here, PyObject *object) {
    if (Py_IS_TYPE(object, here->state->stream))
        return borrow_self(here, object);
    if (Py_IS_TYPE(object, here->state->graph_builder))
        return core_open(object) ? borrow_self(here, as_core(object)->kept[BUILDER_STREAM]) : NULL;
    PyObject *made = from_protocol(here->state, object);
    cupric_stream *stream = made ? borrow_self(here, made) : NULL;
    Py_XDECREF(made);
    return stream;
}

PyObject *borrowed_stream_owner(const scope *here) {
    return here->borrowed[here->count - 1]->kept[STREAM_OWNER];
}

static PyObject *from_handle(PyObject *type, ARGUMENTS) {
    BIND("from_handle", 1, 0, "handle");
    return wrap_handle(core_state((PyTypeObject *)type), bound[0], NULL);
}

static PyObject *stream_close(PyObject *self, PyObject *unused UNUSED) {
    /* The default streams' objects are shared, so nobody may close them for the others. */
    return as_core(self)->release ? core_close(self, NULL) : Py_NewRef(Py_None);
}

static PyObject *synchronise(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    return NONE_UNLESS(!stream || FAILS(cupric_stream_sync(stream)));
}

static PyObject *record(PyObject *self, ARGUMENTS) {
    BIND("record", 2, 3, "event", "options");
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    cupric_event *event;
    unsigned flags;
    if (stream && is_given(bound[0])) {
        if (is_given(bound[1]) &&
            PyErr_WarnEx(PyExc_UserWarning, "options is ignored, as it is only for a new event", 1))
            return NULL;
        event = borrow(&here, here.state->event, bound[0], "event");
        return !event || FAILS(cupric_stream_record(stream, event)) ? NULL : Py_NewRef(bound[0]);
    }
    if (!stream || core_flags(bound[1], "EventOptions", &flags) ||
        FAILS(cupric_stream_mark(stream, flags, &event)))
        return NULL;
    return event_wrap(here.state, event);
}

static PyObject *stream_wait(PyObject *self, ARGUMENTS) {
    BIND("wait", 1, 0, "event_or_stream");
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    if (stream && Py_IS_TYPE(bound[0], here.state->event)) {
        cupric_event *event = borrow_self(&here, bound[0]);
        return NONE_UNLESS(!event || FAILS(cupric_stream_wait(stream, event)));
    }
    if (stream && !Py_IS_TYPE(bound[0], here.state->stream) &&
        !PyObject_HasAttrString(bound[0], "__cuda_stream__"))
        return PyErr_Format(PyExc_ValueError, "only an Event or a stream can be waited for, not %s",
                            Py_TYPE(bound[0])->tp_name);
    cupric_stream *other = stream ? borrow_stream(&here, bound[0]) : NULL;
    return NONE_UNLESS(!other || FAILS(cupric_stream_follow(stream, other)));
}

static PyObject *create_graph_builder(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    return stream ? graph_builder_create(&here, stream) : NULL;
}

static void *handle_of(PyObject *self) {
    return core_peek(self) ? cupric_stream_handle(core_peek(self)) : NULL;
}

static PyObject *stream_protocol(PyObject *self, PyObject *unused UNUSED) {
    return core_open(self) ? Py_BuildValue("(iN)", 0, PyLong_FromVoidPtr(handle_of(self))) : NULL;
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_driver_handle(as_core(self)->state, "CUstream", handle_of(self));
}

static PyObject *get_owner(PyObject *self, void *wants_device) {
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    void *context;
    cupric_device *device;
    if (!stream || FAILS(cupric_stream_context(stream, &context, &device)))
        return NULL;
    return wants_device ? device_wrap(here.state, device) : context_wrap(here.state, context, device);
}

static PyObject *get_priority(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    int priority;
    return !stream || FAILS(cupric_stream_priority(stream, &priority)) ? NULL : PyLong_FromLong(priority);
}

static PyObject *get_is_nonblocking(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_self(&here, self);
    unsigned flags;
    return !stream || FAILS(cupric_stream_flags(stream, &flags))
               ? NULL
               : PyBool_FromLong(!(flags & CUPRIC_STREAM_BLOCKING));
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    return core_compare(self, other, operation, handle_of);
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, handle_of(self));
}

static PyObject *stream_repr(PyObject *self) {
    return core_format("<Stream handle=0x%zx>", (size_t)handle_of(self));
}

static PyMethodDef methods[] = {
    CALL_AS(METH_CLASS, "from_handle", from_handle, "$type, handle",
            "Borrows a stream, which must outlive the result."),
    PLAIN("sync", synchronise, "Waits for the queued work."),
    CALL("record", record, "$self, event=None, options=None",
         "Records an Event, or a new one, and returns it."),
    CALL("wait", stream_wait, "$self, event_or_stream", "Makes later work wait for that. Does not block."),
    PLAIN("create_graph_builder", create_graph_builder, "A GraphBuilder that captures this stream."),
    PLAIN("close", stream_close, "Gives the stream up. Queued work still runs."),
    PLAIN("__cuda_stream__", stream_protocol, "The protocol's version, 0, and the stream's address."),
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUstream; null once closed."},
    GETTER("device", get_owner, true),
    GETTER("context", get_owner, false),
    GETTER("priority", get_priority, 0),
    GETTER("is_nonblocking", get_is_nonblocking, 0),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class stream_class = {
    "cupric.core.Stream",
    "Device.create_stream() gives a queue of work that runs in order.",
    .slots = (PyType_Slot[]){{Py_tp_repr, stream_repr},
                             {Py_tp_richcompare, compare},
                             {Py_tp_hash, hash},
                             {Py_tp_methods, methods},
                             {Py_tp_getset, getters},
                             {0}},
};
