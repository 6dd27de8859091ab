/* cupric.io: converts the arguments and results of cupric_file_load and cupric_file_save. */
#include "python/io/io.h"

#include "python/io/regions.h"

#include "loader/context.h"

#include <unistd.h>

/// _Memory = TypeVar("_Memory")
/// _Ranges: TypeAlias = Iterable[tuple[SupportsIndex, SupportsIndex]]

/* The converted arguments of one call. */
typedef struct {
    PyObject *path;    /* bytes */
    PyObject *objects; /* a tuple of those that own the memory */
    regions memory;
    cupric_span *spans; /* one for each region */
    cupric_file_range *ranges;
    cupric_transfer_options options;
    capture_guard guard;     /* begun if a stream is given */
    PyThreadState *detached; /* while the thread does not hold the GIL */
    bool handler_has_raised;
} io_call;

static void release_gil(io_call *call) {
    call->detached = PyEval_SaveThread();
}

/* Takes the GIL back after a C call that gave `status`. Gives 0, or -1 with an exception. */
static int take_gil_and_check(io_call *call, cupric_status status) {
    PyEval_RestoreThread(call->detached);
    if (call->handler_has_raised)
        return -1;
    return status == CUPRIC_OK ? 0 : core_fail(call->memory.state, status);
}

/* The options' callbacks, which are called without the GIL */

static cupric_status wait_for_regions(void *data) {
    const io_call *call = data;
    return regions_wait(&call->memory);
}

static bool run_signal_handlers(void *data) {
    io_call *call = data;
    PyEval_RestoreThread(call->detached);
    call->handler_has_raised = PyErr_CheckSignals() < 0;
    release_gil(call);
    return call->handler_has_raised;
}

/* Arguments */

static bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static int convert_range(PyObject *item, cupric_file_range *range) {
    PyObject *pair = is_list(item) ? PySequence_Tuple(item) : NULL;
    size_t offset = 0;
    int result = -1;
    if (!pair || PyTuple_GET_SIZE(pair) != 2)
        PyErr_Format(PyExc_TypeError, "each range must be (offset, size), not %R", item);
    else if (core_size(PyTuple_GET_ITEM(pair, 0), "a range's offset", &offset) == 0)
        result = core_size(PyTuple_GET_ITEM(pair, 1), "a range's size", &range->size);
    range->offset = offset;
    Py_XDECREF(pair);
    return result;
}

/* The array is never null, which would mean that no ranges were given. */
static int allocate_ranges(io_call *call, size_t count) {
    if (!(call->ranges = PyMem_Calloc(count, sizeof *call->ranges))) {
        PyErr_NoMemory();
        return -1;
    }
    call->options.ranges = call->ranges;
    call->options.range_count = count;
    return 0;
}

static int convert_ranges(io_call *call, PyObject *given) {
    PyObject *items = core_tuple(given, "ranges");
    if (!items)
        return -1;
    int result = allocate_ranges(call, (size_t)PyTuple_GET_SIZE(items));
    for (Py_ssize_t i = 0; result == 0 && i < PyTuple_GET_SIZE(items); i++)
        result = convert_range(PyTuple_GET_ITEM(items, i), &call->ranges[i]);
    Py_DECREF(items);
    return result;
}

static int convert_offset(io_call *call, PyObject *given) {
    size_t offset;
    if (core_size(given, "offset", &offset))
        return -1;
    call->options.offset = offset;
    call->options.flags |= CUPRIC_TRANSFER_AT_OFFSET;
    return 0;
}

static int convert_stream(io_call *call, scope *here, PyObject *given) {
    if (!(call->memory.stream = hold_stream(here, given)))
        return -1;
    bool is_capturing = false;
    release_gil(call);
    cupric_status status = cupric_stream_is_capturing(call->memory.stream, &is_capturing);
    /* Without the guard, waiting for this stream or allocating on it would spoil the capture of any other. */
    if (status == CUPRIC_OK)
        status = capture_guard_begin(&call->guard);
    if (take_gil_and_check(call, status))
        return -1;
    if (is_capturing) {
        PyErr_SetString(PyExc_RuntimeError, "a transfer blocks, so it cannot be captured in a graph");
        return -1;
    }
    return 0;
}

static int convert_memory(io_call *call, PyObject *memory) {
    call->objects = is_list(memory) ? PySequence_Tuple(memory) : PyTuple_Pack(1, memory);
    if (!call->objects || regions_hold(&call->memory, call->objects))
        return -1;
    if (!(call->spans = PyMem_Calloc(call->memory.count, sizeof *call->spans))) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i < call->memory.count; i++)
        call->spans[i] = (cupric_span){call->memory.items[i].address, call->memory.items[i].size};
    if (!is_list(memory))
        call->options.flags |= CUPRIC_TRANSFER_PACKED;
    if (!call->memory.may_map_files)
        call->options.flags |= CUPRIC_TRANSFER_NOT_MAPPED;
    return 0;
}

/* Converts the arguments that read and write treat alike: all but the memory and `flush`. */
static int io_call_begin(io_call *call, scope *here, PyObject *path, PyObject *offset, PyObject *ranges,
                         PyObject *stream) {
    call->options = (cupric_transfer_options){
        .struct_size = sizeof call->options, .wait = wait_for_regions, .data = call};
    /* Only the main thread runs signal handlers. Any other could also be ended when it takes the GIL at exit,
     * with the engine's workers still using its stack. */
    if (gettid() == getpid())
        call->options.should_stop = run_signal_handlers;
    if (!(call->path = core_path(path, "path")))
        return -1;
    if (is_given(offset) && convert_offset(call, offset))
        return -1;
    if (is_given(ranges) && convert_ranges(call, ranges))
        return -1;
    return is_given(stream) ? convert_stream(call, here, stream) : 0;
}

