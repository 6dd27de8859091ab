/* kernelParams: None, an address, a buffer of pointers, or a pair of tuples (values, types). */
#include "python/bindings/convert.h"

#define SCALAR(c_type, type_kind) \
    { .name = #c_type, .kind = (type_kind), .size = sizeof(c_type), .is_signed = IS_SIGNED(c_type) }

/* The C type for each letter that a ctypes scalar class has as its _type_. point_to_typed also takes P (a
 * pointer), ? (a bool) and u (a wchar_t). */
static const char letters[] = "cbBhHiIlLqQfd";
static const api_type scalars[] = {
    SCALAR(char, TYPE_CHAR),
    SCALAR(signed char, TYPE_INTEGER),
    SCALAR(unsigned char, TYPE_INTEGER),
    SCALAR(short, TYPE_INTEGER),
    SCALAR(unsigned short, TYPE_INTEGER),
    SCALAR(int, TYPE_INTEGER),
    SCALAR(unsigned, TYPE_INTEGER),
    SCALAR(long, TYPE_INTEGER),
    SCALAR(unsigned long, TYPE_INTEGER),
    SCALAR(long long, TYPE_INTEGER),
    SCALAR(unsigned long long, TYPE_INTEGER),
    SCALAR(float, TYPE_FLOAT),
    SCALAR(double, TYPE_FLOAT),
};

/* 0 if `type` is not a ctypes scalar class. */
static char letter_of(keepalive *keep, PyObject *type) {
    if (!PyType_Check(type))
        return 0;
    PyObject *code = PyObject_GetAttr(type, keep->state->type_code_name);
    if (!code) {
        PyErr_Clear();
        return 0;
    }
    Py_UCS4 letter =
        PyUnicode_Check(code) && PyUnicode_GET_LENGTH(code) == 1 ? PyUnicode_READ_CHAR(code, 0) : 0;
    Py_DECREF(code);
    return letter < 128 ? (char)letter : 0;
}

/* Gives 1 and the result of value.getPtr(), 0 if there is no such method, or -1. */
static int ask_for_pointer(keepalive *keep, PyObject *value, void **pointer, const place *where) {
    cdata *own = as_cdata(value);
    if (own) {
        *pointer = own->data;
    } else if (PyLong_Check(value) || !PyObject_HasAttrString(value, "getPtr")) {
        return 0;
    } else {
        PyObject *answer = PyObject_CallMethod(value, "getPtr", NULL);
        if (!answer)
            return -1;
        int result = convert_raw_address(answer, pointer, where);
        Py_DECREF(answer);
        if (result)
            return -1;
    }
    if (keep->outlives_call && keepalive_add(keep, value))
        return -1;
    return 1;
}

static int point_into_buffer(keepalive *keep, PyObject *value, void **slot) {
    const Py_buffer *view = keepalive_get_buffer(keep, value);
    if (!view)
        return -1;
    *slot = view->buf;
    return 0;
}

/* For a value whose type is None: an instance of the bindings, an enum member, a ctypes.Structure, or
 * anything with getPtr(). */
static int point_to_untyped(keepalive *keep, PyObject *value, void **slot, const place *where) {
    int found = ask_for_pointer(keep, value, slot, where);
    if (found)
        return found < 0 ? -1 : 0;
    const bound_class *bound = class_binding(Py_TYPE(value));
    if (bound) {
        *slot = keepalive_allocate(keep, sizeof(api_word), sizeof(api_word));
        if (!*slot)
            return -1;
        return convert_in(keep, bound->type, value, *slot, where);
    }
    if (PyObject_CheckBuffer(value) && PyObject_HasAttrString(value, "_fields_"))
        return point_into_buffer(keep, value, slot);
    return fail_at(where, PyExc_TypeError,
                   "has no type, so it must have getPtr() or be an enum member or a "
                   "ctypes.Structure, not %s",
                   Py_TYPE(value)->tp_name);
}

static int convert_byte(PyObject *bytes, char *target, const place *where) {
    if (Py_SIZE(bytes) != 1)
        return fail_at(where, PyExc_TypeError, "must be one byte, not %zd", Py_SIZE(bytes));
    *target = *(PyBytes_Check(bytes) ? PyBytes_AS_STRING(bytes) : PyByteArray_AS_STRING(bytes));
    return 0;
}

static int convert_character(PyObject *value, wchar_t *target, const place *where) {
    if (!PyUnicode_Check(value))
        return fail_type_at(where, "a str", value);
    if (PyUnicode_GET_LENGTH(value) != 1)
        return fail_at(where, PyExc_TypeError, "must be one character, not %zd", PyUnicode_GET_LENGTH(value));
    *target = (wchar_t)PyUnicode_READ_CHAR(value, 0);
    return 0;
}

static int point_to_typed(keepalive *keep, PyObject *value, PyObject *type, void **slot, const place *where) {
    char letter = letter_of(keep, type);
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (!known && letter != 'P' && letter != '?' && letter != 'u')
        return fail_at(where, PyExc_TypeError, "has the type %s, which is not a ctypes scalar or None",
                       PyType_Check(type) ? ((PyTypeObject *)type)->tp_name : Py_TYPE(type)->tp_name);
    if (PyObject_TypeCheck(value, (PyTypeObject *)type))
        return point_into_buffer(keep, value, slot);

    api_word *word = *slot = keepalive_allocate(keep, sizeof *word, sizeof *word);
    if (!word)
        return -1;
    if (letter == 'c' && (PyBytes_Check(value) || PyByteArray_Check(value)))
        return convert_byte(value, *slot, where);
    if (letter == 'u')
        return convert_character(value, *slot, where);
    if (known)
        return convert_exactly(keep, &scalars[known - letters], value, word, where);
    if (letter == '?') {
        int truth = PyObject_IsTrue(value);
        if (truth < 0)
            return blame(where);
        word->bits = (uint64_t)truth;
        return 0;
    }
    int found = ask_for_pointer(keep, value, &word->pointer, where);
    if (found)
        return found < 0 ? -1 : 0;
    return convert_raw_address(value, &word->pointer, where);
}

int convert_kernel_params(keepalive *keep, PyObject *value, void **target, const place *where) {
    if (!PyTuple_Check(value))
        return convert_address(keep, value, false, target, &(Py_ssize_t){0}, where);
    PyObject *values = PyTuple_GET_SIZE(value) == 2 ? PyTuple_GET_ITEM(value, 0) : Py_None;
    PyObject *types = PyTuple_GET_SIZE(value) == 2 ? PyTuple_GET_ITEM(value, 1) : Py_None;
    if (!PyTuple_Check(values) || !PyTuple_Check(types) ||
        PyTuple_GET_SIZE(values) != PyTuple_GET_SIZE(types))
        return fail_at(where, PyExc_TypeError, "must be two tuples of the same length: (values, types)");

    /* If the kernel takes more arguments than were given, the driver finds a null here and not a stale
     * pointer. */
    size_t count = (size_t)PyTuple_GET_SIZE(values) + 1;
    void **slots = *target = keepalive_allocate(keep, count * sizeof *slots, sizeof *slots);
    if (!slots)
        return -1;
    place item = *where;
    for (item.index = 0; item.index < PyTuple_GET_SIZE(values); item.index++) {
        PyObject *argument = PyTuple_GET_ITEM(values, item.index),
                 *type = PyTuple_GET_ITEM(types, item.index);
        if (type == Py_None ? point_to_untyped(keep, argument, &slots[item.index], &item)
                            : point_to_typed(keep, argument, type, &slots[item.index], &item))
            return -1;
    }
    return 0;
}
