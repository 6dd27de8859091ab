#include "python/core/core.h"

enum { RESOURCE, PROPERTIES, CAPABILITY };

static cupric_device *device_of(PyObject *self) {
    return as_core(self)->pointer;
}

/* Starts the driver, and makes the one object for each device. Lent. */
static PyObject *all_devices(module_state *state) {
    if (state->devices)
        return state->devices;
    SCOPE(state);
    int count;
    PyObject *devices = FAILS(cupric_device_count(&count)) ? NULL : PyTuple_New(count);
    for (int i = 0; devices && i < count; i++) {
        cupric_device *device;
        PyObject *made =
            FAILS(cupric_device_get(i, &device)) ? NULL : core_wrap(state, state->device, device, NULL);
        PyTuple_SET_ITEM(devices, i, made);
        if (!made)
            Py_CLEAR(devices);
    }
    if (!devices)
        return NULL;
    if (state->devices)
        Py_DECREF(devices);
    else
        state->devices = devices;
    return state->devices;
}

PyObject *device_wrap(module_state *state, const cupric_device *device) {
    PyObject *devices = device ? all_devices(state) : NULL;
    return devices ? Py_NewRef(PyTuple_GET_ITEM(devices, cupric_device_ordinal(device))) : NULL;
}

cupric_device *device_from(module_state *state, PyObject *object) {
    if (object && Py_IS_TYPE(object, state->device))
        return device_of(object);
    int ordinal = 0;
    if ((is_given(object) && core_int(object, "device_id", &ordinal)) || !all_devices(state))
        return NULL;
    /* Once the driver has started, neither call waits for anything. */
    cupric_device *device;
    cupric_status status =
        is_given(object) ? cupric_device_get(ordinal, &device) : cupric_device_current(&device);
    return status == CUPRIC_OK ? device : (cupric_device *)raise_status(state, status);
}

static PyObject *construct(PyObject *type, PyObject *const *args, size_t flagged, PyObject *keywords) {
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    BIND("Device", 1, 1, "device_id");
    module_state *state = PyType_GetModuleState((PyTypeObject *)type);
    return device_wrap(state, device_from(state, bound[0]));
}

static PyObject *get_all_devices(PyObject *type, PyObject *unused UNUSED) {
    return Py_XNewRef(all_devices(core_state((PyTypeObject *)type)));
}

static PyObject *set_current(PyObject *self, ARGUMENTS) {
    BIND("set_current", 1, 1, "ctx");
    SCOPE(as_core(self)->state);
    if (!is_given(bound[0]))
        return NONE_UNLESS(FAILS(cupric_device_set_current(device_of(self))));
    void *context = borrow(&here, here.state->context, bound[0], "ctx"), *previous;
    cupric_device *owner;
    if (!context || FAILS(cupric_device_set_context(device_of(self), context, &previous, &owner)))
        return NULL;
    return previous ? context_wrap(here.state, previous, owner) : Py_NewRef(Py_None);
}

static PyObject *synchronise(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    return NONE_UNLESS(FAILS(cupric_device_sync(device_of(self))));
}

static PyObject *can_access_peer(PyObject *self, ARGUMENTS) {
    BIND("can_access_peer", 1, 0, "peer");
    SCOPE(as_core(self)->state);
    const cupric_device *peer = device_from(here.state, bound[0]);
    bool can;
    return !peer || FAILS(cupric_device_can_access(device_of(self), peer, &can)) ? NULL
                                                                                 : PyBool_FromLong(can);
}

static PyObject *new_stream(PyObject *self, PyObject *given) {
    SCOPE(as_core(self)->state);
    cupric_stream_options options = {.struct_size = sizeof options};
    if (is_given(given)) {
        PyObject *settings = core_settings(given, "StreamOptions", NULL);
        bool ok = settings && PyArg_ParseTuple(settings, "iI", &options.priority, &options.flags);
        Py_XDECREF(settings);
        if (!ok)
            return NULL;
    }
    cupric_stream *stream;
    return FAILS(cupric_stream_create(device_of(self), &options, &stream))
               ? NULL
               : stream_wrap(here.state, stream, NULL);
}

static PyObject *create_stream(PyObject *self, ARGUMENTS) {
    BIND("create_stream", 2, 3, "obj", "options");
    if (!is_given(bound[0]))
        return new_stream(self, bound[1]);
    if (is_given(bound[1]))
        return PyErr_Format(PyExc_ValueError, "obj and options cannot be both specified");
    SCOPE(as_core(self)->state);
    cupric_stream *stream = borrow_stream(&here, bound[0]);
    return stream ? stream_wrap(here.state, cupric_stream_retain(stream), borrowed_stream_owner(&here))
                  : NULL;
}

static PyObject *create_event(PyObject *self, ARGUMENTS) {
    BIND("create_event", 1, 1, "options");
    SCOPE(as_core(self)->state);
    unsigned flags;
    cupric_event *event;
    if (core_flags(bound[0], "EventOptions", &flags) ||
        FAILS(cupric_event_create(device_of(self), flags, &event)))
        return NULL;
    return event_wrap(here.state, event);
}

static PyObject *create_graph_builder(PyObject *self, PyObject *unused UNUSED) {
    PyObject *stream = new_stream(self, NULL);
    PyObject *builder = stream ? PyObject_CallMethod(stream, "create_graph_builder", NULL) : NULL;
    Py_XDECREF(stream);
    return builder;
}

