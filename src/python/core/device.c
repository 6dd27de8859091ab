#include "python/core/core.h"

/// from cupric.core._classes import graph, memory
/// from cupric.core._classes.context import Context
/// from cupric.core._classes.device_properties import DeviceProperties
/// from cupric.core._options import EventOptions, StreamOptions
/// from cupric.core._results import ComputeCapability
/// _AnyDevice: TypeAlias = Device | SupportsIndex
/// _Fields: TypeAlias = dict[str, Any]
/// @final
/// class Device(Object):
///     "A device; by default the current one, or else the first."
///     __module__ = "cupric.core"
///     def __int__(self) -> int: ...

enum { RESOURCE, PROPERTIES, CAPABILITY }; /* each is made on first use */

/* A Device cannot be closed, so it needs no hold. */
static cupric_device *device_of(PyObject *self) {
    return as_core(self)->pointer;
}

static int ordinal_of(PyObject *self) {
    return cupric_device_ordinal(device_of(self));
}

static PyObject *create_devices(module_state *state) {
    int count;
    if (CALL_WITHOUT_GIL(state, cupric_device_count(&count)))
        return NULL;
    OWNED PyObject *devices = PyTuple_New(count);
    for (int i = 0; devices && i < count; i++) {
        cupric_device *device;
        if (CALL_WITHOUT_GIL(state, cupric_device_get(i, &device)))
            return NULL;
        PyObject *made = core_wrap(state, state->device, device, NULL);
        if (!made)
            return NULL;
        PyTuple_SET_ITEM(devices, i, made);
    }
    return Py_XNewRef(devices);
}

/* Starts the driver, and makes the one object for each device. Lent. */
static PyObject *all_devices(module_state *state) {
    if (state->devices)
        return state->devices;
    OWNED PyObject *devices = create_devices(state);
    if (devices && core_prepare_for_exit(state->legacy_stream))
        return NULL;
    if (devices && !state->devices)
        state->devices = Py_NewRef(devices);
    return devices ? state->devices : NULL;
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
    if (status == CUPRIC_OK)
        return device;
    raise_status(state, status);
    return NULL;
}

PyObject *context_wrap(module_state *state, void *context, const cupric_device *device) {
    return core_call(state, PYTHON_WRAP_CONTEXT, "(Ni)", PyLong_FromVoidPtr(context),
                     cupric_device_ordinal(device));
}

/* Methods */

/// def __new__(cls, device_id: _AnyDevice | None = None) -> Self: ...
static PyObject *device_new(PyObject *type, PyObject *device_id) {
    module_state *state = PyType_GetModuleState((PyTypeObject *)type);
    return device_wrap(state, device_from(state, device_id));
}

/// @classmethod
/// def get_all_devices(cls) -> tuple[Device, ...]: ...
static PyObject *get_all_devices(PyObject *type) {
    return Py_XNewRef(all_devices(core_state((PyTypeObject *)type)));
}

/// def set_current(self, ctx: Context | None = None) -> Context | None:
///     """Makes the primary context current on this thread.
///
///     Given a Context, makes that current and returns the one before.
///     """
static PyObject *set_current(PyObject *self, PyObject *ctx) {
    module_state *state = as_core(self)->state;
    if (!is_given(ctx))
        return none_or_null(CALL_WITHOUT_GIL(state, cupric_device_set_current(device_of(self))));
    OWNED PyObject *handle = core_call(state, PYTHON_CONTEXT_HANDLE, "(O)", ctx);
    void *context, *previous;
    cupric_device *owner;
    if (!handle || core_address(handle, "set_current", "ctx", &context) ||
        CALL_WITHOUT_GIL(state, cupric_device_set_context(device_of(self), context, &previous, &owner)))
        return NULL;
    return previous ? context_wrap(state, previous, owner) : Py_NewRef(Py_None);
}

/// def sync(self) -> None:
///     "Waits for all work on the device."
static PyObject *synchronise(PyObject *self) {
    return none_or_null(CALL_WITHOUT_GIL(as_core(self)->state, cupric_device_sync(device_of(self))));
}

/// def can_access_peer(self, peer: _AnyDevice) -> bool:
///     "Whether it can use that device's memory."
static PyObject *can_access_peer(PyObject *self, PyObject *peer) {
    module_state *state = as_core(self)->state;
    const cupric_device *other = device_from(state, peer);
    bool can;
    if (!other || CALL_WITHOUT_GIL(state, cupric_device_can_access(device_of(self), other, &can)))
        return NULL;
    return PyBool_FromLong(can);
}

/// def create_stream(
///     self, obj: IsStreamType | None = None, options: StreamOptions | _Fields | None = None
/// ) -> Stream:
///     "A new Stream, or one that borrows from an object with __cuda_stream__."
static PyObject *create_stream(PyObject *self, PyObject *obj, PyObject *options) {
    SCOPE(here, as_core(self)->state);
    cupric_stream *stream;
    if (is_given(obj) && is_given(options))
        return PyErr_Format(PyExc_ValueError, "obj and options cannot be both specified");
    if (is_given(options))
        return core_call(here.state, PYTHON_CREATE_STREAM, "(OO)", self, options);
    if (is_given(obj)) {
        if (!(stream = hold_stream(&here, obj)))
            return NULL;
        return stream_wrap_foreign(here.state, cupric_stream_retain(stream), held_stream_owner(&here));
    }
    if (CALL_WITHOUT_GIL(here.state, cupric_stream_create(device_of(self), NULL, &stream)))
        return NULL;
    return stream_wrap(here.state, stream);
}

