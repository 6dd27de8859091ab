/* cupric.io: byte ranges of a file, to or from memory of any kind. */
#include "python/core/regions.h"

#include "file/file.h"
#include "loader/context.h"

#include <unistd.h>

typedef struct {
    regions memory;
    PyObject *path; /* bytes */
    file_range *pieces;
    size_t piece_count, total;
    bool replaces, flushes;
    file_range cut_short; /* by `file_end`; otherwise empty */
    uint64_t file_end;
    cupric_file *file;
    bool is_captured;
    capture_guard guard;
    interruption interruption; /* by a signal's handler, whose exception is then set */
    PyThreadState *detached;
} request;

static bool run_signal_handlers(void *argument) {
    request *job = argument;
    PyEval_RestoreThread(job->detached);
    bool has_raised = PyErr_CheckSignals() < 0;
    job->detached = PyEval_SaveThread();
    return has_raised;
}

/* Does a step of the work while detached from the interpreter. Gives 0, or -1 with an exception. */
static int run_detached(request *job, cupric_status (*step)(request *)) {
    job->detached = PyEval_SaveThread();
    cupric_status status = step(job);
    PyEval_RestoreThread(job->detached);
    if (job->interruption.has_happened)
        return -1;
    if (status != CUPRIC_OK)
        raise_status(job->memory.state, status);
    return status == CUPRIC_OK ? 0 : -1;
}

/* Only the main thread runs signal handlers. Any other could also be ended when it attaches at exit, with the
 * engine's workers still using its stack. */
static void watch_signals(request *job) {
    job->interruption = (interruption){.is_wanted = run_signal_handlers, .argument = job};
    if (gettid() == getpid())
        cupric__file_set_interruption(job->file, &job->interruption);
}

static void request_end(request *job) {
    capture_guard_end(job->guard, CUPRIC_OK);
    regions_release(&job->memory);
    PyMem_Free(job->pieces);
    Py_XDECREF(job->path);
    if (job->file)
        DETACHED(cupric_file_close(job->file));
}

static bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static int add_piece(request *job, size_t offset, size_t size) {
    if (offset >= INT64_MAX || size >= INT64_MAX - offset || size >= INT64_MAX - job->total)
        return PyErr_Format(PyExc_ValueError, "%zu bytes at offset %zu are beyond any file", size, offset),
               -1;
    job->pieces[job->piece_count++] = (file_range){offset, size, NULL};
    job->total += size;
    return 0;
}

static int start_pieces(request *job, size_t count) {
    return (job->pieces = PyMem_Calloc(count + 1, sizeof *job->pieces)) ? 0 : (PyErr_NoMemory(), -1);
}

static int read_ranges(request *job, PyObject *given) {
    PyObject *ranges = core_tuple(given, "ranges");
    int result = ranges ? start_pieces(job, (size_t)PyTuple_GET_SIZE(ranges)) : -1;
    for (Py_ssize_t i = 0; result == 0 && i < PyTuple_GET_SIZE(ranges); i++) {
        PyObject *item = PyTuple_GET_ITEM(ranges, i), *pair = is_list(item) ? PySequence_Tuple(item) : NULL;
        size_t offset, size;
        if (!pair || PyTuple_GET_SIZE(pair) != 2)
            result = (PyErr_Format(PyExc_TypeError, "each range must be (offset, size), not %R", item), -1);
        else if (core_size(PyTuple_GET_ITEM(pair, 0), "a range's offset", &offset) ||
                 core_size(PyTuple_GET_ITEM(pair, 1), "a range's size", &size) ||
                 add_piece(job, offset, size))
            result = -1;
        Py_XDECREF(pair);
    }
    Py_XDECREF(ranges);
    return result;
}

/* Without ranges, the regions follow each other from `offset`. */
static int make_ranges(request *job, size_t offset) {
    int result = start_pieces(job, job->memory.count);
    for (size_t i = 0; result == 0 && i < job->memory.count; i++)
        result = add_piece(job, offset + job->total, job->memory.items[i].size);
    return result;
}

/* One region takes all the ranges, packed. A list has one for each. */
static int match(request *job, bool is_packed) {
    if (is_packed && job->total > job->memory.items->size)
        return PyErr_Format(PyExc_ValueError, "the ranges have %zu bytes, but the memory has %zu", job->total,
                            job->memory.items->size),
               -1;
    if (!is_packed && job->piece_count != job->memory.count)
        return PyErr_Format(PyExc_ValueError, "there are %zu ranges for a list of %zu", job->piece_count,
                            job->memory.count),
               -1;
    for (size_t i = 0, at = 0; i < job->piece_count; at += job->pieces[i++].size) {
        if (!is_packed && job->pieces[i].size != job->memory.items[i].size)
            return PyErr_Format(PyExc_ValueError, "range %zu has %zu bytes, but its memory has %zu", i,
                                job->pieces[i].size, job->memory.items[i].size),
                   -1;
        job->pieces[i].address = is_packed ? job->memory.items->address + at : job->memory.items[i].address;
    }
    return 0;
}

