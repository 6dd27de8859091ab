#include "python/core/core.h"

DEFINE_RELEASE(event)

PyObject *event_wrap(module_state *state, cupric_event *event) {
    return core_wrap(state, state->event, event, release_event);
}

static PyObject *synchronise(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_event *event = borrow_self(&here, self);
    return NONE_UNLESS(!event || FAILS(cupric_event_sync(event)));
}

static PyObject *subtract(PyObject *later, PyObject *earlier) {
    if (!Py_IS_TYPE(later, Py_TYPE(earlier)))
        Py_RETURN_NOTIMPLEMENTED;
    SCOPE(as_core(later)->state);
    cupric_event *end = borrow_self(&here, later), *start = end ? borrow_self(&here, earlier) : NULL;
    float milliseconds;
    return !start || FAILS(cupric_event_elapsed(start, end, &milliseconds))
               ? NULL
               : PyFloat_FromDouble(milliseconds);
}

static PyObject *get_is_done(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_event *event = borrow_self(&here, self);
    bool is_done;
    return !event || FAILS(cupric_event_is_done(event, &is_done)) ? NULL : PyBool_FromLong(is_done);
}

static PyObject *get_flag(PyObject *self, void *flag) {
    const cupric_event *event = core_open(self);
    return event ? PyBool_FromLong(cupric_event_flags(event) & (uintptr_t)flag) : NULL;
}

static PyObject *get_owner(PyObject *self, void *wants_device) {
    const cupric_event *event = core_open(self);
    if (!event)
        return NULL;
    return wants_device
               ? device_wrap(as_core(self)->state, cupric_event_device(event))
               : context_wrap(as_core(self)->state, cupric_event_context(event), cupric_event_device(event));
}

static void *handle_of(PyObject *self) {
    return core_peek(self) ? cupric_event_handle(core_peek(self)) : NULL;
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_driver_handle(as_core(self)->state, "CUevent", handle_of(self));
}

static PyObject *event_repr(PyObject *self) {
    return core_format("<Event handle=0x%zx>", (size_t)handle_of(self));
}

static PyMethodDef methods[] = {
    PLAIN("sync", synchronise, "Waits for the work before the event."),
    PLAIN("close", core_close, "Gives the event up."),
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUevent; null once closed."},
    GETTER("is_done", get_is_done, 0),
    GETTER("is_timing_enabled", get_flag, CUPRIC_EVENT_TIMING),
    GETTER("is_blocking_sync", get_flag, CUPRIC_EVENT_BLOCKING_SYNC),
    GETTER("is_ipc_enabled", get_flag, 0),
    GETTER("device", get_owner, true),
    GETTER("context", get_owner, false),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class event_class = {
    "cupric.core.Event",
    "Stream.record() marks a point in a stream's work. Subtracting two gives milliseconds.",
    .slots = (PyType_Slot[]){{Py_tp_repr, event_repr},
                             {Py_nb_subtract, subtract},
                             {Py_tp_methods, methods},
                             {Py_tp_getset, getters},
                             {0}},
};
