#include "python/core/core.h"

/// from cupric.core._classes import graph
/// from cupric.core._classes.context import Context
/// from cupric.core._options import EventOptions
/// from cupric.core.typing import IsStreamType
/// _AnyStream: TypeAlias = Stream | graph.GraphBuilder
/// LEGACY_DEFAULT_STREAM: Stream
/// PER_THREAD_DEFAULT_STREAM: Stream
/// @final
/// class Stream(Object):
///     "Device.create_stream() gives a queue of work that runs in order."
///     __module__ = "cupric.core"

DEFINE_RELEASE(stream)

PyObject *stream_wrap_foreign(module_state *state, cupric_stream *stream, PyObject *owner) {
    if (stream == cupric_stream_default())
        return Py_NewRef(state->legacy_stream);
    if (stream == cupric_stream_per_thread())
        return Py_NewRef(state->per_thread_stream);
    return core_retain_in(core_wrap(state, state->stream, stream, release_stream), STREAM_OWNER, owner);
}

PyObject *stream_wrap(module_state *state, cupric_stream *stream) {
    return stream_wrap_foreign(state, stream, NULL);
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

/* Streams as arguments */

static PyObject *wrap_handle(module_state *state, PyObject *number, PyObject *owner) {
    void *handle;
    cupric_stream *stream;
    if (core_address(number, "Stream", "handle", &handle) ||
        CALL_WITHOUT_GIL(state, cupric_stream_wrap(handle, &stream)))
        return NULL;
    return stream_wrap_foreign(state, stream, owner);
}

static PyObject *from_protocol(module_state *state, PyObject *object) {
    OWNED PyObject *answer = core_optional_attribute(object, "__cuda_stream__");
    if (!answer && !PyErr_Occurred())
        PyErr_Format(
            PyExc_TypeError, "stream must be a Stream, a GraphBuilder or have __cuda_stream__, not %s%s",
            Py_TYPE(object)->tp_name, object == Py_None ? "; the default one is Device.default_stream" : "");
    /* Some libraries have it as an attribute, and not as a method. */
    if (answer && PyCallable_Check(answer))
        Py_SETREF(answer, PyObject_CallNoArgs(answer));
    if (answer && PyList_Check(answer))
        Py_SETREF(answer, PyList_AsTuple(answer));
    if (!answer)
        return NULL;
    if (PyTuple_Check(answer) && PyTuple_GET_SIZE(answer) == 2 && PyLong_Check(PyTuple_GET_ITEM(answer, 0)) &&
        PyObject_Not(PyTuple_GET_ITEM(answer, 0)) == 1)
        return wrap_handle(state, PyTuple_GET_ITEM(answer, 1), object);
    return PyErr_Format(PyExc_RuntimeError, "__cuda_stream__ must return the version 0 and a handle, not %R",
                        answer);
}

cupric_stream *hold_stream(scope *here, PyObject *object) {
    const module_state *state = here->state;
    if (Py_IS_TYPE(object, state->stream))
        return hold_object(here, object);
    OWNED PyObject *stream = PyObject_TypeCheck(object, state->builder)
                                 ? PyObject_GetAttr(object, state->stream_name)
                                 : from_protocol(here->state, object);
    return !stream || core_check_type(stream, state->stream, "stream") ? NULL : hold_object(here, stream);
}

PyObject *held_stream_owner(const scope *here) {
    return here->held[here->count - 1]->retained[STREAM_OWNER];
}

/* Methods */

/// @classmethod
/// def from_handle(cls, handle: SupportsIndex) -> Stream:
///     "Borrows a stream, which must outlive the result."
static PyObject *from_handle(PyObject *type, PyObject *handle) {
    return wrap_handle(core_state((PyTypeObject *)type), handle, NULL);
}

/// def sync(self) -> None:
///     "Waits for the queued work."
static PyObject *synchronise(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    return stream ? none_or_null(CALL_WITHOUT_GIL(here.state, cupric_stream_sync(stream))) : NULL;
}

/// def record(self, event: Event | None = None, options: EventOptions | _Fields | None = None) -> Event:
///     "Records an Event, or a new one, and returns it."
static PyObject *record(PyObject *self, PyObject *event, PyObject *options) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    cupric_event *mark;
    if (!stream)
        return NULL;
    if (!is_given(event)) {
        unsigned flags;
        if (core_flags(here.state, PYTHON_EVENT_FLAGS, options, &flags) ||
            CALL_WITHOUT_GIL(here.state, cupric_stream_mark(stream, flags, &mark)))
            return NULL;
        return event_wrap(here.state, mark);
    }
    if (is_given(options) &&
        PyErr_WarnEx(PyExc_UserWarning, "options is ignored, as it is only for a new event", 1))
        return NULL;
    mark = hold_argument(&here, here.state->event, event, "event");
    if (!mark || CALL_WITHOUT_GIL(here.state, cupric_stream_record(stream, mark)))
        return NULL;
    return Py_NewRef(event);
}

