#include "python/core/kernel_arguments.h"

#include "python/bindings/convert.h"

#define COLD __attribute__((cold, noinline))

/* One parameter of the kernel, and where its argument goes. */
typedef struct {
    const kernel_object *kernel;
    size_t index, wanted;
    cupric_parameter_type type;
    argument_storage *storage;
    cupric_argument *argument;
} slot;

/* Errors */

/* `problem` is a format, for PyUnicode_FromFormat. */
COLD static int refuse(const slot *at, PyObject *exception, const char *problem, ...) {
    va_list values;
    va_start(values, problem);
    PyObject *text = exception ? PyUnicode_FromFormatV(problem, values) : NULL;
    va_end(values);
    if (text)
        PyErr_Format(exception, "argument %zu of kernel %s %U", at->index + 1,
                     cupric_kernel_name(at->kernel->base.pointer), text);
    Py_XDECREF(text);
    return -1;
}

static const char *type_name(const slot *at) {
    static const char *const names[] = {[CUPRIC_PARAMETER_UNKNOWN] = "a value",
                                        [CUPRIC_PARAMETER_BOOL] = "a bool",
                                        [CUPRIC_PARAMETER_INTEGER] = "an integer",
                                        [CUPRIC_PARAMETER_SIGNED] = "a signed integer",
                                        [CUPRIC_PARAMETER_UNSIGNED] = "an unsigned integer",
                                        [CUPRIC_PARAMETER_POINTER] = "a pointer",
                                        [CUPRIC_PARAMETER_FLOAT] = "a float",
                                        [CUPRIC_PARAMETER_BFLOAT16] = "a bfloat16",
                                        [CUPRIC_PARAMETER_COMPLEX] = "a complex number",
                                        [CUPRIC_PARAMETER_STRUCT] = "a struct"};
    return names[at->type.kind];
}

COLD static int refuse_overflow(const slot *at, PyObject *object) {
    PyErr_Clear();
    PyObject *exception = core_python(at->kernel->base.state, PYTHON_RANGE_ERROR);
    return refuse(at, exception, "is %R, which does not fit its parameter, %s of %zu byte%s", object,
                  type_name(at), at->wanted, at->wanted == 1 ? "" : "s");
}

COLD static int refuse_kind(const slot *at, PyObject *object) {
    bool is_vague = at->type.is_inferred || at->type.kind == CUPRIC_PARAMETER_STRUCT;
    PyObject *exception = core_python(at->kernel->base.state, PYTHON_KERNEL_ARGUMENT_ERROR);
    return refuse(at, exception, "is the %s %R, but its parameter %s %s of %zu byte%s%s",
                  Py_TYPE(object)->tp_name, object, at->type.is_inferred ? "looks like" : "is", type_name(at),
                  at->wanted, at->wanted == 1 ? "" : "s",
                  is_vague ? "; pass a NumPy or ctypes value of its type" : "");
}

/* What a parameter is */

static bool is_integer(const slot *at) {
    return at->type.kind >= CUPRIC_PARAMETER_BOOL && at->type.kind <= CUPRIC_PARAMETER_POINTER;
}

static bool is_real(const slot *at) {
    return at->type.kind == CUPRIC_PARAMETER_FLOAT || at->type.kind == CUPRIC_PARAMETER_BFLOAT16;
}

static bool is_real_or_complex(const slot *at) {
    return is_real(at) || at->type.kind == CUPRIC_PARAMETER_COMPLEX;
}

static bool takes_integer_bits(const slot *at) {
    return at->type.kind <= CUPRIC_PARAMETER_POINTER;
}

/* Integers */

