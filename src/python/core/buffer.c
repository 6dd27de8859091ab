#include "python/core/tensor.h"

/// from cupric.core.utils import CopyOptions
/// class Buffer(Object):
///     "Device.allocate() and the memory resources give a range of memory."
///     __module__ = "cupric.core"
///     def __del__(self) -> None: ...

DEFINE_RELEASE(buffer)

PyObject *buffer_wrap(module_state *state, PyTypeObject *type, cupric_buffer *buffer, PyObject *resource,
                      PyObject *stream_owner) {
    PyObject *made =
        core_retain_in(core_wrap(state, type, buffer, release_buffer), BUFFER_RESOURCE, resource);
    return core_retain_in(made, BUFFER_STREAM_OWNER, stream_owner);
}

static size_t size_of(PyObject *self) {
    return core_peek(self) ? cupric_buffer_size(core_peek(self)) : 0;
}

static void *address_of(PyObject *self) {
    return core_peek(self) ? cupric_buffer_address(core_peek(self)) : NULL;
}

/* Memory from elsewhere */

static PyObject *call_deallocate(const core_object *self, void *address, size_t size, cupric_stream *stream) {
    OWNED PyObject *queue =
        stream_wrap_foreign(self->state, cupric_stream_retain(stream), self->retained[BUFFER_STREAM_OWNER]);
    OWNED PyObject *start = queue ? PyLong_FromVoidPtr(address) : NULL;
    OWNED PyObject *bytes = start ? PyLong_FromSize_t(size) : NULL;
    if (!bytes)
        return NULL;
    PyObject *arguments[] = {self->retained[BUFFER_RESOURCE], start, bytes, queue};
    return PyObject_VectorcallMethod(self->state->deallocate_name, arguments, 3, self->state->stream_keyword);
}

/* `data` is the Buffer, which may have no reference left. */
static void free_through_resource(void *data, void *address, size_t size, cupric_stream *stream) {
    PyGILState_STATE before = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *done = call_deallocate(data, address, size, stream);
    if (!done)
        PyErr_WriteUnraisable(as_core(data)->retained[BUFFER_RESOURCE]);
    Py_XDECREF(done);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(before);
}

/// @classmethod
/// def from_handle(
///     cls,
///     ptr: SupportsIndex | None,
///     size: SupportsIndex,
///     mr: memory.MemoryResource | None = None,
///     owner: object = None,
///     *,
///     stream: _AnyStream | None = None,
/// ) -> Self:
///     "Wraps memory. Closing gives it to mr.deallocate(), or lets go of `owner`."
static PyObject *from_handle(PyObject *type, PyObject *ptr, PyObject *size, PyObject *mr, PyObject *owner,
                             PyObject *stream) {
    SCOPE(here, core_state((PyTypeObject *)type));
    void *address;
    size_t bytes;
    if (core_address(ptr, "from_handle", "ptr", &address) || core_size(size, "size", &bytes) ||
        (is_given(mr) && core_check_type(mr, here.state->memory, "mr")))
        return NULL;
    if (is_given(mr) && is_given(owner))
        return PyErr_Format(PyExc_ValueError, "a buffer has an owner or a memory resource, not both");
    cupric_buffer_options options = {sizeof options, .free = is_given(mr) ? free_through_resource : NULL};
    if (is_given(mr) && !is_given(stream))
        stream = stream_default(here.state);
    if (is_given(stream) && !(options.stream = hold_stream(&here, stream)))
        return NULL;
    OWNED PyObject *made = core_create_empty(here.state, (PyTypeObject *)type);
    if (!(options.data = made))
        return NULL;
    core_retain_in(made, BUFFER_RESOURCE, is_given(mr) ? mr : NULL);
    core_retain_in(made, BUFFER_OWNER, is_given(owner) ? owner : NULL);
    core_retain_in(made, BUFFER_STREAM_OWNER, options.stream ? held_stream_owner(&here) : NULL);
    as_core(made)->release_calls_python = is_given(mr);
    cupric_buffer *buffer;
    if (CALL_WITHOUT_GIL(here.state, cupric_buffer_wrap(address, bytes, &options, &buffer)) ||
        core_adopt(made, buffer, release_buffer))
        return NULL;
    return Py_NewRef(made);
}