/// def wait(self, event_or_stream: Event | IsStreamType) -> None:
///     "Makes later work wait for that. Does not block."
static PyObject *stream_wait(PyObject *self, PyObject *event_or_stream) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    if (!stream)
        return NULL;
    if (Py_IS_TYPE(event_or_stream, here.state->event)) {
        cupric_event *event = hold_object(&here, event_or_stream);
        return event ? none_or_null(CALL_WITHOUT_GIL(here.state, cupric_stream_wait(stream, event))) : NULL;
    }
    if (!Py_IS_TYPE(event_or_stream, here.state->stream) &&
        !PyObject_HasAttrString(event_or_stream, "__cuda_stream__"))
        return PyErr_Format(PyExc_ValueError, "only an Event or a stream can be waited for, not %s",
                            Py_TYPE(event_or_stream)->tp_name);
    cupric_stream *other = hold_stream(&here, event_or_stream);
    return other ? none_or_null(CALL_WITHOUT_GIL(here.state, cupric_stream_follow(stream, other))) : NULL;
}

/// def create_graph_builder(self) -> graph.GraphBuilder:
///     "A GraphBuilder that captures this stream."
static PyObject *create_graph_builder(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    if (!stream)
        return NULL;
    /* The builder gets a Stream of its own, so that closing this one does not affect it. */
    PyObject *owner = held_stream_owner(&here);
    return core_call(here.state, PYTHON_CREATE_GRAPH_BUILDER, "(NO)",
                     stream_wrap_foreign(here.state, cupric_stream_retain(stream), owner),
                     owner ? owner : Py_None);
}

/// def close(self) -> None:
///     "Gives the stream up. Queued work still runs."
static PyObject *stream_close(PyObject *self) {
    /* The default streams' objects are shared, so nobody may close them for the others. */
    if (as_core(self)->release)
        core_close(self);
    Py_RETURN_NONE;
}

static void *handle_of(PyObject *self) {
    return core_peek(self) ? cupric_stream_handle(core_peek(self)) : NULL;
}

/// def __cuda_stream__(self) -> tuple[int, int]:
///     "The protocol's version, 0, and the stream's address."
static PyObject *stream_protocol(PyObject *self) {
    return core_require_open(self) ? Py_BuildValue("(iN)", 0, PyLong_FromVoidPtr(handle_of(self))) : NULL;
}

/* Properties */

/// @property
/// def is_closed(self) -> bool: ...
static PyObject *get_is_closed(PyObject *self) {
    return PyBool_FromLong(as_core(self)->is_closed);
}

/// @property
/// def handle(self) -> driver.CUstream:
///     "Null once closed."
static PyObject *get_handle(PyObject *self) {
    return core_handle(as_core(self)->state, "CUstream", handle_of(self));
}

static int find_context(PyObject *self, void **context, cupric_device **device) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    return stream ? CALL_WITHOUT_GIL(here.state, cupric_stream_context(stream, context, device)) : -1;
}

/// @property
/// def device(self) -> Device: ...
static PyObject *get_device(PyObject *self) {
    void *context;
    cupric_device *device;
    return find_context(self, &context, &device) ? NULL : device_wrap(as_core(self)->state, device);
}

/// @property
/// def context(self) -> Context: ...
static PyObject *get_context(PyObject *self) {
    void *context;
    cupric_device *device;
    return find_context(self, &context, &device) ? NULL : context_wrap(as_core(self)->state, context, device);
}

/// @property
/// def priority(self) -> int: ...
static PyObject *get_priority(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    int priority;
    if (!stream || CALL_WITHOUT_GIL(here.state, cupric_stream_priority(stream, &priority)))
        return NULL;
    return PyLong_FromLong(priority);
}

/// @property
/// def is_nonblocking(self) -> bool: ...
static PyObject *get_is_nonblocking(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream = hold_object(&here, self);
    unsigned flags;
    if (!stream || CALL_WITHOUT_GIL(here.state, cupric_stream_flags(stream, &flags)))
        return NULL;
    return PyBool_FromLong(!(flags & CUPRIC_STREAM_BLOCKING));
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    return core_compare(self, other, operation, handle_of);
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, handle_of(self));
}

static PyObject *repr(PyObject *self) {
    return core_format("<Stream handle=0x%zx>", (size_t)handle_of(self));
}

#include "generated/python/core/stream.h"

const core_class stream_class = {
    DECLARED_Stream,
    .slots = (PyType_Slot[]){{Py_tp_repr, repr}, {Py_tp_richcompare, compare}, {Py_tp_hash, hash}, {0}},
};
