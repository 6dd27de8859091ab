/* launch(), and the conversion of a kernel's arguments. The core checks their number and sizes. */
#include "python/core/core.h"

#include "python/bindings/convert.h"

#define ARGUMENTS_ON_STACK 32

typedef struct {
    union {
        uint64_t bits[2];
        void *address;
        double real;
        Py_complex complex_number;
    } value;
    core_object *buffer; /* borrowed until the launch is queued */
    void *large;         /* a copy of what does not fit `value` */
} storage;

typedef struct {
    const cupric_kernel *kernel;
    size_t index, wanted;
    storage *kept;
    cupric_argument *argument;
} slot;

#define REFUSE(at, exception, format, ...)                                         \
    (PyErr_Format(exception, "argument %zu of kernel %s " format, (at)->index + 1, \
                  cupric_kernel_name((at)->kernel), __VA_ARGS__),                  \
     -1)

/* Whether the integer, extended by its sign to 128 bits, is the same when cut short, as signed or as
 * unsigned. */
static bool fits(const uint64_t bits[2], size_t size) {
    if (size >= sizeof *bits)
        return true;
    return bits[1] ? (int64_t)bits[0] >> (8 * size - 1) == -1 : bits[0] >> 8 * size == 0;
}

/* An integer takes its parameter's width if it fits that. */
static int settle_integer(const slot *at, PyObject *object) {
    size_t size = at->wanted;
    bool is_integer_size = size && size <= sizeof at->kept->value && !(size & (size - 1));
    at->argument->size = is_integer_size ? size : sizeof(uint64_t);
    if (fits(at->kept->value.bits, at->argument->size))
        return 0;
    return REFUSE(at, PyExc_OverflowError, "is %R, which does not fit its parameter of %zu byte%s", object,
                  size, size == 1 ? "" : "s");
}

static int convert_int(const slot *at, PyObject *object) {
    uint64_t *bits = at->kept->value.bits;
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    bits[0] = overflow > 0 ? PyLong_AsUnsignedLongLong(object) : (uint64_t)value;
    bits[1] = value < 0 && !overflow ? UINT64_MAX : 0;
    if (overflow < 0 || (overflow && PyErr_Occurred()))
        return PyErr_Clear(), REFUSE(at, PyExc_OverflowError, "is %R, which does not fit 64 bits", object);
    return settle_integer(at, object);
}

static int copy_bytes(const slot *at, const void *bytes, size_t size) {
    void *target = &at->kept->value;
    at->kept->value.bits[0] = 0;
    if (size > sizeof at->kept->value && !(target = at->kept->large = PyMem_Malloc(size)))
        return PyErr_NoMemory(), -1;
    if (size)
        memcpy(target, bytes, size);
    /* An empty struct has one byte in C++. */
    *at->argument = (cupric_argument){target, size ? size : 1};
    return 0;
}

/* NumPy scalars, and ctypes scalars and structures, are passed as the bytes that they hold. An integer among
 * them may be wider than its parameter. */
static int convert_view(const slot *at, PyObject *object, const Py_buffer *view) {
    size_t size = (size_t)view->len;
    if (copy_bytes(at, view->buf, size))
        return -1;
    if (size <= at->wanted || size > sizeof(uint64_t) || !view->format)
        return 0;
    const char *code = view->format + strspn(view->format, "@=<");
    if (!*code || code[1] || !strchr("hHiIlLqQnN", *code))
        return 0;
    uint64_t *bits = at->kept->value.bits;
    bool is_negative = Py_ISLOWER(*code) && bits[0] >> (8 * size - 1);
    bits[1] = is_negative ? UINT64_MAX : 0;
    bits[0] |= size < sizeof *bits ? bits[1] << 8 * size : 0;
    return settle_integer(at, object);
}