/* Closing */

static int change_stream(PyObject *self, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    cupric_buffer *buffer = hold_object(&here, self);
    cupric_stream *queue = buffer ? hold_stream(&here, stream) : NULL;
    if (!queue || CALL_WITHOUT_GIL(here.state, cupric_buffer_set_stream(buffer, queue)))
        return -1;
    core_retain_in(self, BUFFER_STREAM_OWNER, held_stream_owner(&here));
    return 0;
}

/// def close(self, stream: _AnyStream | None = None) -> None:
///     "Frees the memory after the work on `stream`; by default the one it was allocated on."
static PyObject *buffer_close(PyObject *self, PyObject *stream) {
    if (is_given(stream) && core_peek(self) && change_stream(self, stream))
        return NULL;
    core_close(self);
    Py_RETURN_NONE;
}

/// def set_deallocation_stream(self, stream: _AnyStream) -> None:
///     "Changes the stream that `close` uses by default."
static PyObject *set_deallocation_stream(PyObject *self, PyObject *stream) {
    return none_or_null(change_stream(self, stream));
}

/// def __enter__(self) -> Self: ...
static PyObject *buffer_enter(PyObject *self) {
    return core_require_open(self) ? Py_NewRef(self) : NULL;
}

/// def __exit__(self, /, *exception: object) -> Literal[False]:
///     "Closes the buffer."
static PyObject *buffer_exit(PyObject *self, PyObject *const *exception UNUSED, size_t count UNUSED) {
    core_close(self);
    Py_RETURN_FALSE;
}

/* Filling and copying */

/* One byte from an integer, or the bytes of a buffer. A pattern that is too long is left to the core to
 * refuse. */
static int read_pattern(PyObject *value, unsigned char pattern[4], size_t *size) {
    if (PyLong_Check(value)) {
        *size = 1;
        return PyArg_Parse(value, "b", pattern) ? 0 : blame(NAMED("value"));
    }
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0)
        return blame(NAMED("value"));
    *size = (size_t)view.len;
    memcpy(pattern, view.buf, min_size(*size, 4));
    PyBuffer_Release(&view);
    return 0;
}

/// def fill(self, value: int | _types._Memory, *, stream: _AnyStream) -> None:
///     "Queues a fill with one byte, or with a buffer of 1, 2 or 4."
static PyObject *fill(PyObject *self, PyObject *value, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    unsigned char pattern[4];
    size_t width;
    cupric_buffer *buffer;
    cupric_stream *queue;
    if (read_pattern(value, pattern, &width) || !(buffer = hold_object(&here, self)) ||
        !(queue = hold_stream(&here, stream)))
        return NULL;
    size_t size = cupric_buffer_size(buffer);
    return none_or_null(
        CALL_WITHOUT_GIL(here.state, cupric_buffer_fill(buffer, 0, size, pattern, width, queue)));
}

static int copy(module_state *state, PyObject *dst, PyObject *src, PyObject *stream, PyObject *options) {
    SCOPE(here, state);
    cupric_buffer *to, *from;
    cupric_stream *queue;
    unsigned must_wait;
    if (!(to = hold_argument(&here, state->buffer, dst, "dst")) ||
        !(from = hold_argument(&here, state->buffer, src, "src")) || !(queue = hold_stream(&here, stream)) ||
        core_flags(state, PYTHON_COPY_MUST_WAIT, options, &must_wait))
        return -1;
    size_t size = cupric_buffer_size(from);
    if (size != cupric_buffer_size(to)) {
        PyErr_Format(PyExc_ValueError, "buffer sizes mismatch: cannot copy %zu bytes to a buffer of %zu",
                     size, cupric_buffer_size(to));
        return -1;
    }
    if (CALL_WITHOUT_GIL(state, cupric_buffer_copy(to, 0, from, 0, size, queue)))
        return -1;
    return must_wait ? CALL_WITHOUT_GIL(state, cupric_stream_sync(queue)) : 0;
}

