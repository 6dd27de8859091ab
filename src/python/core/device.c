#include "python/core/core.h"

static cupric_device *device_of(PyObject *self) {
    return ((core_object *)self)->pointer;
}

static PyObject *device_wrap(module_state *state, cupric_device *device) {
    PyObject *key = PyLong_FromLong(cupric_device_ordinal(device));
    if (!key)
        return NULL;
    PyObject *only = Py_XNewRef(PyDict_GetItem(state->devices, key));
    if (!only && (only = core_wrap(state->device, device)))
        Py_SETREF(only, Py_XNewRef(PyDict_SetDefault(state->devices, key, only)));
    Py_DECREF(key);
    return only;
}

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *id = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:Device", (char *[]){"device_id", NULL}, &id))
        return NULL;
    if (Py_IS_TYPE(id, type))
        return Py_NewRef(id);
    size_t ordinal = 0;
    if (id != Py_None && core_size(id, "device_id", &ordinal))
        return NULL;
    if (ordinal > INT_MAX)
        return PyErr_Format(PyExc_ValueError, "there is no device %R", id);
    cupric_device *device;
    cupric_status status;
    DETACHED(status =
                 id == Py_None ? cupric_device_current(&device) : cupric_device_get((int)ordinal, &device));
    module_state *state = PyType_GetModuleState(type);
    return status == CUPRIC_OK ? device_wrap(state, device) : raise_status(state, status);
}

static PyObject *get_all_devices(PyObject *type, PyObject *unused) {
    (void)unused;
    int count;
    cupric_status status;
    DETACHED(status = cupric_device_count(&count));
    if (status != CUPRIC_OK)
        return raise_status(PyType_GetModuleState((PyTypeObject *)type), status);
    PyObject *devices = PyTuple_New(count);
    for (int i = 0; devices && i < count; i++) {
        PyObject *device = PyObject_CallFunction(type, "i", i);
        PyTuple_SET_ITEM(devices, i, device);
        if (!device)
            Py_CLEAR(devices);
    }
    return devices;
}

static PyObject *run(PyObject *self, cupric_status (*action)(cupric_device *)) {
    cupric_status status;
    DETACHED(status = action(device_of(self)));
    return none_or_raise(state_of(self), status);
}

static PyObject *set_current(PyObject *self, PyObject *unused) {
    (void)unused;
    return run(self, cupric_device_set_current);
}

static PyObject *synchronise(PyObject *self, PyObject *unused) {
    (void)unused;
    return run(self, cupric_device_sync);
}

static int read_stream_options(PyObject *options, cupric_stream_options *result) {
    PyObject *nonblocking = PyObject_GetAttrString(options, "nonblocking");
    PyObject *priority = nonblocking ? PyObject_GetAttrString(options, "priority") : NULL;
    if (!priority && PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Format(PyExc_TypeError, "options must be a StreamOptions, not %s", Py_TYPE(options)->tp_name);
    int blocking = priority ? PyObject_Not(nonblocking) : -1;
    bool ok = blocking >= 0 && (priority == Py_None || PyArg_Parse(priority, "i", &result->priority));
    result->flags = blocking > 0 ? CUPRIC_STREAM_BLOCKING : 0;
    Py_XDECREF(priority);
    Py_XDECREF(nonblocking);
    return ok ? 0 : -1;
}

static PyObject *create_stream(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"options"};
    static const signature expected = {"create_stream", names, .count = 1, .optional = 1};
    PyObject *given;
    cupric_stream_options options = {.struct_size = sizeof options};
    if (arguments_bind(&expected, args, nargs, keywords, &given) ||
        (given && given != Py_None && read_stream_options(given, &options)))
        return NULL;
    cupric_stream *stream;
    cupric_status status;
    DETACHED(status = cupric_stream_create(device_of(self), &options, &stream));
    return status == CUPRIC_OK ? stream_wrap(state_of(self), stream) : raise_status(state_of(self), status);
}

static PyObject *allocate(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"size", "stream"};
    static const signature expected = {"allocate", names, .count = 2, .positional = 1};
    PyObject *bound[2];
    size_t size;
    if (arguments_bind(&expected, args, nargs, keywords, bound) || core_size(bound[0], "size", &size))
        return NULL;
    cupric_stream *stream = core_unwrap(state_of(self)->stream, bound[1], "stream");
    return stream ? buffer_allocate(state_of(self), device_of(self), size, stream) : NULL;
}

static PyObject *device_int(PyObject *self) {
    return PyLong_FromLong(cupric_device_ordinal(device_of(self)));
}

static PyObject *get_id(PyObject *self, void *unused) {
    (void)unused;
    return device_int(self);
}

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    return text_from(cupric_device_name(device_of(self)));
}

static PyObject *get_arch(PyObject *self, void *unused) {
    (void)unused;
    return PyUnicode_FromFormat("%d", cupric_device_arch(device_of(self)));
}

static PyObject *get_default_stream(PyObject *self, void *unused) {
    (void)unused;
    return Py_NewRef(state_of(self)->default_stream);
}

static PyObject *device_repr(PyObject *self) {
    return PyUnicode_FromFormat("<Device %d (%s)>", cupric_device_ordinal(device_of(self)),
                                cupric_device_name(device_of(self)));
}

static PyMethodDef methods[] = {
    {"get_all_devices", get_all_devices, METH_NOARGS | METH_CLASS,
     "get_all_devices($type)\n--\n\nEvery device."},
    {"set_current", set_current, METH_NOARGS,
     "set_current($self)\n--\n\nMakes the primary context current on this thread."},
    {"sync", synchronise, METH_NOARGS, "sync($self)\n--\n\nWaits for all work on the device."},
    {"create_stream", METHOD(create_stream), METH_FASTCALL | METH_KEYWORDS,
     "create_stream($self, *, options=None)\n--\n\nA new Stream."},
    {"allocate", METHOD(allocate), METH_FASTCALL | METH_KEYWORDS,
     "allocate($self, size, *, stream)\n--\n\nA Buffer of `size` bytes, ready in the order of `stream`."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "device_id", .get = get_id},
    {.name = "name", .get = get_name},
    {.name = "arch", .get = get_arch, .doc = "The compute capability as digits: '90' for sm_90."},
    {.name = "default_stream", .get = get_default_stream},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device(device_id=None)\n--\n\nA device; by default the current one, or else the first."},
    {Py_tp_new, device_new},
    {Py_tp_repr, device_repr},
    {Py_nb_int, device_int},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec device_spec = {"cupric.core.Device", sizeof(core_object), 0, FINAL_FLAGS, slots};
