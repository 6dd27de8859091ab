/* A struct's layout as a NumPy dtype, and as a format string of the buffer protocol. */
#include "python/bindings/bindings.h"

PyObject *numpy_get(const char *name) {
    return import_from("numpy", name);
}

/* Both use the letters of Python's struct module. Addresses are signed, as in NVIDIA's dtypes. */
static char letter_for(const api_type *type) {
    bool is_unsigned = type->kind == TYPE_INTEGER && !type->is_signed;
    return (is_unsigned ? "BHIL" : "bhil")[__builtin_ctz(type->size)];
}

static PyObject *member_dtype(module_state *state, const api_field *member) {
    PyObject *item = member->type->kind == TYPE_RECORD ? Py_XNewRef(layout_dtype(state, member->type))
                                                       : PyUnicode_FromFormat("%c", letter_for(member->type));
    return member->role == ROLE_FIXED_ARRAY ? Py_BuildValue("N(i)", item, member->array_length) : item;
}

/* Steals `item`, which may be null after an exception. */
static int append(PyObject *specification, const char *key, PyObject *item) {
    return list_append_steal(PyDict_GetItemString(specification, key), item);
}

static PyObject *create_dtype(module_state *state, const api_type *record) {
    PyObject *specification =
        Py_BuildValue("{s[]s[]s[]sI}", "names", "formats", "offsets", "itemsize", record->size);
    for (const api_field *member = record->members; specification && member < record->members + record->count;
         member++)
        if (append(specification, "names", PyUnicode_FromString(member->name)) ||
            append(specification, "formats", member_dtype(state, member)) ||
            append(specification, "offsets", PyLong_FromUnsignedLong(member->offset)))
            Py_CLEAR(specification);
    if (!specification)
        return NULL;
    PyObject *construct = numpy_get("dtype"), *dtype = NULL;
    if (construct)
        dtype = PyObject_CallOneArg(construct, specification);
    Py_XDECREF(construct);
    Py_DECREF(specification);
    return dtype;
}

PyObject *layout_dtype(module_state *state, const api_type *record) {
    PyObject **cached = &state->built[record - api_types].dtype;
    if (*cached)
        return *cached;
    PyObject *made = create_dtype(state, record);
    if (!made)
        return NULL;
    /* Another thread may have finished first. */
    if (*cached)
        Py_DECREF(made);
    else
        *cached = made;
    return *cached;
}

static void write_format(FILE *out, const api_type *type) {
    if (type->kind != TYPE_RECORD) {
        fputc(letter_for(type), out);
        return;
    }
    fputs("T{", out);
    size_t end = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        const api_field *member = &type->members[i];
        if (i + 1 < type->count && member[1].offset == member->offset)
            continue;
        for (; end < member->offset; end++)
            fputc('x', out);
        if (member->array_length)
            fprintf(out, "(%u)", member->array_length);
        write_format(out, member->type);
        fprintf(out, ":%s:", member->name);
        end += (size_t)member->type->size * (member->array_length ? member->array_length : 1);
    }
    fputc('}', out);
}

char *layout_format(const api_type *record) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out)
        write_format(out, record);
    if (out && fclose(out) == 0)
        return text;
    free(text);
    return (char *)PyErr_NoMemory();
}