/* The integer has been extended by its sign to 128 bits. */
static bool fits(const uint64_t bits[2], size_t size, cupric_parameter_kind kind) {
    bool is_negative = bits[1];
    if (kind == CUPRIC_PARAMETER_BOOL)
        return bits[0] <= 1;
    if (size > sizeof *bits)
        return !is_negative || kind != CUPRIC_PARAMETER_UNSIGNED;
    if (is_negative)
        return kind != CUPRIC_PARAMETER_UNSIGNED && (int64_t)bits[0] >> (8 * size - 1) == -1;
    return bits[0] >> (8 * size - 1) <= (kind != CUPRIC_PARAMETER_SIGNED);
}

/* An integer takes its parameter's width if it fits that. */
static int store_integer(const slot *at, PyObject *object) {
    size_t size = at->wanted;
    bool is_integer_size = size && size <= sizeof at->storage->value && !(size & (size - 1));
    at->argument->size = is_integer_size ? size : sizeof(uint64_t);
    return fits(at->storage->value.bits, at->argument->size, at->type.kind) ? 0 : refuse_overflow(at, object);
}

static int int_to_integer(const slot *at, PyObject *object) {
    uint64_t *bits = at->storage->value.bits;
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    bits[0] = overflow > 0 ? PyLong_AsUnsignedLongLong(object) : (uint64_t)value;
    bits[1] = value < 0 && !overflow ? UINT64_MAX : 0;
    if (overflow < 0 || (overflow && PyErr_Occurred())) {
        PyErr_Clear();
        return refuse(at, PyExc_OverflowError, "is %R, which does not fit 64 bits", object);
    }
    return store_integer(at, object);
}

static int float_to_integer(const slot *at, PyObject *object, double value) {
    if (value < -0x1p63 || value >= 0x1p64)
        return refuse_overflow(at, object);
    if (isnan(value))
        return refuse_kind(at, object);
    uint64_t *bits = at->storage->value.bits;
    bits[0] = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    bits[1] = value < 0 ? UINT64_MAX : 0;
    bool is_whole = value == (value < 0 ? (double)(int64_t)bits[0] : (double)bits[0]);
    if (!is_whole)
        return refuse_kind(at, object);
    if (store_integer(at, object))
        return -1;
    if (at->type.kind != CUPRIC_PARAMETER_INTEGER ||
        (value >= 0 && fits(bits, at->wanted, CUPRIC_PARAMETER_SIGNED)))
        return 0;
    return refuse(
        at, PyExc_ValueError,
        "is %R, and its parameter is an integer of %zu byte%s that may be signed or unsigned; pass an int",
        object, at->wanted, at->wanted == 1 ? "" : "s");
}

/* Floats */

/* Rounds to the nearest, and to even on a tie. False if a finite number is too large. */
static bool round_to_16_bits(double value, int fraction_bits, uint64_t *result) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int bias = (1 << (14 - fraction_bits)) - 1, exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    int new_exponent = Py_MAX(exponent, 1 - bias);
    int shift = Py_MIN(52 - fraction_bits + new_exponent - exponent, 63);
    uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    significand += (UINT64_C(1) << (shift - 1)) - 1 + (significand >> shift & 1);
    /* The significand's leading bit, or its carry, adds to the exponent. */
    uint64_t magnitude = ((uint64_t)(new_exponent + bias - 1) << fraction_bits) + (significand >> shift);
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction_bits;
    uint64_t quiet = isnan(value) ? UINT64_C(1) << (fraction_bits - 1) : 0;
    *result = (bits >> 63) << 15 | Py_MIN(magnitude, infinity) | quiet;
    return magnitude < infinity || !isfinite(value);
}

static bool round_to_single(double value, float *result) {
    *result = (float)value;
    return isfinite(*result) || !isfinite(value);
}

