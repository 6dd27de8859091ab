/* The base of the memory resources, with what a Buffer asks of a built-in one. Allocating and DLPack are hot
 * paths, and a Buffer may call `deallocate` late in the interpreter's exit, when Python's modules no longer
 * work. */
#include "python/core/core.h"

/// @disjoint_base
/// class MemoryResource(Owner):
///     "Owns a cupric_memory."

/* These are copied from the C object, because a pool's buffers outlive its closing. */
typedef struct {
    core_object base;
    unsigned access; /* 0 until they are */
    int device_id;
} resource_object;

/// def resource_ready(resource: MemoryResource, /) -> None:
///     "To be called once memory_create has filled the resource."
static PyObject *resource_ready(PyObject *module, PyObject *resource) {
    SCOPE(here, PyModule_GetState(module));
    const cupric_memory *memory = hold_argument(&here, here.state->memory, resource, "resource");
    if (!memory)
        return NULL;
    resource_object *self = (resource_object *)core_held_object(resource);
    cupric_location location = cupric_memory_location(memory);
    self->device_id = location.kind == CUPRIC_LOCATION_DEVICE ? location.id : -1;
    self->access = cupric_memory_access(memory);
    Py_RETURN_NONE;
}

/* Null with an exception before resource_ready. */
static const resource_object *require_ready(PyObject *self) {
    const resource_object *resource = (resource_object *)self;
    if (resource->access)
        return resource;
    core_raise_closed(self);
    return NULL;
}

static PyObject *has_access(PyObject *self, unsigned flag) {
    const resource_object *resource = require_ready(self);
    return resource ? PyBool_FromLong(resource->access & flag) : NULL;
}

/// @property
/// def is_host_accessible(self) -> bool: ...
static PyObject *get_is_host_accessible(PyObject *self) {
    return has_access(self, CUPRIC_ACCESS_HOST);
}

/// @property
/// def is_device_accessible(self) -> bool: ...
static PyObject *get_is_device_accessible(PyObject *self) {
    return has_access(self, CUPRIC_ACCESS_DEVICE);
}

/// @property
/// def is_managed(self) -> bool: ...
static PyObject *get_is_managed(PyObject *self) {
    return has_access(self, CUPRIC_ACCESS_MANAGED);
}

/// @property
/// def device_id(self) -> int:
///     "-1 for memory that is not a device's."
static PyObject *get_device_id(PyObject *self) {
    const resource_object *resource = require_ready(self);
    return resource ? PyLong_FromLong(resource->device_id) : NULL;
}

/* Legacy pinned memory takes None for a stream, and `*queue` then stays null. */
static cupric_memory *hold_with_stream(scope *here, PyObject *self, PyObject *stream, cupric_stream **queue) {
    cupric_memory *memory = hold_object(here, self);
    *queue = NULL;
    if (!memory || (stream == Py_None && cupric_memory_kind_of(memory) == CUPRIC_MEMORY_LEGACY_PINNED))
        return memory;
    return (*queue = hold_stream(here, stream)) ? memory : NULL;
}

/// def allocate(self, size: int, *, stream: _AnyStream) -> Buffer:
///     "A Buffer, ready in the order of `stream`."
static PyObject *allocate(PyObject *self, PyObject *size, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    size_t bytes;
    cupric_stream *queue;
    cupric_memory *memory;
    if (core_size(size, "size", &bytes) || !(memory = hold_with_stream(&here, self, stream, &queue)))
        return NULL;
    PyObject *type = cupric_memory_kind_of(memory) == CUPRIC_MEMORY_MANAGED
                         ? core_python(here.state, PYTHON_MANAGED_BUFFER)
                         : (PyObject *)here.state->buffer;
    cupric_buffer *buffer;
    if (!type || CALL_WITHOUT_GIL(here.state, cupric_buffer_allocate(memory, bytes, queue, &buffer)))
        return NULL;
    return buffer_wrap(here.state, (PyTypeObject *)type, buffer, self,
                       queue ? held_stream_owner(&here) : NULL);
}

/// def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream) -> None:
///     "Frees memory that no Buffer owns."
static PyObject *deallocate(PyObject *self, PyObject *ptr, PyObject *size, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    void *address;
    size_t unused;
    cupric_stream *queue;
    cupric_memory *memory;
    if (core_address(ptr, "deallocate", "ptr", &address) ||
        (is_given(size) && core_size(size, "size", &unused)) ||
        !(memory = hold_with_stream(&here, self, stream, &queue)))
        return NULL;
    return none_or_null(CALL_WITHOUT_GIL(here.state, cupric_memory_free(memory, address, queue)));
}

PyObject *resource_allocate(PyObject *resource, PyObject *size, PyObject *stream) {
    const module_state *state = as_core(resource)->state;
    return PyObject_VectorcallMethod(state->allocate_name, (PyObject *[]){resource, size, stream}, 2,
                                     state->stream_keyword);
}

#include "generated/python/core/memory_resource.h"

const core_class memory_class = {DECLARED_MemoryResource, .size = sizeof(resource_object)};

PyMethodDef resource_functions[] = {DECLARED_FUNCTIONS};
