/* The base of the memory resources. `allocate` is on a hot path, and a Buffer may call `deallocate` late in
 * the interpreter's exit, when Python's modules no longer work. */
#include "python/core/core.h"

/// class MemoryResource(Owner):
///     "Owns a cupric_memory."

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

const core_class memory_class = {DECLARED_MemoryResource};
