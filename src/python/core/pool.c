/* The memory resources that are pools, and the attributes of pools and of graph memory. */
#include "python/core/resource.h"

/* Options make the pool its own. `location` is the default. */
static int open_pool(PyObject *self, cupric_memory_kind kind, cupric_location location, PyObject *given,
                     const char *class_name) {
    cupric_memory_options options = {sizeof options, .location = location};
    if (is_given(given)) {
        Py_ssize_t max_size = 0;
        PyObject *settings = core_settings(given, class_name, NULL);
        bool ok = settings && PyArg_ParseTuple(settings, "In|ii", &options.flags, &max_size,
                                               &options.location.kind, &options.location.id);
        Py_XDECREF(settings);
        if (!ok)
            return -1;
        options.max_size = (size_t)max_size;
    }
    return resource_open(self, kind, &options);
}

static int device_init(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *id, *options = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:DeviceMemoryResource",
                                     (char *[]){"device_id", "options", NULL}, &id, &options))
        return -1;
    const cupric_device *device = device_from(as_core(self)->state, id);
    if (!device)
        return -1;
    return open_pool(self, CUPRIC_MEMORY_DEVICE,
                     (cupric_location){CUPRIC_LOCATION_DEVICE, cupric_device_ordinal(device)}, options,
                     "DeviceMemoryResourceOptions");
}

static int pinned_init(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *options = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:PinnedMemoryResource", (char *[]){"options", NULL},
                                     &options))
        return -1;
    return open_pool(self, CUPRIC_MEMORY_PINNED, (cupric_location){0}, options,
                     "PinnedMemoryResourceOptions");
}

static int managed_init(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *options = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:ManagedMemoryResource", (char *[]){"options", NULL},
                                     &options))
        return -1;
    return open_pool(self, CUPRIC_MEMORY_MANAGED, (cupric_location){0}, options,
                     "ManagedMemoryResourceOptions");
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_driver_handle(as_core(self)->state, "CUmemoryPool",
                              core_peek(self) ? cupric_memory_handle(core_peek(self)) : NULL);
}

static PyObject *get_flag(PyObject *self, void *flag) {
    const cupric_memory *memory = core_open(self);
    return memory ? PyBool_FromLong(cupric_memory_flags(memory) & (uintptr_t)flag) : NULL;
}

static PyObject *get_numa_id(PyObject *self, void *unused UNUSED) {
    const cupric_memory *memory = core_open(self);
    if (!memory)
        return NULL;
    cupric_location location = cupric_memory_location(memory);
    return PyLong_FromLong(location.kind == CUPRIC_LOCATION_NUMA_NODE ? location.id : -1);
}

static PyObject *get_preferred_location(PyObject *self, void *unused UNUSED) {
    const cupric_memory *memory = core_open(self);
    if (!memory)
        return NULL;
    cupric_location location = cupric_memory_location(memory);
    return core_call("_locations", "preference", "(ii)", location.kind, location.id);
}

static PyObject *get_peers(PyObject *self, void *unused UNUSED) {
    return core_open(self) ? core_call("_locations", "PeerAccess", "(O)", self) : NULL;
}

static int set_peers(PyObject *self, PyObject *value, void *unused UNUSED) {
    return live_set_assign(get_peers(self, NULL), "peer_accessible_by", value);
}

static PyObject *share(PyObject *self, ARGUMENTS) {
    BIND("_share", 2, 2, "peer", "holds");
    SCOPE(as_core(self)->state);
    const cupric_device *peer = device_from(here.state, bound[0]);
    cupric_memory *memory = peer ? borrow_self(&here, self) : NULL;
    bool is_shared = bound[1] == Py_True;
    if (!memory || FAILS(is_given(bound[1]) ? cupric_memory_set_shared(memory, peer, is_shared)
                                            : cupric_memory_is_shared(memory, peer, &is_shared)))
        return NULL;
    return PyBool_FromLong(is_shared);
}

static PyMethodDef methods[] = {
    BUILTIN_METHODS("stream"),
    PLAIN("close", core_close, "Gives the pool up. Its buffers stay valid."),
    {0},
};

