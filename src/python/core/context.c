/* Context, which only names a CUcontext. Its tag is the device's ordinal. */
#include "python/core/core.h"

PyObject *context_wrap(module_state *state, void *context, const cupric_device *device) {
    PyObject *made = core_wrap(state, state->context, context, NULL);
    if (made)
        as_core(made)->tag = cupric_device_ordinal(device);
    return made;
}

static PyObject *context_close(PyObject *self, PyObject *unused UNUSED) {
    void *current;
    cupric_device *device;
    if (core_peek(self) && cupric_stream_context(cupric_stream_default(), &current, &device) == CUPRIC_OK &&
        current == core_peek(self))
        return PyErr_Format(PyExc_RuntimeError, "a Context cannot be closed while it is current");
    return core_close(self, NULL);
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_peek(self) ? core_driver_handle(as_core(self)->state, "CUcontext", core_peek(self))
                           : Py_NewRef(Py_None);
}

static PyObject *get_is_green(PyObject *self UNUSED, void *unused UNUSED) {
    Py_RETURN_FALSE;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    return core_compare(self, other, operation, core_peek);
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, core_peek(self));
}

static PyObject *context_repr(PyObject *self) {
    return core_format("<Context handle=0x%zx device=%d>", (size_t)core_peek(self), as_core(self)->tag);
}

static PyMethodDef methods[] = {
    PLAIN("close", context_close, "Gives up this name for the context, which lives on."),
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUcontext; None once closed."},
    GETTER("is_closed", core_get_is_closed, 0),
    GETTER("is_green", get_is_green, 0),
    {0},
};

const core_class context_class = {
    "cupric.core.Context",
    "Device.context and Stream.context give the driver's state for one device.",
    .slots = (PyType_Slot[]){{Py_tp_repr, context_repr},
                             {Py_tp_richcompare, compare},
                             {Py_tp_hash, hash},
                             {Py_tp_methods, methods},
                             {Py_tp_getset, getters},
                             {0}},
};