static PyObject *get_resource(PyObject *self, void *unused UNUSED) {
    PyObject *resource = as_core(self)->kept[RESOURCE];
    if (resource && !as_core(resource)->is_closed)
        return Py_NewRef(resource);
    if ((resource = PyObject_CallOneArg((PyObject *)as_core(self)->state->device_pool, self)))
        core_keeping(self, RESOURCE, resource);
    return resource;
}

static int set_resource(PyObject *self, PyObject *value, void *unused UNUSED) {
    if (!value || !PyObject_TypeCheck(value, as_core(self)->state->resource))
        return PyErr_Format(PyExc_TypeError, "memory_resource must be a MemoryResource, not %s",
                            value ? Py_TYPE(value)->tp_name : "deleted"),
               -1;
    core_keeping(self, RESOURCE, value);
    return 0;
}

static PyObject *allocate(PyObject *self, ARGUMENTS) {
    BIND("allocate", 1, 0, "size", "stream");
    PyObject *resource = get_resource(self, NULL);
    PyObject *buffer = resource ? resource_allocate(resource, bound[0], bound[1]) : NULL;
    Py_XDECREF(resource);
    return buffer;
}

static PyObject *device_int(PyObject *self) {
    return PyLong_FromLong(cupric_device_ordinal(device_of(self)));
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    return Py_BuildValue("O(N)", Py_TYPE(self), device_int(self));
}

static PyObject *get_id(PyObject *self, void *unused UNUSED) {
    return device_int(self);
}

static PyObject *get_name(PyObject *self, void *unused UNUSED) {
    return text_from(cupric_device_name(device_of(self)));
}

static PyObject *get_arch(PyObject *self, void *unused UNUSED) {
    return PyUnicode_FromFormat("%d", cupric_device_arch(device_of(self)));
}

static PyObject *get_identifier(PyObject *self, void *is_uuid) {
    SCOPE(as_core(self)->state);
    char text[40];
    return FAILS(is_uuid ? cupric_device_uuid(device_of(self), text)
                         : cupric_device_pci_bus_id(device_of(self), text))
               ? NULL
               : text_from(text);
}

static PyObject *get_cached(PyObject *self, void *selector) {
    int slot = (int)(intptr_t)selector, arch = cupric_device_arch(device_of(self));
    module_state *state = as_core(self)->state;
    PyObject *found = Py_XNewRef(as_core(self)->kept[slot]);
    if (found)
        return found;
    found = slot == PROPERTIES ? core_wrap(state, state->device_properties, device_of(self), NULL)
                               : core_call("_results", "ComputeCapability", "(ii)", arch / 10, arch % 10);
    core_keeping(self, slot, found);
    return found;
}

static PyObject *get_context(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    void *context;
    return FAILS(cupric_device_context(device_of(self), &context))
               ? NULL
               : context_wrap(here.state, context, device_of(self));
}

static PyObject *get_default_stream(PyObject *self, void *unused UNUSED) {
    return Py_NewRef(stream_default(as_core(self)->state));
}

static PyObject *device_repr(PyObject *self) {
    return PyUnicode_FromFormat("<Device %d (%s)>", cupric_device_ordinal(device_of(self)),
                                cupric_device_name(device_of(self)));
}

static PyMethodDef methods[] = {
    {"get_all_devices", get_all_devices, METH_NOARGS | METH_CLASS,
     "get_all_devices($type)\n--\n\nEvery device."},
    CALL("set_current", set_current, "$self, ctx=None",
         "Makes the primary context current on this thread. Given a Context, makes that current and returns "
         "the one before."),
    PLAIN("sync", synchronise, "Waits for all work on the device."),
    CALL("can_access_peer", can_access_peer, "$self, peer", "Whether it can use that device's memory."),
    CALL("create_stream", create_stream, "$self, obj=None, options=None",
         "A new Stream, or one that borrows from an object with __cuda_stream__."),
    CALL("create_event", create_event, "$self, options=None", "An Event that has not been recorded."),
    PLAIN("create_graph_builder", create_graph_builder, "A GraphBuilder with a stream of its own."),
    CALL("allocate", allocate, "$self, size, *, stream",
         "A Buffer from `memory_resource`, ready in the order of `stream`."),
    PLAIN("__reduce__", reduce, "A device is pickled as its ordinal."),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("device_id", get_id, 0),
    GETTER("name", get_name, 0),
    GETTER("uuid", get_identifier, true),
    GETTER("pci_bus_id", get_identifier, false),
    {.name = "arch", .get = get_arch, .doc = "The compute capability as digits: '90' for sm_90."},
    GETTER("compute_capability", get_cached, CAPABILITY),
    GETTER("properties", get_cached, PROPERTIES),
    GETTER("context", get_context, 0),
    GETTER("default_stream", get_default_stream, 0),
    {.name = "memory_resource", .get = get_resource, .set = set_resource, .doc = "What `allocate` uses."},
    {0},
};

const core_class device_class = {
    "cupric.core.Device",
    "Device(device_id=None)\n--\n\nA device; by default the current one, or else the first.",
    (PyType_Slot[]){{Py_tp_repr, device_repr},
                    {Py_nb_int, device_int},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, getters},
                    {0}},
    .construct = construct,
};
