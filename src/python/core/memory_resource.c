/* The base of the memory resources. Only `allocate` is called often enough to be written in C. */
#include "python/core/core.h"

/// class MemoryResource(Owner):
///     "Owns a cupric_memory."

/// def allocate(self, size: int, *, stream: _AnyStream) -> Buffer:
///     "A Buffer, ready in the order of `stream`."
static PyObject *allocate(PyObject *self, PyObject *size, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    size_t bytes;
    cupric_memory *memory = core_size(size, "size", &bytes) ? NULL : hold_object(&here, self);
    if (!memory)
        return NULL;
    cupric_memory_kind kind = cupric_memory_kind_of(memory);
    cupric_stream *queue = NULL;
    bool is_ordered = stream != Py_None || kind != CUPRIC_MEMORY_LEGACY_PINNED;
    if (is_ordered && !(queue = hold_stream(&here, stream)))
        return NULL;
    PyObject *type = kind == CUPRIC_MEMORY_MANAGED ? core_python(here.state, PYTHON_MANAGED_BUFFER)
                                                   : (PyObject *)here.state->buffer;
    cupric_buffer *buffer;
    if (!type || CALL_WITHOUT_GIL(here.state, cupric_buffer_allocate(memory, bytes, queue, &buffer)))
        return NULL;
    return buffer_wrap(here.state, (PyTypeObject *)type, buffer, self,
                       is_ordered ? held_stream_owner(&here) : NULL);
}

PyObject *resource_allocate(PyObject *resource, PyObject *size, PyObject *stream) {
    const module_state *state = as_core(resource)->state;
    if ((PyObject *)Py_TYPE(resource) == state->from_python[PYTHON_DEVICE_MEMORY_RESOURCE])
        return allocate(resource, size, stream);
    return PyObject_VectorcallMethod(state->allocate_name, (PyObject *[]){resource, size, stream}, 2,
                                     state->stream_keyword);
}

#include "generated/python/core/memory_resource.h"

const core_class memory_class = {DECLARED_MemoryResource};
