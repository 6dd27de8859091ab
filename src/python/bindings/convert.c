#include "python/bindings/convert.h"

#include <float.h>
#include <math.h>

/* Numbers */

static int store_integer(const api_type *type, PyObject *integer, void *target, const place *where) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    unsigned bits = 8 * type->size;
    bool fits = !overflow;
    if (overflow > 0 && bits == 64 && !type->is_signed) {
        value = (long long)PyLong_AsUnsignedLongLong(integer);
        fits = !PyErr_Occurred();
        PyErr_Clear();
    } else if (fits && bits == 64) {
        fits = type->is_signed || value >= 0;
    } else if (fits) {
        bool is_char = type->kind == TYPE_CHAR;
        long long half = 1LL << (bits - 1);
        fits = value >= (type->is_signed || is_char ? -half : 0) &&
               value < (type->is_signed && !is_char ? half : 2 * half);
    }
    if (!fits)
        return fail_at(where, PyExc_OverflowError, "is out of range for %s", type->name);
    copy_word(target, &value, type->size);
    return 0;
}

/* The bits in the significand of a float. Only NumPy's narrow ones have fewer than a double. */
static int precision_of(PyObject *number) {
    Py_buffer view;
    if (!PyObject_CheckBuffer(number))
        return DBL_MANT_DIG;
    if (PyObject_GetBuffer(number, &view, PyBUF_FULL_RO) < 0)
        return -1;
    enum { HALF_MANT_DIG = 11 };
    Py_ssize_t size = view.itemsize;
    PyBuffer_Release(&view);
    if (size == 2)
        return HALF_MANT_DIG;
    return size == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG;
}

/* Programs compute addresses such as base + n / 2, which is a float. It is accepted if it is whole, and small
 * enough that it cannot have been rounded. */
static int check_whole(PyObject *number, const place *where) {
    double real = PyFloat_AsDouble(number);
    if (real == -1 && PyErr_Occurred())
        return blame(where);
    int bits = precision_of(number);
    if (bits < 0)
        return blame(where);
    if (fabs(real) >= (double)(INT64_C(1) << bits))
        return fail_at(where, PyExc_TypeError, "is too large for a %s to hold exactly; use an integer",
                       Py_TYPE(number)->tp_name);
    if (isnan(real) || real != (double)(int64_t)real)
        return fail_at(where, PyExc_TypeError, "must be a whole number, not %S", number);
    return 0;
}

static int convert_number(const api_type *type, PyObject *value, bool truncates, void *target,
                          const place *where) {
    if (PyLong_Check(value))
        return store_integer(type, value, target, where);
    const PyNumberMethods *methods = Py_TYPE(value)->tp_as_number;
    if (!methods || !(methods->nb_index || methods->nb_int)) {
        if (type_has_class(type))
            return fail_at(where, PyExc_TypeError, "must be %s or an integer, not %s", type->name,
                           Py_TYPE(value)->tp_name);
        return fail_type_at(where, "an integer", value);
    }
    if (!truncates && !methods->nb_index && methods->nb_float && check_whole(value, where))
        return -1;
    PyObject *integer = methods->nb_index && !truncates ? PyNumber_Index(value) : PyNumber_Long(value);
    if (!integer)
        return blame(where);
    int result = store_integer(type, integer, target, where);
    Py_DECREF(integer);
    return result;
}

int convert_integer(const api_type *type, PyObject *value, void *target, const place *where) {
    return convert_number(type, value, false, target, where);
}

static int convert_float(const api_type *type, PyObject *value, void *target, const place *where) {
    if (!PyNumber_Check(value))
        return fail_type_at(where, "a number", value);
    double wide = PyFloat_AsDouble(value);
    if (wide == -1 && PyErr_Occurred())
        return blame(where);
    float narrow = (float)wide;
    if (type->size == sizeof narrow && isinf(narrow) && !isinf(wide))
        return fail_at(where, PyExc_OverflowError, "is out of range for float");
    copy_word(target, type->size == sizeof narrow ? (void *)&narrow : &wide, type->size);
    return 0;
}

static int convert_bool(PyObject *value, bool *target, const place *where) {
    static const api_type wide = {
        .name = "bool", .kind = TYPE_INTEGER, .size = sizeof(int64_t), .is_signed = true};
    int64_t number;
    if (convert_number(&wide, value, true, &number, where))
        return -1;
    *target = number;
    return 0;
}

/* Handles and scalar typedefs */

/* Handles of one family are interchangeable, as the driver's and the runtime's streams are. */
static const api_type *family_of(const api_type *type) {
    return type_root(type)->like ? type_root(type)->like : type_root(type);
}

