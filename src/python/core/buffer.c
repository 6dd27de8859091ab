#include "python/core/tensor.h"

DEFINE_RELEASE(buffer)

PyObject *buffer_wrap(PyTypeObject *type, module_state *state, cupric_buffer *buffer, PyObject *resource,
                      PyObject *stream_owner) {
    PyObject *made = core_keeping(core_wrap(state, type, buffer, release_buffer), BUFFER_RESOURCE, resource);
    return core_keeping(made, BUFFER_STREAM_OWNER, stream_owner);
}

/* `data` is the Buffer, which may have no reference left. */
static void give_back(void *data, void *address, size_t size, cupric_stream *stream) {
    PyGILState_STATE before = PyGILState_Ensure();
    PyObject *type, *value, *traceback, *resource = as_core(data)->kept[BUFFER_RESOURCE];
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *ordering = stream_wrap(as_core(data)->state, cupric_stream_retain(stream),
                                     as_core(data)->kept[BUFFER_STREAM_OWNER]);
    PyObject *named = ordering ? Py_BuildValue("{sN}", "stream", ordering) : NULL;
    PyObject *arguments =
        named ? Py_BuildValue("(NN)", PyLong_FromVoidPtr(address), PyLong_FromSize_t(size)) : NULL;
    PyObject *method = arguments ? PyObject_GetAttrString(resource, "deallocate") : NULL;
    PyObject *done = method ? PyObject_Call(method, arguments, named) : NULL;
    if (!done)
        PyErr_WriteUnraisable(resource);
    Py_XDECREF(done);
    Py_XDECREF(method);
    Py_XDECREF(arguments);
    Py_XDECREF(named);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(before);
}

static PyObject *from_handle(PyObject *type, ARGUMENTS) {
    BIND("from_handle", 4, 0x1c, "ptr", "size", "mr", "owner", "stream");
    SCOPE(core_state((PyTypeObject *)type));
    PyObject *resource = is_given(bound[2]) ? bound[2] : NULL, *owner = is_given(bound[3]) ? bound[3] : NULL;
    void *address;
    size_t size;
    if (core_address(bound[0], "from_handle", "ptr", &address) || core_size(bound[1], "size", &size))
        return NULL;
    if (resource && !PyObject_TypeCheck(resource, here.state->resource))
        return PyErr_Format(PyExc_TypeError, "mr must be a MemoryResource, not %s",
                            Py_TYPE(resource)->tp_name);
    if (resource && owner)
        return PyErr_Format(PyExc_ValueError, "a buffer has an owner or a memory resource, not both");
    cupric_buffer_options options = {sizeof options, .free = resource ? give_back : NULL};
    if ((resource || is_given(bound[4])) &&
        !(options.stream = borrow_stream(&here, is_given(bound[4]) ? bound[4] : stream_default(here.state))))
        return NULL;
    PyObject *made = buffer_wrap((PyTypeObject *)type, here.state, NULL, resource,
                                 options.stream ? borrowed_stream_owner(&here) : NULL);
    cupric_buffer *buffer;
    if (!(options.data = made) || FAILS(cupric_buffer_wrap(address, size, &options, &buffer))) {
        Py_XDECREF(made);
        return NULL;
    }
    as_core(made)->pointer = buffer;
    as_core(made)->calls_python = resource;
    return core_keeping(made, BUFFER_OWNER, owner);
}

static int change_stream(PyObject *self, PyObject *given) {
    SCOPE(as_core(self)->state);
    cupric_buffer *buffer = borrow_self(&here, self);
    cupric_stream *stream = buffer ? borrow_stream(&here, given) : NULL;
    if (!stream || FAILS(cupric_buffer_set_stream(buffer, stream)))
        return -1;
    core_keeping(self, BUFFER_STREAM_OWNER, borrowed_stream_owner(&here));
    return 0;
}

static PyObject *set_deallocation_stream(PyObject *self, ARGUMENTS) {
    BIND("set_deallocation_stream", 1, 0, "stream");
    return NONE_UNLESS(change_stream(self, bound[0]));
}

static PyObject *buffer_close(PyObject *self, ARGUMENTS) {
    BIND("close", 1, 1, "stream");
    return is_given(bound[0]) && core_peek(self) && change_stream(self, bound[0]) ? NULL
                                                                                  : core_close(self, NULL);
}

static PyObject *buffer_enter(PyObject *self, PyObject *unused UNUSED) {
    return core_open(self) ? Py_NewRef(self) : NULL;
}

static PyObject *buffer_exit(PyObject *self, PyObject *unused UNUSED) {
    Py_DECREF(core_close(self, NULL));
    Py_RETURN_FALSE;
}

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
    memcpy(pattern, view.buf, *size < 4 ? *size : 4);
    PyBuffer_Release(&view);
    return 0;
}

