#include "python/core/core.h"

/// from cupric.core._classes.context import Context
/// @final
/// class Event(Object):
///     "Stream.record() marks a point in a stream's work. Subtracting two gives milliseconds."
///     __module__ = "cupric.core"
///     def __sub__(self, value: Event, /) -> float: ...
///     def __rsub__(self, value: Event, /) -> float: ...

DEFINE_RELEASE(event)

PyObject *event_wrap(module_state *state, cupric_event *event) {
    return core_wrap(state, state->event, event, release_event);
}

/// def sync(self) -> None:
///     "Waits for the work before the event."
static PyObject *synchronise(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_event *event = hold_object(&here, self);
    return event ? none_or_null(CALL_WITHOUT_GIL(here.state, cupric_event_sync(event))) : NULL;
}

/// def close(self) -> None:
///     "Gives the event up."
static PyObject *event_close(PyObject *self) {
    core_close(self);
    Py_RETURN_NONE;
}

/// @property
/// def is_closed(self) -> bool: ...
static PyObject *get_is_closed(PyObject *self) {
    return PyBool_FromLong(as_core(self)->is_closed);
}

/// @property
/// def is_done(self) -> bool: ...
static PyObject *get_is_done(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    cupric_event *event = hold_object(&here, self);
    bool is_done;
    if (!event || CALL_WITHOUT_GIL(here.state, cupric_event_is_done(event, &is_done)))
        return NULL;
    return PyBool_FromLong(is_done);
}

static PyObject *has_flag(PyObject *self, unsigned flag) {
    const cupric_event *event = core_require_open(self);
    return event ? PyBool_FromLong(cupric_event_flags(event) & flag) : NULL;
}

/// @property
/// def is_timing_enabled(self) -> bool: ...
static PyObject *get_is_timing_enabled(PyObject *self) {
    return has_flag(self, CUPRIC_EVENT_TIMING);
}

/// @property
/// def is_blocking_sync(self) -> bool: ...
static PyObject *get_is_blocking_sync(PyObject *self) {
    return has_flag(self, CUPRIC_EVENT_BLOCKING_SYNC);
}

/// @property
/// def is_ipc_enabled(self) -> bool: ...
static PyObject *get_is_ipc_enabled(PyObject *self) {
    return core_require_open(self) ? Py_NewRef(Py_False) : NULL;
}

/// @property
/// def device(self) -> Device: ...
static PyObject *get_device(PyObject *self) {
    const cupric_event *event = core_require_open(self);
    return event ? device_wrap(as_core(self)->state, cupric_event_device(event)) : NULL;
}

/// @property
/// def context(self) -> Context: ...
static PyObject *get_context(PyObject *self) {
    const cupric_event *event = core_require_open(self);
    if (!event)
        return NULL;
    return context_wrap(as_core(self)->state, cupric_event_context(event), cupric_event_device(event));
}

static void *handle_of(PyObject *self) {
    return core_peek(self) ? cupric_event_handle(core_peek(self)) : NULL;
}

/// @property
/// def handle(self) -> driver.CUevent:
///     "Null once closed."
static PyObject *get_handle(PyObject *self) {
    return core_handle(as_core(self)->state, "CUevent", handle_of(self));
}

static PyObject *subtract(PyObject *later, PyObject *earlier) {
    if (!Py_IS_TYPE(later, Py_TYPE(earlier)))
        Py_RETURN_NOTIMPLEMENTED;
    SCOPE(here, as_core(later)->state);
    cupric_event *end = hold_object(&here, later), *start = end ? hold_object(&here, earlier) : NULL;
    float milliseconds;
    if (!start || CALL_WITHOUT_GIL(here.state, cupric_event_elapsed(start, end, &milliseconds)))
        return NULL;
    return PyFloat_FromDouble(milliseconds);
}

static PyObject *repr(PyObject *self) {
    return core_format("<Event handle=0x%zx>", (size_t)handle_of(self));
}

#include "generated/python/core/event.h"

const core_class event_class = {
    DECLARED_Event,
    .slots = (PyType_Slot[]){{Py_tp_repr, repr}, {Py_nb_subtract, subtract}, {0}},
};