/* For a real or a complex parameter. */
static int store_float(const slot *at, PyObject *object, double real, double imaginary) {
    argument_storage *storage = at->storage;
    size_t part_size = at->type.kind == CUPRIC_PARAMETER_COMPLEX ? at->wanted / 2 : at->wanted;
    bool does_fit = true;
    at->argument->size = at->wanted;
    if (part_size == sizeof(double)) {
        storage->value.reals[0] = real;
        storage->value.reals[1] = imaginary;
    } else if (part_size == sizeof(float)) {
        does_fit = round_to_single(real, &storage->value.singles[0]) &&
                   round_to_single(imaginary, &storage->value.singles[1]);
    } else {
        does_fit =
            round_to_16_bits(real, at->type.kind == CUPRIC_PARAMETER_BFLOAT16 ? 7 : 10, storage->value.bits);
    }
    return does_fit ? 0 : refuse_overflow(at, object);
}

/* Python's numbers. One kind becomes another only where the parameter's type is declared. */

/* Zero has the same bits in every type. */
static int store_zero(const slot *at) {
    at->storage->value.bits[0] = at->storage->value.bits[1] = 0;
    at->argument->size = min_size(at->wanted, sizeof at->storage->value);
    return 0;
}

static int convert_int(const slot *at, PyObject *object) {
    if (takes_integer_bits(at))
        return int_to_integer(at, object);
    double value = PyLong_AsDouble(object);
    if (value == -1 && PyErr_Occurred())
        return refuse_overflow(at, object);
    if (is_real_or_complex(at) && !at->type.is_inferred)
        return store_float(at, object, value, 0);
    return value == 0 ? store_zero(at) : refuse_kind(at, object);
}

static int convert_float(const slot *at, PyObject *object) {
    double value = PyFloat_AS_DOUBLE(object);
    if (is_real(at) || (at->type.kind == CUPRIC_PARAMETER_COMPLEX && !at->type.is_inferred))
        return store_float(at, object, value, 0);
    if (is_integer(at) && !at->type.is_inferred)
        return float_to_integer(at, object, value);
    if (at->type.kind != CUPRIC_PARAMETER_UNKNOWN)
        return value == 0 && !signbit(value) ? store_zero(at) : refuse_kind(at, object);
    if (at->wanted == sizeof(float))
        return refuse(at, PyExc_ValueError,
                      "has 8 bytes, but its parameter has 4; pass numpy.float32 or ctypes.c_float");
    at->storage->value.reals[0] = value;
    return 0;
}

static int convert_complex(const slot *at, PyObject *object) {
    Py_complex value = ((PyComplexObject *)object)->cval;
    if (at->type.kind == CUPRIC_PARAMETER_COMPLEX)
        return store_float(at, object, value.real, value.imag);
    if (is_integer(at) || is_real(at))
        return refuse_kind(at, object);
    /* Without a mangled name, a complex double is a struct like any other. */
    at->storage->value.reals[0] = value.real;
    at->storage->value.reals[1] = value.imag;
    at->argument->size = sizeof value;
    return 0;
}

/* Values that have a C type of their own */

static int copy_bytes(const slot *at, const void *bytes, size_t size) {
    void *target = &at->storage->value;
    at->storage->value.bits[0] = 0;
    if (size > sizeof at->storage->value && !(target = at->storage->large = PyMem_Malloc(size))) {
        PyErr_NoMemory();
        return -1;
    }
    if (size)
        memcpy(target, bytes, size);
    /* An empty struct has one byte in C++. */
    *at->argument = (cupric_argument){target, size ? size : 1};
    return 0;
}

typedef enum {
    SCALAR_OTHER,
    SCALAR_SIGNED,
    SCALAR_UNSIGNED,
    SCALAR_ADDRESS,
    SCALAR_REAL,
    SCALAR_COMPLEX
} scalar_kind;