static bool may_stand_for(const api_type *given, const api_type *wanted) {
    if (given->kind == TYPE_SCALAR && wanted->kind == TYPE_SCALAR)
        return true;
    return family_of(given) == family_of(wanted) || family_of(given) == family_of(wanted)->accepts;
}

static int convert_word(const api_type *type, PyObject *value, void *target, const place *where) {
    const cdata *given = as_cdata(value);
    if (given && !may_stand_for(given->type, type))
        return fail_type_at(where, type->name, value);
    if (given && type_root(given->type) == type_root(type))
        copy_word(target, given->data, type->size);
    else if (value == Py_None)
        memset(target, 0, type->size);
    else
        return convert_integer(type, value, target, where);
    return 0;
}

/* Pointers */

int convert_raw_address(PyObject *value, void **target, const place *where) {
    static const api_type address = {.name = "an address", .kind = TYPE_RAW_ADDRESS, .size = sizeof(void *)};
    *target = NULL;
    return value == Py_None ? 0 : convert_integer(&address, value, target, where);
}

bool holds_objects(const Py_buffer *view) {
    /* A field's name is between colons, and is no type. */
    bool is_name = false;
    for (const char *at = view->format; at && *at; at++) {
        if (*at == ':')
            is_name = !is_name;
        else if (*at == 'O' && !is_name)
            return true;
    }
    return false;
}

int check_writable(PyObject *value, const Py_buffer *view, const place *where) {
    /* bytes is let through, since programs written for NVIDIA's bindings receive outputs in b" " * size. */
    if (view->readonly && !PyBytes_Check(value))
        return fail_at(where, PyExc_TypeError, "must be writable");
    if (holds_objects(view))
        return fail_at(where, PyExc_TypeError, "holds Python objects, which must not be overwritten");
    return 0;
}

int convert_address(keepalive *keep, PyObject *value, bool is_written, void **target, Py_ssize_t *length,
                    const place *where) {
    *length = -1;
    cdata *record = as_cdata(value);
    if (record && record->type->kind == TYPE_RECORD) {
        *target = record->data;
        *length = record->type->size;
        if (address_index_add(record))
            return -1;
        return keepalive_add(keep, value);
    }
    if (!PyObject_CheckBuffer(value)) {
        if (value != Py_None && !PyNumber_Check(value))
            return fail_type_at(where, "an address, a buffer or None", value);
        return convert_raw_address(value, target, where);
    }
    const Py_buffer *view = keepalive_get_buffer(keep, value);
    if (!view)
        return blame(where);
    /* A NumPy scalar has a buffer, but means its value. */
    if (view->ndim == 0 && view->readonly && PyNumber_Check(value))
        return convert_raw_address(value, target, where);
    if (!PyBuffer_IsContiguous(view, 'A'))
        return fail_at(where, PyExc_ValueError, "must be contiguous");
    if (is_written && check_writable(value, view, where))
        return -1;
    if (is_written && view->len && is_shared_bytes(value))
        return fail_at(where, PyExc_TypeError,
                       "is a bytes object that the interpreter shares; use a bytearray");
    *target = view->buf;
    *length = view->len;
    return 0;
}

static int convert_string(keepalive *keep, PyObject *value, void **target, const place *where) {
    /* Both keep a NUL after their last byte. */
    if (!PyBytes_Check(value) && !PyByteArray_Check(value))
        return fail_type_at(where, "bytes", value);
    const Py_buffer *view = keepalive_get_buffer(keep, value);
    if (!view)
        return -1;
    *target = view->buf;
    return 0;
}

static int convert_text(keepalive *keep, PyObject *value, void **target, const place *where) {
    if (!PyUnicode_Check(value))
        return fail_type_at(where, "str", value);
    Py_ssize_t length;
    if (!(*target = (void *)PyUnicode_AsUTF8AndSize(value, &length)))
        return blame(where);
    if (strlen(*target) != (size_t)length)
        return fail_at(where, PyExc_ValueError, "holds a NUL character");
    return keep->outlives_call ? keepalive_add(keep, value) : 0;
}

static int convert_any_text(keepalive *keep, PyObject *value, void **target, const place *where) {
    if (PyUnicode_Check(value))
        return convert_text(keep, value, target, where);
    return PyIndex_Check(value) ? convert_raw_address(value, target, where)
                                : convert_string(keep, value, target, where);
}

static int convert_option(keepalive *keep, PyObject *value, void **target, const place *where) {
    /* A float is truncated. The only option whose value is a float, the wall time, is an output, so nothing
     * reads it. */
    static const api_type word = {.name = "an option", .kind = TYPE_INTEGER, .size = sizeof(void *)};
    if (PyFloat_Check(value))
        return convert_number(&word, value, true, target, where);
    return convert_address(keep, value, false, target, &(Py_ssize_t){0}, where);
}