static PyGetSetDef getters[] = {
    BUILTIN_GETTERS,
    {.name = "handle", .get = get_handle, .doc = "The CUmemoryPool; null once closed."},
    GETTER("attributes", builtin_get_attributes, 0),
    GETTER("is_handle_owned", get_flag, CUPRIC_MEMORY_OWN_POOL),
    GETTER("is_ipc_enabled", get_flag, 0),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class pool_class = {
    "cupric.core._memory.MemoryPool",
    "The base of the resources that allocate in stream order.",
    (PyType_Slot[]){{Py_tp_new, resource_new}, {Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
    .base = &resource_class,
    .is_open = true,
};

static PyMethodDef device_methods[] = {
    CALL("_share", share, "$self, peer, holds=None", "For `peer_accessible_by`."), {0}};
static PyGetSetDef device_getters[] = {{"peer_accessible_by", get_peers, set_peers,
                                        "A live set of the other devices that may use the memory.", NULL},
                                       {0}};

const core_class device_pool_class = {
    "cupric.core.DeviceMemoryResource",
    "DeviceMemoryResource(device_id, options=None)\n--\n\nThe device's current pool, or with options a new "
    "one.",
    (PyType_Slot[]){{Py_tp_new, resource_new},
                    {Py_tp_init, device_init},
                    {Py_tp_methods, device_methods},
                    {Py_tp_getset, device_getters},
                    {0}},
    .base = &pool_class,
    .is_open = true,
};

static PyGetSetDef pinned_getters[] = {GETTER("numa_id", get_numa_id, 0), {0}};

const core_class pinned_pool_class = {
    "cupric.core.PinnedMemoryResource",
    "PinnedMemoryResource(options=None)\n--\n\nThe current pool of pinned host memory, or with options a new "
    "one.",
    (PyType_Slot[]){
        {Py_tp_new, resource_new}, {Py_tp_init, pinned_init}, {Py_tp_getset, pinned_getters}, {0}},
    .base = &pool_class,
    .is_open = true,
};

static PyGetSetDef managed_getters[] = {GETTER("preferred_location", get_preferred_location, 0), {0}};

const core_class managed_pool_class = {
    "cupric.core.ManagedMemoryResource",
    "ManagedMemoryResource(options=None)\n--\n\nThe current pool of managed memory, or with options a new "
    "one.",
    (PyType_Slot[]){
        {Py_tp_new, resource_new}, {Py_tp_init, managed_init}, {Py_tp_getset, managed_getters}, {0}},
    .base = &pool_class,
    .is_open = true,
};

static PyObject *get_attribute(PyObject *self, void *selector) {
    SCOPE(as_core(self)->state);
    cupric_memory_attribute attribute = (cupric_memory_attribute)(intptr_t)selector;
    uint64_t value;
    if (FAILS(cupric_memory_get(as_core(self)->pointer, attribute, &value)))
        return NULL;
    return attribute < CUPRIC_MEMORY_RELEASE_THRESHOLD ? PyBool_FromLong(value != 0)
                                                       : PyLong_FromUnsignedLongLong(value);
}

static int reset_mark(PyObject *self, PyObject *value, void *selector) {
    SCOPE(as_core(self)->state);
    if (!value || !PyLong_Check(value) || PyObject_IsTrue(value))
        return PyErr_Format(PyExc_AttributeError,
                            "a high-water mark can only be set to zero, which resets it"),
               -1;
    return FAILS(cupric_memory_set(as_core(self)->pointer, (cupric_memory_attribute)(intptr_t)selector, 0))
               ? -1
               : 0;
}

static PyGetSetDef attributes[] = {
    GETTER("reuse_follow_event_dependencies", get_attribute, CUPRIC_MEMORY_REUSE_FOLLOW_EVENT_DEPENDENCIES),
    GETTER("reuse_allow_opportunistic", get_attribute, CUPRIC_MEMORY_REUSE_ALLOW_OPPORTUNISTIC),
    GETTER("reuse_allow_internal_dependencies", get_attribute,
           CUPRIC_MEMORY_REUSE_ALLOW_INTERNAL_DEPENDENCIES),
    GETTER("release_threshold", get_attribute, CUPRIC_MEMORY_RELEASE_THRESHOLD),
    /* Graph memory has the rest. */
    GETTER("reserved_mem_current", get_attribute, CUPRIC_MEMORY_RESERVED_MEM_CURRENT),
    {"reserved_mem_high", get_attribute, reset_mark, NULL, (void *)CUPRIC_MEMORY_RESERVED_MEM_HIGH},
    GETTER("used_mem_current", get_attribute, CUPRIC_MEMORY_USED_MEM_CURRENT),
    {"used_mem_high", get_attribute, reset_mark, NULL, (void *)CUPRIC_MEMORY_USED_MEM_HIGH},
    {0},
};

const core_class pool_attributes_class = {
    "cupric.core._memory.MemoryPoolAttributes",
    "A pool's `attributes` give its settings, and its use in bytes.",
    .slots = (PyType_Slot[]){{Py_tp_getset, attributes}, {0}},
};

const core_class graph_memory_attributes_class = {
    "cupric.core._memory.GraphMemoryResourceAttributes",
    "GraphMemoryResource.attributes gives the use of graph memory, in bytes.",
    .slots = (PyType_Slot[]){{Py_tp_getset, attributes + 4}, {0}},
};