/* From the buffer protocol's format. */
static scalar_kind kind_of_format(const char *code) {
    static const unsigned char kinds[128] = {
        ['b'] = SCALAR_SIGNED,   ['h'] = SCALAR_SIGNED,   ['i'] = SCALAR_SIGNED,   ['l'] = SCALAR_SIGNED,
        ['q'] = SCALAR_SIGNED,   ['n'] = SCALAR_SIGNED,   ['B'] = SCALAR_UNSIGNED, ['H'] = SCALAR_UNSIGNED,
        ['I'] = SCALAR_UNSIGNED, ['L'] = SCALAR_UNSIGNED, ['Q'] = SCALAR_UNSIGNED, ['N'] = SCALAR_UNSIGNED,
        ['?'] = SCALAR_UNSIGNED, ['P'] = SCALAR_ADDRESS,  ['z'] = SCALAR_ADDRESS,  ['Z'] = SCALAR_ADDRESS,
        ['e'] = SCALAR_REAL,     ['f'] = SCALAR_REAL,     ['d'] = SCALAR_REAL,     ['g'] = SCALAR_REAL};
    code += *code == '<' || *code == '=' || *code == '@';
    if (*code && !code[1])
        return kinds[*code & 127];
    if (*code == 'Z')
        return SCALAR_COMPLEX;
    return *code == '&' ? SCALAR_ADDRESS : SCALAR_OTHER;
}

/* Whether a scalar's bytes mean the same to the parameter, if they have its size. */
static bool is_same_kind(cupric_parameter_type type, scalar_kind kind) {
    enum { INTEGERS = 1 << SCALAR_SIGNED | 1 << SCALAR_UNSIGNED | 1 << SCALAR_ADDRESS };
    enum { REALS = 1 << SCALAR_REAL, COMPLEXES = 1 << SCALAR_COMPLEX };
    static const unsigned char refused[CUPRIC_PARAMETER_STRUCT + 1] = {
        [CUPRIC_PARAMETER_BOOL] = REALS | COMPLEXES,
        [CUPRIC_PARAMETER_INTEGER] = REALS | COMPLEXES,
        [CUPRIC_PARAMETER_SIGNED] = REALS | COMPLEXES,
        [CUPRIC_PARAMETER_UNSIGNED] = REALS | COMPLEXES,
        [CUPRIC_PARAMETER_POINTER] = REALS | COMPLEXES,
        [CUPRIC_PARAMETER_FLOAT] = INTEGERS | COMPLEXES,
        [CUPRIC_PARAMETER_BFLOAT16] = INTEGERS | REALS | COMPLEXES,
        [CUPRIC_PARAMETER_COMPLEX] = INTEGERS | REALS};
    if (!type.is_inferred)
        return !(refused[type.kind] >> kind & 1);
    /* An inferred type may be wrong, so an unsigned integer may give the bits, and a float32 may stand for a
     * struct of one member. */
    return kind != SCALAR_SIGNED || type.kind == CUPRIC_PARAMETER_INTEGER;
}

static int narrow_integer(const slot *at, PyObject *object, size_t size, bool is_signed) {
    uint64_t *bits = at->storage->value.bits;
    bits[1] = is_signed && bits[0] >> (8 * size - 1) ? UINT64_MAX : 0;
    bits[0] |= size < sizeof *bits ? bits[1] << 8 * size : 0;
    return store_integer(at, object);
}

/* NumPy scalars, and ctypes scalars and structures, are passed as the bytes that they hold. An integer among
 * them may be wider than its parameter. */
static int convert_view(const slot *at, PyObject *object, const Py_buffer *view, scalar_kind kind) {
    size_t size = (size_t)view->len;
    bool is_number = is_integer(at) || is_real_or_complex(at);
    /* numpy.float64 and numpy.complex128 are also Python's numbers. */
    if (is_number && kind == SCALAR_REAL && PyFloat_Check(object))
        return convert_float(at, object);
    if (is_number && kind == SCALAR_COMPLEX && PyComplex_Check(object))
        return convert_complex(at, object);
    if (size > 1 && view->format && (*view->format == '>' || *view->format == '!'))
        return refuse(at, PyExc_ValueError, "is big-endian, and a device is little-endian");
    /* ctypes calls a union or a packed structure an unsigned byte. */
    if (size > 1 && kind == SCALAR_UNSIGNED && *view->format == 'B')
        kind = SCALAR_OTHER;
    /* Neither NumPy nor ctypes has both of the 16-bit floats, so programs pass their bits. */
    bool is_half_bits = kind == SCALAR_UNSIGNED && size == 2 && at->wanted == 2;
    if (!is_same_kind(at->type, kind) && !is_half_bits)
        return refuse_kind(at, object);
    if (copy_bytes(at, view->buf, size))
        return -1;
    bool is_wide_integer =
        (kind == SCALAR_SIGNED || kind == SCALAR_UNSIGNED) && size > at->wanted && size <= sizeof(uint64_t);
    return is_wide_integer && takes_integer_bits(at) ? narrow_integer(at, object, size, kind == SCALAR_SIGNED)
                                                     : 0;
}