/// def copy_from(self, src: Buffer, *, stream: _AnyStream, options: CopyOptions | None = None) -> None:
///     "Queues a copy from a Buffer of the same size."
static PyObject *copy_from(PyObject *self, PyObject *src, PyObject *stream, PyObject *options) {
    return none_or_null(copy(as_core(self)->state, self, src, stream, options));
}

static PyObject *allocate_like(PyObject *self, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    const cupric_buffer *buffer = hold_object(&here, self);
    if (!buffer)
        return NULL;
    PyObject *resource = as_core(self)->retained[BUFFER_RESOURCE];
    if (!resource)
        return PyErr_Format(PyExc_ValueError,
                            "this buffer has no memory resource, so a destination must be given");
    OWNED PyObject *size = PyLong_FromSize_t(cupric_buffer_size(buffer));
    return size ? resource_allocate(resource, size, stream) : NULL;
}

/// def copy_to(
///     self, dst: Buffer | None = None, *, stream: _AnyStream, options: CopyOptions | None = None
/// ) -> Buffer:
///     "Queues a copy to a Buffer of the same size, or a new one, and returns that."
static PyObject *copy_to(PyObject *self, PyObject *dst, PyObject *stream, PyObject *options) {
    PyObject *to = is_given(dst) ? Py_NewRef(dst) : allocate_like(self, stream);
    if (to && copy(as_core(self)->state, to, self, stream, options))
        Py_CLEAR(to);
    return to;
}

/* Who can reach the memory */

/* The answer of the buffer's resource if it has one, and otherwise the driver's. `name` is the resource's
 * attribute, and `flag` the same question as a CUPRIC_ACCESS_ flag, or 0 for the device's ordinal. */
static PyObject *ask(PyObject *self, PyObject *name, unsigned flag) {
    SCOPE(here, as_core(self)->state);
    const cupric_buffer *buffer = hold_object(&here, self);
    if (!buffer)
        return NULL;
    unsigned access = 0;
    int ordinal;
    PyObject *resource = as_core(self)->retained[BUFFER_RESOURCE];
    if (!resource) {
        if (CALL_WITHOUT_GIL(here.state, cupric_buffer_access(buffer, &access, &ordinal)))
            return NULL;
        return flag ? PyBool_FromLong(access & flag) : PyLong_FromLong(ordinal);
    }
    PyObject *answer = PyObject_GetAttr(resource, name);
    /* A program's own resource need not say that its memory is managed. Where the driver cannot be asked, as
     * in a forked child, the resource's answer stands. */
    if (flag == CUPRIC_ACCESS_MANAGED && answer == Py_False) {
        WITHOUT_GIL(cupric_buffer_access(buffer, &access, &ordinal));
        Py_SETREF(answer, PyBool_FromLong(access & flag));
    }
    return answer;
}

/// @property
/// def is_host_accessible(self) -> bool: ...
static PyObject *get_is_host_accessible(PyObject *self) {
    return ask(self, as_core(self)->state->is_host_accessible_name, CUPRIC_ACCESS_HOST);
}

/// @property
/// def is_device_accessible(self) -> bool: ...
static PyObject *get_is_device_accessible(PyObject *self) {
    return ask(self, as_core(self)->state->is_device_accessible_name, CUPRIC_ACCESS_DEVICE);
}

/// @property
/// def is_managed(self) -> bool: ...
static PyObject *get_is_managed(PyObject *self) {
    return ask(self, as_core(self)->state->is_managed_name, CUPRIC_ACCESS_MANAGED);
}

/// @property
/// def device_id(self) -> int: ...
static PyObject *get_device_id(PyObject *self) {
    return ask(self, as_core(self)->state->device_id_name, 0);
}

/* Takes over `answer`, which may be null after a failure. */
static int add_flag_if(PyObject *answer, unsigned flag, unsigned *flags) {
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    *flags |= truth > 0 ? flag : 0;
    return truth < 0 ? -1 : 0;
}