static PyObject *fill(PyObject *self, ARGUMENTS) {
    BIND("fill", 1, 0, "value", "stream");
    SCOPE(as_core(self)->state);
    unsigned char pattern[4];
    size_t size;
    cupric_buffer *buffer = read_pattern(bound[0], pattern, &size) ? NULL : borrow_self(&here, self);
    cupric_stream *stream = buffer ? borrow_stream(&here, bound[1]) : NULL;
    return NONE_UNLESS(
        !stream || FAILS(cupric_buffer_fill(buffer, 0, cupric_buffer_size(buffer), pattern, size, stream)));
}

static int copy(module_state *state, PyObject *to_object, PyObject *from_object, PyObject *stream_object,
                PyObject *options) {
    SCOPE(state);
    unsigned must_wait;
    cupric_buffer *to = borrow(&here, state->buffer, to_object, "dst");
    cupric_buffer *from = to ? borrow(&here, state->buffer, from_object, "src") : NULL;
    cupric_stream *stream = from ? borrow_stream(&here, stream_object) : NULL;
    if (!stream || core_flags(options, "CopyOptions", &must_wait))
        return -1;
    size_t size = cupric_buffer_size(from);
    if (size != cupric_buffer_size(to))
        return PyErr_Format(PyExc_ValueError,
                            "buffer sizes mismatch: cannot copy %zu bytes to a buffer of %zu", size,
                            cupric_buffer_size(to)),
               -1;
    return FAILS(cupric_buffer_copy(to, 0, from, 0, size, stream)) ||
                   (must_wait && FAILS(cupric_stream_sync(stream)))
               ? -1
               : 0;
}

static PyObject *copy_from(PyObject *self, ARGUMENTS) {
    BIND("copy_from", 1, 4, "src", "stream", "options");
    return NONE_UNLESS(copy(as_core(self)->state, self, bound[0], bound[1], bound[2]));
}

static size_t size_of(PyObject *self) {
    return core_peek(self) ? cupric_buffer_size(core_peek(self)) : 0;
}

static void *address_of(PyObject *self) {
    return core_peek(self) ? cupric_buffer_address(core_peek(self)) : NULL;
}

static PyObject *allocate_like(PyObject *self, PyObject *stream) {
    SCOPE(as_core(self)->state);
    if (!borrow_self(&here, self))
        return NULL;
    PyObject *resource = as_core(self)->kept[BUFFER_RESOURCE];
    if (!resource)
        return PyErr_Format(PyExc_ValueError,
                            "this buffer has no memory resource, so a destination must be given");
    PyObject *size = PyLong_FromSize_t(size_of(self));
    PyObject *made = size ? resource_allocate(resource, size, stream) : NULL;
    Py_XDECREF(size);
    return made;
}

static PyObject *copy_to(PyObject *self, ARGUMENTS) {
    BIND("copy_to", 1, 5, "dst", "stream", "options");
    PyObject *to = is_given(bound[0]) ? Py_NewRef(bound[0]) : allocate_like(self, bound[1]);
    if (to && copy(as_core(self)->state, to, self, bound[1], bound[2]))
        Py_CLEAR(to);
    return to;
}

static const struct {
    const char *name;
    unsigned flag;
} traits[] = {
    {"is_host_accessible", CUPRIC_ACCESS_HOST},
    {"is_device_accessible", CUPRIC_ACCESS_DEVICE},
    {"is_managed", CUPRIC_ACCESS_MANAGED},
    {"device_id", 0},
};

/* False where the driver cannot be asked, as in a forked child. */
static bool is_known_as_managed(const cupric_buffer *buffer) {
    unsigned access = 0;
    int ordinal;
    DETACHED(cupric_buffer_access(buffer, &access, &ordinal));
    return access & CUPRIC_ACCESS_MANAGED;
}

static PyObject *get_trait(PyObject *self, void *selector) {
    SCOPE(as_core(self)->state);
    const cupric_buffer *buffer = borrow_self(&here, self);
    unsigned access, flag = traits[(intptr_t)selector].flag;
    int ordinal;
    if (buffer && as_core(self)->kept[BUFFER_RESOURCE]) {
        PyObject *answer =
            PyObject_GetAttrString(as_core(self)->kept[BUFFER_RESOURCE], traits[(intptr_t)selector].name);
        /* A program's own resource need not say that its memory is managed. */
        if (flag == CUPRIC_ACCESS_MANAGED && answer == Py_False && is_known_as_managed(buffer))
            Py_SETREF(answer, Py_NewRef(Py_True));
        return answer;
    }
    if (!buffer || FAILS(cupric_buffer_access(buffer, &access, &ordinal)))
        return NULL;
    return flag ? PyBool_FromLong(access & flag) : PyLong_FromLong(ordinal);
}