static void io_call_end(io_call *call) {
    capture_guard_end(call->guard, CUPRIC_OK);
    regions_release(&call->memory);
    PyMem_Free(call->spans);
    PyMem_Free(call->ranges);
    Py_XDECREF(call->objects);
    Py_XDECREF(call->path);
}

/* read */

/* On the stream's device, or else the current one. `stream` may be null or None. */
static PyObject *allocate_buffer(module_state *state, size_t size, PyObject *stream) {
    PyObject *device = is_given(stream) && Py_IS_TYPE(stream, state->stream)
                           ? PyObject_GetAttrString(stream, "device")
                           : device_wrap(state, device_from(state, NULL));
    if (!device)
        return NULL;
    PyObject *resource = PyObject_GetAttrString(device, "memory_resource");
    Py_DECREF(device);
    if (!resource)
        return NULL;
    PyObject *size_object = PyLong_FromSize_t(size), *buffer = NULL;
    if (size_object)
        buffer = resource_allocate(resource, size_object, is_given(stream) ? stream : stream_default(state));
    Py_XDECREF(size_object);
    Py_DECREF(resource);
    return buffer;
}

/* The default for `into`. */
static PyObject *allocate_target(io_call *call, cupric_file *file, PyObject *stream) {
    size_t size = 0;
    release_gil(call);
    if (take_gil_and_check(call, cupric_file_load_size(file, &call->options, &size)))
        return NULL;
    /* A resource may give a buffer of another size than was asked for, so a range says how much to read. */
    if (!call->ranges) {
        if (allocate_ranges(call, 1))
            return NULL;
        call->ranges[0] = (cupric_file_range){call->options.offset, size};
        call->options.offset = 0;
        call->options.flags &= ~(unsigned)CUPRIC_TRANSFER_AT_OFFSET;
    }
    return allocate_buffer(call->memory.state, size, stream);
}

static int load(io_call *call, cupric_file *file, PyObject *into) {
    if (convert_memory(call, into))
        return -1;
    release_gil(call);
    return take_gil_and_check(call, cupric_file_load(file, call->spans, call->memory.count, &call->options));
}

/// @overload
/// def read(
///     path: StrOrBytesPath,
///     into: None = None,
///     *,
///     offset: SupportsIndex | None = None,
///     ranges: _Ranges | None = None,
///     stream: IsStreamType | None = None,
/// ) -> Buffer:
///     """Fills `into` from the file, and returns it; by default a new Buffer on the current device.
///
///     `ranges` lists (offset, size) pairs, which are packed into one array, or go to a list of as many. It
///     first waits for `stream`, or else for the whole device, and blocks until the bytes have arrived.
///     """
/// @overload
/// def read(
///     path: StrOrBytesPath,
///     into: _Memory,
///     *,
///     offset: SupportsIndex | None = None,
///     ranges: _Ranges | None = None,
///     stream: IsStreamType | None = None,
/// ) -> _Memory: ...
static PyObject *io_read(PyObject *module, PyObject *path, PyObject *into, PyObject *offset, PyObject *ranges,
                         PyObject *stream) {
    SCOPE(here, PyModule_GetState(module));
    __attribute__((cleanup(io_call_end)))
    io_call call = {.memory = {.state = here.state, .are_written = true}};
    if (io_call_begin(&call, &here, path, offset, ranges, stream))
        return NULL;
    const char *name = PyBytes_AS_STRING(call.path);
    cupric_file *file = NULL;
    release_gil(&call);
    if (take_gil_and_check(&call, cupric_file_open(name, CUPRIC_FILE_READ, &file)))
        return NULL;

    PyObject *target = is_given(into) ? Py_NewRef(into) : allocate_target(&call, file, stream);
    if (target && load(&call, file, target))
        Py_CLEAR(target);

    release_gil(&call);
    cupric_file_close(file);
    PyEval_RestoreThread(call.detached);
    return target;
}

/* write */

/// def write(
///     path: StrOrBytesPath,
///     source: object,
///     *,
///     offset: SupportsIndex | None = None,
///     ranges: _Ranges | None = None,
///     stream: IsStreamType | None = None,
///     flush: bool = False,
/// ) -> int:
///     """The reverse of read(); returns the number of bytes.
///
///     With no offset and no ranges it replaces the file in one step, so that a failure leaves the old one
///     whole; with either it writes in place. `flush` waits for the disk.
///     """
static PyObject *io_write(PyObject *module, PyObject *path, PyObject *source, PyObject *offset,
                          PyObject *ranges, PyObject *stream, PyObject *flush) {
    SCOPE(here, PyModule_GetState(module));
    __attribute__((cleanup(io_call_end))) io_call call = {.memory.state = here.state};
    int flushes = flush ? PyObject_IsTrue(flush) : 0;
    if (flushes < 0 || io_call_begin(&call, &here, path, offset, ranges, stream) ||
        convert_memory(&call, source))
        return NULL;
    if (flushes)
        call.options.flags |= CUPRIC_TRANSFER_FLUSH;

    const char *name = PyBytes_AS_STRING(call.path);
    size_t size = 0;
    release_gil(&call);
    if (take_gil_and_check(&call,
                           cupric_file_save(name, call.spans, call.memory.count, &call.options, &size)))
        return NULL;
    return PyLong_FromSize_t(size);
}

#include "generated/python/io/io.h"

PyMethodDef io_functions[] = {DECLARED_FUNCTIONS};