static int fail_short(const request *job, const file_range *wanted, uint64_t file_size) {
    PyErr_Format(PyExc_EOFError, "%s: %zu bytes at offset %llu run past its end, at %llu",
                 PyBytes_AS_STRING(job->path), wanted->size, (unsigned long long)wanted->offset,
                 (unsigned long long)file_size);
    return -1;
}

static cupric_status transfer(request *job) {
    if (job->memory.may_map_files)
        TRY(cupric__file_refuse_own_mapping(job->file, job->pieces, job->piece_count));
    watch_signals(job);
    for (size_t i = 0; i < job->piece_count;) {
        /* Neighbours go as one, so that the engine can spread them over its threads. */
        file_range next = job->pieces[i++];
        while (job->memory.count == 1 && i < job->piece_count &&
               job->pieces[i].offset == next.offset + next.size)
            next.size += job->pieces[i++].size;
        size_t count = next.size;
        TRY(job->memory.are_written
                ? cupric_file_read(job->file, next.address, next.size, next.offset, &count)
                : cupric_file_write(job->file, next.address, next.size, next.offset));
        if (count < next.size) {
            job->cut_short = next;
            job->file_end = next.offset + count;
            break;
        }
    }
    return CUPRIC_OK;
}

/* Waiting for a stream, or allocating on it, would spoil the capture of any other unless the mode is relaxed.
 */
static cupric_status prepare_stream(request *job) {
    TRY(cupric_stream_is_capturing(job->memory.stream, &job->is_captured));
    return capture_guard_begin(&job->guard);
}

static int use_stream(request *job, scope *here, PyObject *stream) {
    if (!(job->memory.stream = borrow_stream(here, stream)) || run_detached(job, prepare_stream))
        return -1;
    if (!job->is_captured)
        return 0;
    PyErr_Format(PyExc_RuntimeError, "a transfer blocks, so it cannot be captured in a graph");
    return -1;
}

static int begin(request *job, scope *here, PyObject *const bound[5], size_t *offset) {
    if (is_given(bound[2]) && is_given(bound[3]))
        return PyErr_Format(PyExc_ValueError, "give offset or ranges, not both"), -1;
    if (!(job->path = core_path(bound[0], "path")) ||
        (is_given(bound[2]) && core_size(bound[2], "offset", offset)) ||
        (is_given(bound[3]) && read_ranges(job, bound[3])))
        return -1;
    return is_given(bound[4]) ? use_stream(job, here, bound[4]) : 0;
}

/* Gives a tuple of the objects, which must outlive the request. */
static PyObject *plan(request *job, PyObject *memory, size_t offset) {
    PyObject *objects = is_list(memory) ? PySequence_Tuple(memory) : PyTuple_Pack(1, memory);
    if (objects && (regions_hold(&job->memory, objects) || (!job->pieces && make_ranges(job, offset)) ||
                    match(job, !is_list(memory))))
        Py_CLEAR(objects);
    return objects;
}

static PyObject *allocate(request *job, PyObject *stream) {
    PyObject *device = is_given(stream) && Py_IS_TYPE(stream, job->memory.state->stream)
                           ? PyObject_GetAttrString(stream, "device")
                           : device_wrap(job->memory.state, device_from(job->memory.state, NULL));
    PyObject *resource = device ? PyObject_GetAttrString(device, "memory_resource") : NULL;
    PyObject *size = resource ? PyLong_FromSize_t(job->total) : NULL;
    PyObject *made = size ? resource_allocate(resource, size,
                                              is_given(stream) ? stream : stream_default(job->memory.state))
                          : NULL;
    Py_XDECREF(size);
    Py_XDECREF(resource);
    Py_XDECREF(device);
    return made;
}

static int check_ends(const request *job, uint64_t file_size) {
    for (size_t i = 0; i < job->piece_count; i++)
        if (job->pieces[i].offset + job->pieces[i].size > file_size)
            return fail_short(job, &job->pieces[i], file_size);
    return 0;
}

#define UNKNOWN_SIZE UINT64_MAX