int buffer_access(PyObject *self, unsigned *access, int *ordinal) {
    *access = 0;
    *ordinal = -1;
    for (size_t i = 0; i < COUNT_OF(traits); i++) {
        /* A resource of host memory need not have a device. */
        if (!traits[i].flag && *access != CUPRIC_ACCESS_DEVICE)
            break;
        PyObject *answer = get_trait(self, (void *)i);
        int value = !answer          ? -1
                    : traits[i].flag ? PyObject_IsTrue(answer)
                                     : core_int(answer, "device_id", ordinal);
        Py_XDECREF(answer);
        if (value < 0)
            return -1;
        *access |= value ? traits[i].flag : 0;
    }
    return 0;
}

static PyObject *dlpack_device(PyObject *self, PyObject *unused UNUSED) {
    dl_device device;
    return buffer_dl_device(self, &device) ? NULL : Py_BuildValue("(ii)", device.type, device.id);
}

static PyObject *dlpack(PyObject *self, ARGUMENTS) {
    SCOPE(as_core(self)->state);
    cupric_buffer *buffer = borrow_self(&here, self);
    if (!buffer)
        return NULL;
    int64_t size = (int64_t)cupric_buffer_size(buffer);
    tensor bytes = {.address = cupric_buffer_address(buffer),
                    .ndim = 1,
                    .shape = &size,
                    .itemsize = 1,
                    .type = {DL_INT, 8, 1}};
    return buffer_dl_device(self, &bytes.device) ? NULL
                                                 : dlpack_export(self, self, &bytes, args, nargs, keywords);
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return PyLong_FromVoidPtr(address_of(self));
}

static PyObject *get_size(PyObject *self, void *unused UNUSED) {
    return PyLong_FromSize_t(size_of(self));
}

static PyObject *get_kept(PyObject *self, void *slot) {
    PyObject *kept = core_peek(self) ? as_core(self)->kept[(intptr_t)slot] : NULL;
    return Py_NewRef(kept ? kept : Py_None);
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

static PyObject *buffer_repr(PyObject *self) {
    return core_format("<Buffer ptr=0x%zx size=%zu>", (size_t)address_of(self), size_of(self));
}

static PyMethodDef methods[] = {
    CALL_AS(METH_CLASS, "from_handle", from_handle, "$type, ptr, size, mr=None, owner=None, *, stream=None",
            "Wraps memory. Closing gives it to mr.deallocate(), or lets go of `owner`."),
    CALL("close", buffer_close, "$self, stream=None",
         "Frees the memory after the work on `stream`; by default the one it was allocated on."),
    CALL("set_deallocation_stream", set_deallocation_stream, "$self, stream", "Changes that default."),
    CALL("fill", fill, "$self, value, *, stream",
         "Queues a fill with one byte, or with a buffer of 1, 2 or 4."),
    CALL("copy_from", copy_from, "$self, src, *, stream, options=None",
         "Queues a copy from a Buffer of the same size."),
    CALL("copy_to", copy_to, "$self, dst=None, *, stream, options=None",
         "Queues a copy to a Buffer of the same size, or a new one, and returns that."),
    CALL("__dlpack__", dlpack, DLPACK_PARAMETERS,
         "Lends the memory as int8, and makes `stream` wait for the buffer's."),
    PLAIN("__dlpack_device__", dlpack_device, "DLPack's kind of device, and its ordinal."),
    PLAIN("__enter__", buffer_enter, "Gives the buffer itself."),
    {"__exit__", buffer_exit, METH_VARARGS, "__exit__($self, /, *exception)\n--\n\nCloses the buffer."},
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The address; 0 once closed."},
    {.name = "size", .get = get_size, .doc = "In bytes; 0 once closed."},
    GETTER("is_host_accessible", get_trait, 0),
    GETTER("is_device_accessible", get_trait, 1),
    GETTER("is_managed", get_trait, 2),
    GETTER("device_id", get_trait, 3),
    GETTER("memory_resource", get_kept, BUFFER_RESOURCE),
    GETTER("owner", get_kept, BUFFER_OWNER),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class buffer_class = {
    "cupric.core.Buffer",
    "Device.allocate() and the memory resources give a range of memory.",
    (PyType_Slot[]){{Py_tp_finalize, core_finalize},
                    {Py_tp_repr, buffer_repr},
                    {Py_tp_richcompare, compare},
                    {Py_tp_hash, hash},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, getters},
                    {0}},
    .is_open = true,
};