int buffer_access(PyObject *self, unsigned *access, int *ordinal) {
    *access = 0;
    *ordinal = -1;
    if (add_flag_if(get_is_host_accessible(self), CUPRIC_ACCESS_HOST, access) ||
        add_flag_if(get_is_device_accessible(self), CUPRIC_ACCESS_DEVICE, access) ||
        add_flag_if(get_is_managed(self), CUPRIC_ACCESS_MANAGED, access))
        return -1;
    /* A resource of host memory need not have a device. */
    if (*access != CUPRIC_ACCESS_DEVICE)
        return 0;
    OWNED PyObject *device_id = get_device_id(self);
    return device_id ? core_int(device_id, "device_id", ordinal) : -1;
}

/// def __dlpack_device__(self) -> tuple[int, int]:
///     "DLPack's kind of device, and its ordinal."
static PyObject *dlpack_device(PyObject *self) {
    dl_device device;
    return buffer_dl_device(self, &device) ? NULL : Py_BuildValue("(ii)", device.type, device.id);
}

/// def __dlpack__(
///     self,
///     *,
///     stream: SupportsIndex | None = None,
///     max_version: tuple[int, int] | None = None,
///     dl_device: tuple[int, int] | None = None,
///     copy: bool | None = None,
/// ) -> Any:
///     "Lends the memory as int8, and makes `stream` wait for the buffer's."
static PyObject *dlpack(PyObject *self, PyObject *stream, PyObject *max_version, PyObject *dl_device,
                        PyObject *copy) {
    SCOPE(here, as_core(self)->state);
    const cupric_buffer *buffer = hold_object(&here, self);
    if (!buffer)
        return NULL;
    int64_t size = (int64_t)cupric_buffer_size(buffer);
    tensor bytes = {.address = cupric_buffer_address(buffer),
                    .ndim = 1,
                    .shape = &size,
                    .itemsize = 1,
                    .type = {DL_INT, 8, 1}};
    if (buffer_dl_device(self, &bytes.device))
        return NULL;
    return dlpack_export(self, self, &bytes, (dlpack_request){stream, max_version, dl_device, copy});
}

/* Other properties */

/// @property
/// def handle(self) -> int:
///     "The address; 0 once closed."
static PyObject *get_handle(PyObject *self) {
    return PyLong_FromVoidPtr(address_of(self));
}

/// @property
/// def size(self) -> int:
///     "In bytes; 0 once closed."
static PyObject *get_size(PyObject *self) {
    return PyLong_FromSize_t(size_of(self));
}

static PyObject *retained_or_none(PyObject *self, int slot) {
    PyObject *found = core_peek(self) ? as_core(self)->retained[slot] : NULL;
    return Py_NewRef(found ? found : Py_None);
}

/// @property
/// def memory_resource(self) -> memory.MemoryResource | None: ...
static PyObject *get_memory_resource(PyObject *self) {
    return retained_or_none(self, BUFFER_RESOURCE);
}

/// @property
/// def owner(self) -> object: ...
static PyObject *get_owner(PyObject *self) {
    return retained_or_none(self, BUFFER_OWNER);
}

/// @property
/// def is_closed(self) -> bool: ...
static PyObject *get_is_closed(PyObject *self) {
    return PyBool_FromLong(as_core(self)->is_closed);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if (!PyObject_TypeCheck(other, as_core(self)->state->buffer) ||
        (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    bool are_alike = address_of(self) == address_of(other) && size_of(self) == size_of(other);
    return PyBool_FromLong(core_are_equal(self, other, are_alike) == (operation == Py_EQ));
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, address_of(self));
}

static PyObject *repr(PyObject *self) {
    return core_format("<Buffer ptr=0x%zx size=%zu>", (size_t)address_of(self), size_of(self));
}

#include "generated/python/core/buffer.h"

const core_class buffer_class = {
    DECLARED_Buffer,
    .slots = (PyType_Slot[]){{Py_tp_finalize, core_finalize},
                             {Py_tp_repr, repr},
                             {Py_tp_richcompare, compare},
                             {Py_tp_hash, hash},
                             {0}},
};
