/* MemoryResource, and the built-in resources that are not pools. */
#include "python/core/resource.h"

DEFINE_RELEASE(memory)

/* A resource's tag holds its CUPRIC_ACCESS_ flags, and above them one more than its device's ordinal. So they
 * outlive a pool's closing, as its buffers do. */
#define ACCESS_RANGE 8

PyObject *resource_new(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED) {
    return core_wrap(core_state(type), type, NULL, release_memory);
}

int resource_open(PyObject *self, cupric_memory_kind kind, const cupric_memory_options *options) {
    SCOPE(as_core(self)->state);
    cupric_memory *memory;
    if (FAILS(cupric_memory_create(kind, options, &memory)))
        return -1;
    if (as_core(self)->pointer || as_core(self)->is_closed) {
        DETACHED(cupric_memory_release(memory));
        return PyErr_Format(PyExc_RuntimeError, "a memory resource is initialised only once"), -1;
    }
    cupric_location location = cupric_memory_location(memory);
    as_core(self)->pointer = memory;
    as_core(self)->tag = (int)cupric_memory_access(memory) +
                         ACCESS_RANGE * (location.kind == CUPRIC_LOCATION_DEVICE ? location.id + 1 : 0);
    return 0;
}

static bool needs_stream(const cupric_memory *memory) {
    return cupric_memory_kind_of(memory) != CUPRIC_MEMORY_LEGACY_PINNED;
}

/* Legacy pinned memory needs no stream, and then `*stream` stays null. */
static cupric_memory *borrow_both(scope *here, PyObject *self, PyObject *given, cupric_stream **stream) {
    cupric_memory *memory = borrow_self(here, self);
    *stream = NULL;
    if (!memory || (!is_given(given) && !needs_stream(memory)))
        return memory;
    if (!given)
        return (cupric_memory *)PyErr_Format(PyExc_TypeError,
                                             "this resource needs the keyword-only argument 'stream'");
    return (*stream = borrow_stream(here, given)) ? memory : NULL;
}

static PyObject *allocate(PyObject *self, PyObject *size_object, PyObject *given) {
    SCOPE(as_core(self)->state);
    size_t size;
    cupric_stream *stream;
    cupric_buffer *buffer;
    cupric_memory *memory =
        core_size(size_object, "size", &size) ? NULL : borrow_both(&here, self, given, &stream);
    if (!memory || FAILS(cupric_buffer_allocate(memory, size, stream, &buffer)))
        return NULL;
    bool is_managed = cupric_memory_kind_of(memory) == CUPRIC_MEMORY_MANAGED;
    return buffer_wrap(is_managed ? here.state->managed_buffer : here.state->buffer, here.state, buffer, self,
                       stream ? borrowed_stream_owner(&here) : NULL);
}

PyObject *builtin_allocate(PyObject *self, ARGUMENTS) {
    BIND("allocate", 1, 2, "size", "stream");
    return allocate(self, bound[0], bound[1]);
}

PyObject *resource_allocate(PyObject *resource, PyObject *size, PyObject *stream) {
    if (Py_IS_TYPE(resource, as_core(resource)->state->device_pool))
        return allocate(resource, size, stream);
    PyObject *method = PyObject_GetAttrString(resource, "allocate");
    PyObject *keywords = method ? Py_BuildValue("(s)", "stream") : NULL;
    PyObject *buffer =
        keywords ? PyObject_Vectorcall(method, (PyObject *[]){size, stream}, 1, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(method);
    return buffer;
}

PyObject *builtin_deallocate(PyObject *self, ARGUMENTS) {
    BIND("deallocate", 2, 4, "ptr", "size", "stream");
    SCOPE(as_core(self)->state);
    void *address;
    cupric_stream *stream;
    cupric_memory *memory = core_address(bound[0], "deallocate", "ptr", &address) ||
                                    (is_given(bound[1]) && core_size(bound[1], "size", &(size_t){0}))
                                ? NULL
                                : borrow_both(&here, self, bound[2], &stream);
    return NONE_UNLESS(!memory || FAILS(cupric_memory_free(memory, address, stream)));
}

static bool is_opened(PyObject *self) {
    return as_core(self)->tag || core_open(self);
}

PyObject *builtin_get_access(PyObject *self, void *flag) {
    return is_opened(self) ? PyBool_FromLong(as_core(self)->tag & (intptr_t)flag) : NULL;
}

PyObject *builtin_get_device_id(PyObject *self, void *unused UNUSED) {
    return is_opened(self) ? PyLong_FromLong(as_core(self)->tag / ACCESS_RANGE - 1) : NULL;
}

PyObject *builtin_get_attributes(PyObject *self, void *unused UNUSED) {
    module_state *state = as_core(self)->state;
    cupric_memory *memory = core_open(self);
    if (!memory)
        return NULL;
    bool is_graph = cupric_memory_kind_of(memory) == CUPRIC_MEMORY_GRAPH;
    return core_wrap(state, is_graph ? state->graph_memory_attributes : state->pool_attributes,
                     cupric_memory_retain(memory), release_memory);
}

/* MemoryResource */

static PyObject *lacks(PyObject *self, void *name) {
    return PyErr_Format(PyExc_TypeError,
                        "%s must be implemented by subclasses of MemoryResource, and %s lacks it",
                        (const char *)name, Py_TYPE(self)->tp_name);
}

static PyObject *lacks_allocate(PyObject *self, PyObject *const *args UNUSED, Py_ssize_t nargs UNUSED,
                                PyObject *keywords UNUSED) {
    return lacks(self, "allocate");
}

static PyObject *lacks_deallocate(PyObject *self, PyObject *const *args UNUSED, Py_ssize_t nargs UNUSED,
                                  PyObject *keywords UNUSED) {
    return lacks(self, "deallocate");
}

static PyObject *get_false(PyObject *self UNUSED, void *unused UNUSED) {
    Py_RETURN_FALSE;
}

static PyMethodDef abstract_methods[] = {
    CALL("allocate", lacks_allocate, "$self, size, *, stream",
         "Must give Buffer.from_handle(ptr, size, self, stream=stream)."),
    CALL("deallocate", lacks_deallocate, "$self, ptr, size, *, stream",
         "Is called when such a Buffer is closed or collected."),
    {0},
};

static PyGetSetDef abstract_getters[] = {
    GETTER("is_host_accessible", lacks, "is_host_accessible"),
    GETTER("is_device_accessible", lacks, "is_device_accessible"),
    GETTER("device_id", lacks, "device_id"),
    GETTER("is_managed", get_false, 0),
    {0},
};

const core_class resource_class = {
    "cupric.core.MemoryResource",
    "The base of everything that allocates buffers.",
    (PyType_Slot[]){
        {Py_tp_new, resource_new}, {Py_tp_methods, abstract_methods}, {Py_tp_getset, abstract_getters}, {0}},
    .is_open = true,
};

/* LegacyPinnedMemoryResource */

/* It has no settings, so a subclass need not call its __init__. */
static PyObject *legacy_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    if (type == core_state(type)->legacy_pinned &&
        !PyArg_ParseTupleAndKeywords(args, keywords, ":LegacyPinnedMemoryResource", (char *[]){NULL}))
        return NULL;
    PyObject *made = resource_new(type, NULL, NULL);
    if (made && resource_open(made, CUPRIC_MEMORY_LEGACY_PINNED, NULL))
        Py_CLEAR(made);
    return made;
}