/* Structs and lists */

cdata *convert_to_cdata(const api_type *type, PyObject *value, const place *where) {
    cdata *given = as_cdata(value);
    if (given && type_root(given->type) == type_root(type))
        return given;
    (void)fail_type_at(where, type->name, value);
    return NULL;
}

static int convert_record(keepalive *keep, const api_type *type, PyObject *value, void *target,
                          const place *where) {
    cdata *given = convert_to_cdata(type, value, where);
    if (!given)
        return -1;
    memmove(target, given->data, type->size);
    return keepalive_add_retained(keep, given);
}

PyObject *convert_to_tuple(keepalive *keep, PyObject *value, const place *where) {
    if (PyTuple_Check(value))
        return value;
    if (value != Py_None && !PyList_Check(value)) {
        (void)fail_type_at(where, "a list or a tuple", value);
        return NULL;
    }
    PyObject *items = value == Py_None ? PyTuple_New(0) : PyList_AsTuple(value);
    return keepalive_steal(keep, items) ? NULL : items;
}

int convert_items(keepalive *keep, const api_type *type, PyObject *items, char *target, const place *where) {
    place item = *where;
    for (item.index = 0; item.index < PyTuple_GET_SIZE(items); item.index++)
        if (convert_in(keep, type, PyTuple_GET_ITEM(items, item.index), target + item.index * type->size,
                       &item))
            return -1;
    return 0;
}

int convert_in(keepalive *keep, const api_type *type, PyObject *value, void *target, const place *where) {
    switch (type->kind) {
    case TYPE_FLOAT:
        return convert_float(type, value, target, where);
    case TYPE_BOOL:
        return convert_bool(value, target, where);
    case TYPE_ADDRESS:
        return convert_address(keep, value, false, target, &(Py_ssize_t){0}, where);
    case TYPE_RAW_ADDRESS:
        return convert_raw_address(value, target, where);
    case TYPE_STRING:
        return convert_string(keep, value, target, where);
    case TYPE_TEXT:
        return convert_text(keep, value, target, where);
    case TYPE_ANY_TEXT:
        return convert_any_text(keep, value, target, where);
    case TYPE_OPTION:
        return convert_option(keep, value, target, where);
    case TYPE_ENUM:
        return convert_integer(type, value, target, where);
    case TYPE_SCALAR:
    case TYPE_HANDLE:
        return convert_word(type, value, target, where);
    case TYPE_RECORD:
        return convert_record(keep, type, value, target, where);
    default:
        /* Programs pass sizes such as n / 2, which NVIDIA's bindings truncate. */
        return convert_number(type, value, true, target, where);
    }
}

int convert_exactly(keepalive *keep, const api_type *type, PyObject *value, void *target,
                    const place *where) {
    bool is_plain_integer = type->kind == TYPE_INTEGER || type->kind == TYPE_CHAR;
    return is_plain_integer ? convert_integer(type, value, target, where)
                            : convert_in(keep, type, value, target, where);
}

/* From C */

uint64_t load_bits(const api_type *type, const void *source) {
    uint64_t bits = 0;
    copy_word(&bits, source, type->size);
    uint64_t sign = type->is_signed ? UINT64_C(1) << (8 * type->size - 1) : 0;
    return (bits ^ sign) - sign;
}

PyObject *load_integer(const api_type *type, const void *source) {
    uint64_t bits = load_bits(type, source);
    return type->is_signed ? PyLong_FromLongLong((long long)bits) : PyLong_FromUnsignedLongLong(bits);
}

static PyObject *copy_to_cdata(module_state *state, const api_type *type, const void *source) {
    cdata *made = cdata_create_for(state, type, 1);
    if (made) {
        copy_word(made->data, source, type->size);
        made->is_written_by_c = true;
    }
    return (PyObject *)made;
}

PyObject *convert_out(module_state *state, const api_type *type, const void *source) {
    switch (type->kind) {
    case TYPE_FLOAT:
        return PyFloat_FromDouble(type->size == sizeof(float) ? *(const float *)source
                                                              : *(const double *)source);
    case TYPE_STRING:
        return *(char *const *)source ? PyBytes_FromString(*(char *const *)source) : Py_NewRef(Py_None);
    case TYPE_TEXT:
        return *(char *const *)source ? text_from(*(char *const *)source) : Py_NewRef(Py_None);
    case TYPE_BOOL:
        return PyBool_FromLong(load_bits(type, source) != 0);
    case TYPE_ENUM:
        return enum_member(state, type, (int64_t)load_bits(type, source), false);
    case TYPE_SCALAR:
    case TYPE_HANDLE:
    case TYPE_RECORD:
        return copy_to_cdata(state, type, source);
    default:
        return load_integer(type, source);
    }
}