static int convert_buffer(const slot *at, PyObject *object) {
    const cupric_buffer *buffer = core_try_hold(object);
    if (!buffer)
        return refuse(at, PyExc_RuntimeError, "is a Buffer that has been closed");
    at->storage->buffer = as_core(object);
    at->storage->value.address = cupric_buffer_address(buffer);
    return is_real_or_complex(at) ? refuse_kind(at, object) : 0;
}

static int convert_other(const slot *at, PyObject *object) {
    if (PyObject_TypeCheck(object, at->kernel->base.state->buffer))
        return convert_buffer(at, object);
    if (PyFloat_Check(object))
        return convert_float(at, object);
    if (PyComplex_Check(object))
        return convert_complex(at, object);
    const cdata *own = as_cdata(object);
    if (!own)
        return refuse(at, PyExc_TypeError,
                      "must be a Buffer, a number, or a NumPy or ctypes scalar or structure, not %s",
                      Py_TYPE(object)->tp_name);
    if (own->type->kind != TYPE_RECORD && is_real_or_complex(at))
        return refuse_kind(at, object);
    return copy_bytes(at, own->data, own->type->size);
}

static int convert_exporter(const slot *at, PyObject *object) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) < 0)
        return -1;
    scalar_kind kind = view.format ? kind_of_format(view.format) : SCALAR_OTHER;
    bool is_exact = !view.ndim && (size_t)view.len == at->wanted && kind != SCALAR_OTHER &&
                    !at->type.is_inferred && is_same_kind(at->type, kind);
    int result = 0;
    /* The commonest cases, for speed. */
    if (is_exact && view.len == 8) {
        memcpy(&at->storage->value, view.buf, 8);
    } else if (is_exact && view.len == 4) {
        memcpy(&at->storage->value, view.buf, 4);
        at->argument->size = 4;
    } else {
        result = view.ndim ? convert_other(at, object) : convert_view(at, object, &view, kind);
    }
    PyBuffer_Release(&view);
    return result;
}

static int convert(const slot *at, PyObject *object) {
    at->storage->buffer = at->storage->large = NULL;
    *at->argument = (cupric_argument){&at->storage->value, sizeof(uint64_t)};
    if (PyLong_Check(object))
        return convert_int(at, object);
    if (Py_IS_TYPE(object, at->kernel->base.state->buffer))
        return convert_buffer(at, object);
    if (PyFloat_CheckExact(object))
        return convert_float(at, object);
    const PyBufferProcs *exporter = Py_TYPE(object)->tp_as_buffer;
    return exporter && exporter->bf_getbuffer ? convert_exporter(at, object) : convert_other(at, object);
}

int kernel_arguments_convert(const kernel_object *kernel, PyObject *const *objects, argument_storage *storage,
                             cupric_argument *arguments, size_t *done) {
    for (size_t i = 0; i < kernel->count; i++) {
        if (convert(
                &(slot){kernel, i, kernel->parameters[i].size, kernel->types[i], &storage[i], &arguments[i]},
                objects[i])) {
            *done = i + 1;
            return -1;
        }
    }
    *done = kernel->count;
    return 0;
}
