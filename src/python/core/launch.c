/* launch(), and the conversion of a kernel's arguments. */
#include "python/core/core.h"

#include "python/bindings/convert.h"

typedef struct {
    union {
        uint64_t bits;
        void *address;
        double real;
        Py_complex complex_number;
    } value;
    cupric_buffer *buffer; /* retained until the launch is queued */
} argument_storage;

/* A Python integer has no width, so it takes its parameter's if it fits that, signed or unsigned. */
static int convert_int(PyObject *object, size_t wanted, argument_storage *storage, size_t *size,
                       const place *where) {
    *size = wanted && wanted < sizeof(uint64_t) ? wanted : sizeof(uint64_t);
    int overflow;
    bool is_negative = (PyLong_AsLongLongAndOverflow(object, &overflow) < 0 && !overflow) || overflow < 0;
    const api_type type = {
        .name = "the kernel's parameter", .kind = TYPE_INTEGER, .size = *size, .is_signed = is_negative};
    return convert_integer(&type, object, &storage->value, where);
}

/* NumPy scalars, and ctypes scalars and structures, are passed as the bytes that they hold. */
static int convert_by_buffer(holder *held, PyObject *object, size_t wanted, argument_storage *storage,
                             cupric_argument *argument, const place *where) {
    const Py_buffer *view = PyObject_CheckBuffer(object) ? holder_view(held, object) : NULL;
    if (!view || view->ndim != 0)
        return PyErr_Occurred()
                   ? -1
                   : fail_type_at(where, "a Buffer, a number, or a NumPy or ctypes scalar or structure",
                                  object);
    if ((size_t)view->len <= wanted || !PyIndex_Check(object)) {
        *argument = (cupric_argument){view->buf, (size_t)view->len};
        return 0;
    }
    PyObject *integer = PyNumber_Index(object);
    int result = integer ? convert_int(integer, wanted, storage, &argument->size, where) : -1;
    Py_XDECREF(integer);
    return result;
}

static int convert_argument(holder *held, PyObject *object, size_t wanted, argument_storage *storage,
                            cupric_argument *argument, const place *where) {
    *argument = (cupric_argument){&storage->value, sizeof(uint64_t)};
    const cell *own;
    if (Py_IS_TYPE(object, held->state->buffer)) {
        if (!((core_object *)object)->pointer)
            return fail_at(where, PyExc_RuntimeError, "is a Buffer that has been closed");
        storage->buffer = cupric_buffer_retain(((core_object *)object)->pointer);
        storage->value.address = cupric_buffer_address(storage->buffer);
    } else if (PyLong_Check(object)) {
        return convert_int(object, wanted, storage, &argument->size, where);
    } else if (PyFloat_Check(object)) {
        storage->value.real = PyFloat_AS_DOUBLE(object);
    } else if (PyComplex_Check(object)) {
        storage->value.complex_number = PyComplex_AsCComplex(object);
        argument->size = sizeof(Py_complex);
    } else if ((own = as_cell(object))) {
        *argument = (cupric_argument){own->data, own->type->size};
    } else {
        return convert_by_buffer(held, object, wanted, storage, argument, where);
    }
    return 0;
}

static PyObject *convert_and_launch(holder *held, cupric_stream *stream, cupric_launch_config config,
                                    cupric_kernel *kernel, PyObject *const *objects, size_t count) {
    const size_t *sizes;
    size_t expected;
    cupric_status status = cupric_kernel_parameters(kernel, &sizes, &expected);
    if (status != CUPRIC_OK)
        return raise_status(held->state, status);
    argument_storage *storage = holder_allocate(held, count * sizeof *storage, _Alignof(argument_storage));
    cupric_argument *arguments =
        storage ? holder_allocate(held, count * sizeof *arguments, _Alignof(cupric_argument)) : NULL;
    if (!arguments)
        return NULL;

    /* With the wrong number of arguments the core says so, and looks at none of them. */
    bool ok = true;
    place where = {"launch", "kernel_args", PLACE_ARGUMENT, 0};
    for (size_t i = 0; ok && count == expected && i < count; i++, where.index++)
        ok = convert_argument(held, objects[i], sizes[i], &storage[i], &arguments[i], &where) == 0;
    DETACHED({
        if (ok)
            status = cupric_launch(stream, &config, kernel, arguments, count);
        for (size_t i = 0; i < count; i++)
            cupric_buffer_release(storage[i].buffer);
    });
    return ok ? none_or_raise(held->state, status) : NULL;
}

static PyObject *launch(PyObject *module, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[] = {"stream", "config", "kernel"};
    static const signature expected = {"launch", names, .count = 3, .positional = 3};
    module_state *state = PyModule_GetState(module);
    PyObject *bound[3];
    Py_ssize_t leading = nargs > 3 && !keywords ? 3 : nargs;
    if (arguments_bind(&expected, args, leading, keywords, bound))
        return NULL;
    if (!Py_IS_TYPE(bound[1], state->launch_config))
        return PyErr_Format(PyExc_TypeError, "config must be a LaunchConfig, not %s",
                            Py_TYPE(bound[1])->tp_name);
    cupric_stream *stream = core_unwrap(state->stream, bound[0], "stream");
    cupric_kernel *kernel = stream ? core_unwrap(state->kernel, bound[2], "kernel") : NULL;
    if (!kernel)
        return NULL;

    holder held;
    holder_start(&held, state, false);
    cupric_stream_retain(stream);
    PyObject *result = convert_and_launch(&held, stream, ((launch_config_object *)bound[1])->config, kernel,
                                          args + leading, (size_t)(nargs - leading));
    cupric_stream_release(stream);
    holder_finish(&held);
    return result;
}

PyMethodDef launch_functions[] = {
    {"launch", METHOD(launch), METH_FASTCALL | METH_KEYWORDS,
     "launch($module, stream, config, kernel, *kernel_args)\n--\n\n"
     "Queues a kernel. The number and sizes of the arguments must be the kernel's."},
    {0},
};