/* The files of /proc claim to be empty. */
static cupric_status measure(cupric_file *file, uint64_t *size) {
    size_t count = 0;
    cupric_status status = cupric_file_size(file, size);
    if (status == CUPRIC_OK && *size == 0)
        status = cupric_file_read(file, &(char){0}, 1, 0, &count);
    /* Another process may have begun to write meanwhile. */
    if (count && (status = cupric_file_size(file, size)) == CUPRIC_OK && *size == 0)
        *size = UNKNOWN_SIZE;
    return status;
}

static int add_rest_of_file(request *job, size_t offset, uint64_t file_size) {
    if (file_size == UNKNOWN_SIZE)
        return PyErr_Format(PyExc_ValueError,
                            "%s does not report its size, so `into` or `ranges` must give one",
                            PyBytes_AS_STRING(job->path)),
               -1;
    return start_pieces(job, 1) ? -1 : add_piece(job, offset, offset < file_size ? file_size - offset : 0);
}

static PyObject *io_read(PyObject *module, ARGUMENTS) {
    BIND("read", 2, 0x1e, "path", "into", "offset", "ranges", "stream");
    SCOPE(PyModule_GetState(module));
    __attribute__((cleanup(request_end))) request job = {.memory = {here.state, .are_written = true}};
    size_t offset = 0;
    uint64_t file_size;
    if (begin(&job, &here, bound, &offset) ||
        FAILS(cupric_file_open(PyBytes_AS_STRING(job.path), CUPRIC_FILE_READ, &job.file)) ||
        FAILS(measure(job.file, &file_size)))
        return NULL;
    if (!is_given(bound[1]) && !job.pieces && add_rest_of_file(&job, offset, file_size))
        return NULL;
    PyObject *memory = check_ends(&job, file_size) ? NULL
                       : is_given(bound[1])        ? Py_NewRef(bound[1])
                                                   : allocate(&job, bound[4]);
    PyObject *objects = memory ? plan(&job, memory, offset) : NULL;
    if (!objects || check_ends(&job, file_size) || FAILS(regions_wait(&job.memory)) ||
        run_detached(&job, transfer) ||
        (job.cut_short.size && fail_short(&job, &job.cut_short, job.file_end)))
        Py_CLEAR(memory);
    Py_XDECREF(objects);
    return memory;
}

static cupric_status fill_file(request *job) {
    TRY(transfer(job));
    if (job->replaces)
        return cupric_file_commit(job->file, job->flushes ? CUPRIC_COMMIT_FLUSH : 0);
    return job->flushes ? cupric_file_flush(job->file) : CUPRIC_OK;
}

/* Closing may run signal handlers too, so it comes before any exception of ours is set. */
static cupric_status write_file(request *job) {
    unsigned flags = CUPRIC_FILE_WRITE | (job->replaces ? CUPRIC_FILE_REPLACE : CUPRIC_FILE_CREATE);
    TRY(cupric_file_open(PyBytes_AS_STRING(job->path), flags, &job->file));
    cupric_status status = fill_file(job), closed = cupric_file_close(job->file);
    job->file = NULL;
    return closed == CUPRIC_OK ? status : closed;
}

static PyObject *io_write(PyObject *module, ARGUMENTS) {
    BIND("write", 2, 0x3c, "path", "source", "offset", "ranges", "stream", "flush");
    SCOPE(PyModule_GetState(module));
    __attribute__((cleanup(request_end))) request job = {.memory.state = here.state};
    size_t offset = 0;
    int flushes = bound[5] ? PyObject_IsTrue(bound[5]) : 0;
    PyObject *objects =
        flushes < 0 || begin(&job, &here, bound, &offset) ? NULL : plan(&job, bound[1], offset);
    job.flushes = flushes > 0;
    job.replaces = !is_given(bound[2]) && !is_given(bound[3]);
    /* A Ctrl-C during the wait must not be noticed only once the file has been written. */
    bool failed = !objects || FAILS(regions_wait(&job.memory)) || PyErr_CheckSignals() ||
                  run_detached(&job, write_file);
    Py_XDECREF(objects);
    return failed ? NULL : PyLong_FromSize_t(job.total);
}

PyMethodDef io_functions[] = {
    CALL("read", io_read, "$module, path, into=None, *, offset=None, ranges=None, stream=None",
         "Fills `into` from the file, and returns it; by default a new Buffer on the current device.\n\n"
         "`ranges` lists (offset, size) pairs, which are packed into one array, or go to a list of as many. "
         "It first waits for `stream`, or else for the whole device, and blocks until the bytes have "
         "arrived."),
    CALL(
        "write", io_write, "$module, path, source, *, offset=None, ranges=None, stream=None, flush=False",
        "The reverse of read(); returns the number of bytes.\n\n"
        "With no offset and no ranges it replaces the file in one step, so that a failure leaves the old one "
        "whole; with either it writes in place. `flush` waits for the disk."),
    {0},
};