static int convert_other(const module_state *state, const slot *at, PyObject *object) {
    if (PyObject_TypeCheck(object, state->buffer)) {
        if (!core_peek(object))
            return REFUSE(at, PyExc_RuntimeError, "is a %s that has been closed", "Buffer");
        core_lend(at->kept->buffer = as_core(object));
        at->kept->value.address = cupric_buffer_address(as_core(object)->pointer);
        return 0;
    }
    if (PyFloat_Check(object)) {
        at->kept->value.real = PyFloat_AS_DOUBLE(object);
        if (at->wanted == sizeof(float))
            return REFUSE(at, PyExc_ValueError, "has 8 bytes, but its parameter has 4; pass %s",
                          "numpy.float32 or ctypes.c_float");
        return 0;
    }
    if (PyComplex_Check(object)) {
        at->kept->value.complex_number = ((PyComplexObject *)object)->cval;
        at->argument->size = sizeof(Py_complex);
        return 0;
    }
    const cell *own = as_cell(object);
    if (own)
        return copy_bytes(at, own->data, own->type->size);
    return REFUSE(at, PyExc_TypeError,
                  "must be a Buffer, a number, or a NumPy or ctypes scalar or structure, not %s",
                  Py_TYPE(object)->tp_name);
}

static int convert(const module_state *state, const slot *at, PyObject *object) {
    at->kept->buffer = at->kept->large = NULL;
    *at->argument = (cupric_argument){&at->kept->value, sizeof(uint64_t)};
    if (PyLong_Check(object))
        return convert_int(at, object);
    const PyBufferProcs *exporter = Py_TYPE(object)->tp_as_buffer;
    if (!exporter || !exporter->bf_getbuffer)
        return convert_other(state, at, object);
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) < 0)
        return -1;
    int result = view.ndim == 0 ? convert_view(at, object, &view) : convert_other(state, at, object);
    PyBuffer_Release(&view);
    return result;
}

static PyObject *launch_with(module_state *state, PyObject *const bound[3], PyObject *const *objects,
                             size_t count, storage *kept, cupric_argument *arguments) {
    SCOPE(state);
    cupric_launch_config config;
    cupric_stream *stream = borrow_stream(&here, bound[0]);
    cupric_kernel *kernel = stream && !launch_config_from(state, bound[1], &config)
                                ? borrow(&here, state->kernel, bound[2], "kernel")
                                : NULL;
    if (!kernel)
        return NULL;
    /* Only the first question reaches the driver, and may have to wait there. The tag says that it was asked.
     */
    const cupric_parameter *parameters;
    size_t expected;
    if (as_core(bound[2])->tag)
        cupric_kernel_parameters(kernel, stream, &parameters, &expected);
    else if (FAILS(cupric_kernel_parameters(kernel, stream, &parameters, &expected)))
        return NULL;
    as_core(bound[2])->tag = true;

    /* With the wrong number of arguments the core says so, and looks at none of them. */
    bool failed = false;
    size_t done = 0;
    for (; !failed && count == expected && done < count; done++)
        failed = convert(state, &(slot){kernel, done, parameters[done].size, &kept[done], &arguments[done]},
                         objects[done]);
    failed = failed || FAILS(cupric_launch(stream, &config, kernel, arguments, count));
    while (done--) {
        if (kept[done].buffer)
            core_return(kept[done].buffer);
        if (kept[done].large)
            PyMem_Free(kept[done].large);
    }
    return NONE_UNLESS(failed);
}

static PyObject *launch(PyObject *module, ARGUMENTS) {
    static const char *const names[] = {"stream", "config", "kernel"};
    static const signature expected = {"launch", names, .count = 3, .positional = 3};
    module_state *state = PyModule_GetState(module);
    storage kept[ARGUMENTS_ON_STACK];
    cupric_argument arguments[ARGUMENTS_ON_STACK];
    if (nargs < 3 || keywords) {
        PyObject *bound[3];
        return arguments_bind(&expected, args, nargs, keywords, bound)
                   ? NULL
                   : launch_with(state, bound, NULL, 0, kept, arguments);
    }
    size_t count = (size_t)nargs - 3;
    if (count <= ARGUMENTS_ON_STACK)
        return launch_with(state, args, args + 3, count, kept, arguments);
    storage *more = PyMem_Malloc(count * (sizeof *kept + sizeof *arguments));
    PyObject *result =
        more ? launch_with(state, args, args + 3, count, more, (cupric_argument *)(more + count))
             : PyErr_NoMemory();
    PyMem_Free(more);
    return result;
}

PyMethodDef launch_functions[] = {
    CALL("launch", launch, "$module, stream, config, kernel, *kernel_args",
         "Queues a kernel. The number and sizes of the arguments must be the kernel's."),
    {0},
};