/// def create_event(self, options: EventOptions | _Fields | None = None) -> Event:
///     "An Event that has not been recorded."
static PyObject *create_event(PyObject *self, PyObject *options) {
    module_state *state = as_core(self)->state;
    unsigned flags;
    cupric_event *event;
    if (core_flags(state, PYTHON_EVENT_FLAGS, options, &flags) ||
        CALL_WITHOUT_GIL(state, cupric_event_create(device_of(self), flags, &event)))
        return NULL;
    return event_wrap(state, event);
}

/// def create_graph_builder(self) -> graph.GraphBuilder:
///     "A GraphBuilder with a stream of its own."
static PyObject *create_graph_builder(PyObject *self) {
    return core_call(as_core(self)->state, PYTHON_CREATE_GRAPH_BUILDER, "(NO)",
                     create_stream(self, NULL, NULL), Py_None);
}

/// @property
/// def memory_resource(self) -> memory.MemoryResource:
///     "What `allocate` uses."
static PyObject *get_resource(PyObject *self) {
    PyObject *resource = as_core(self)->retained[RESOURCE];
    if (resource && !as_core(resource)->is_closed)
        return Py_NewRef(resource);
    if ((resource = core_call(as_core(self)->state, PYTHON_DEVICE_MEMORY_RESOURCE, "(O)", self)))
        core_retain_in(self, RESOURCE, resource);
    return resource;
}

/// @memory_resource.setter
/// def memory_resource(self, value: memory.MemoryResource) -> None: ...
static int set_resource(PyObject *self, PyObject *value) {
    if (!value) {
        PyErr_Format(PyExc_TypeError, "memory_resource must be a MemoryResource, not deleted");
        return -1;
    }
    if (core_check_type(value, as_core(self)->state->memory, "memory_resource"))
        return -1;
    core_retain_in(self, RESOURCE, value);
    return 0;
}

/// def allocate(self, size: SupportsIndex, *, stream: _AnyStream) -> Buffer:
///     "A Buffer from `memory_resource`, ready in the order of `stream`."
static PyObject *allocate(PyObject *self, PyObject *size, PyObject *stream) {
    OWNED PyObject *resource = get_resource(self);
    return resource ? resource_allocate(resource, size, stream) : NULL;
}

/// def __reduce__(self) -> tuple[type[Self], tuple[int]]:
///     "A device is pickled as its ordinal."
static PyObject *reduce(PyObject *self) {
    return Py_BuildValue("O(i)", Py_TYPE(self), ordinal_of(self));
}

/* Properties */

/// @property
/// def device_id(self) -> int: ...
static PyObject *get_device_id(PyObject *self) {
    return PyLong_FromLong(ordinal_of(self));
}

/// @property
/// def name(self) -> str: ...
static PyObject *get_name(PyObject *self) {
    return text_from(cupric_device_name(device_of(self)));
}

/// @property
/// def uuid(self) -> str: ...
static PyObject *get_uuid(PyObject *self) {
    char text[37];
    if (CALL_WITHOUT_GIL(as_core(self)->state, cupric_device_uuid(device_of(self), text)))
        return NULL;
    return text_from(text);
}

/// @property
/// def pci_bus_id(self) -> str: ...
static PyObject *get_pci_bus_id(PyObject *self) {
    char text[32];
    if (CALL_WITHOUT_GIL(as_core(self)->state, cupric_device_pci_bus_id(device_of(self), text)))
        return NULL;
    return text_from(text);
}

/// @property
/// def arch(self) -> str:
///     "The compute capability as digits: '90' for sm_90."
static PyObject *get_arch(PyObject *self) {
    return PyUnicode_FromFormat("%d", cupric_device_arch(device_of(self)));
}

/* Gives `made`, which may be null. */
static PyObject *remember(PyObject *self, int slot, PyObject *made) {
    if (made)
        core_retain_in(self, slot, made);
    return made;
}

/// @property
/// def compute_capability(self) -> ComputeCapability: ...
static PyObject *get_compute_capability(PyObject *self) {
    if (as_core(self)->retained[CAPABILITY])
        return Py_NewRef(as_core(self)->retained[CAPABILITY]);
    int arch = cupric_device_arch(device_of(self));
    return remember(self, CAPABILITY,
                    core_call(as_core(self)->state, PYTHON_COMPUTE_CAPABILITY, "(ii)", arch / 10, arch % 10));
}

/// @property
/// def properties(self) -> DeviceProperties: ...
static PyObject *get_properties(PyObject *self) {
    if (as_core(self)->retained[PROPERTIES])
        return Py_NewRef(as_core(self)->retained[PROPERTIES]);
    return remember(self, PROPERTIES, core_call(as_core(self)->state, PYTHON_DEVICE_PROPERTIES, "(O)", self));
}

/// @property
/// def context(self) -> Context: ...
static PyObject *get_context(PyObject *self) {
    void *context;
    if (CALL_WITHOUT_GIL(as_core(self)->state, cupric_device_context(device_of(self), &context)))
        return NULL;
    return context_wrap(as_core(self)->state, context, device_of(self));
}

/// @property
/// def default_stream(self) -> Stream: ...
static PyObject *get_default_stream(PyObject *self) {
    return Py_NewRef(stream_default(as_core(self)->state));
}

static PyObject *repr(PyObject *self) {
    return PyUnicode_FromFormat("<Device %d (%s)>", ordinal_of(self), cupric_device_name(device_of(self)));
}

#include "generated/python/core/device.h"

const core_class device_class = {
    DECLARED_Device,
    .slots = (PyType_Slot[]){{Py_tp_repr, repr}, {Py_nb_int, get_device_id}, {0}},
};