static PyObject *legacy_get_device_id(PyObject *self UNUSED, void *unused UNUSED) {
    return PyErr_Format(PyExc_RuntimeError, "legacy pinned memory is not bound to any GPU");
}

static PyMethodDef legacy_methods[] = {BUILTIN_METHODS("stream=None"), {0}};

/* Of two getters with one name, the first counts. */
static PyGetSetDef legacy_getters[] = {GETTER("device_id", legacy_get_device_id, 0), BUILTIN_GETTERS, {0}};

const core_class legacy_pinned_class = {
    "cupric.core.LegacyPinnedMemoryResource",
    "LegacyPinnedMemoryResource()\n--\n\nPinned host memory that is ready at once. Freeing it blocks.",
    (PyType_Slot[]){
        {Py_tp_new, legacy_new}, {Py_tp_methods, legacy_methods}, {Py_tp_getset, legacy_getters}, {0}},
    .base = &resource_class,
    .is_open = true,
};

/* GraphMemoryResource */

static PyObject *graph_memory_create(PyObject *type, PyObject *const *args, size_t flagged,
                                     PyObject *keywords) {
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    BIND("GraphMemoryResource", 1, 0, "device_id");
    module_state *state = core_state((PyTypeObject *)type);
    PyObject *device = device_wrap(state, device_from(state, bound[0]));
    if (!device || (!state->graph_memories && !(state->graph_memories = PyDict_New()))) {
        Py_XDECREF(device);
        return NULL;
    }
    cupric_memory_options options = {
        sizeof options,
        .location = {CUPRIC_LOCATION_DEVICE, cupric_device_ordinal(as_core(device)->pointer)}};
    PyObject *made = resource_new((PyTypeObject *)type, NULL, NULL);
    bool ok = made && resource_open(made, CUPRIC_MEMORY_GRAPH, &options) == 0;
    PyObject *only = ok ? Py_XNewRef(PyDict_SetDefault(state->graph_memories, device, made)) : NULL;
    Py_XDECREF(made);
    Py_DECREF(device);
    return only;
}

static PyObject *trim(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_memory *memory = borrow_self(&here, self);
    return NONE_UNLESS(!memory || FAILS(cupric_memory_trim(memory)));
}

static PyObject *stay_open(PyObject *self UNUSED, PyObject *unused UNUSED) {
    Py_RETURN_NONE;
}

static PyMethodDef graph_methods[] = {
    BUILTIN_METHODS("stream"),
    PLAIN("trim", trim, "Gives back the memory that no graph is using."),
    PLAIN("close", stay_open, "Does nothing, because each device has one such resource for all."),
    {0},
};

static PyGetSetDef graph_getters[] = {BUILTIN_GETTERS, GETTER("attributes", builtin_get_attributes, 0), {0}};

const core_class graph_memory_class = {
    "cupric.core.GraphMemoryResource",
    "GraphMemoryResource(device_id)\n--\n\nDevice memory that a graph allocates each time it runs.",
    (PyType_Slot[]){{Py_tp_methods, graph_methods}, {Py_tp_getset, graph_getters}, {0}},
    .base = &resource_class,
    .construct = graph_memory_create,
};
