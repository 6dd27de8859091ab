/* A struct's layout in other people's terms: as a NumPy dtype, and as a format of the buffer protocol. */
#include "python/bindings/bindings.h"

PyObject *numpy_get(const char *name) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *found = numpy ? PyObject_GetAttrString(numpy, name) : NULL;
    Py_XDECREF(numpy);
    return found;
}

/* Both notations have the struct module's letters. Addresses are signed, as in NVIDIA's dtypes. */
static char letter_for(const api_type *type) {
    bool is_unsigned = type->kind == TYPE_INTEGER && !type->is_signed;
    return (is_unsigned ? "BHIL" : "bhil")[__builtin_ctz(type->size)];
}

static PyObject *member_dtype(module_state *state, const api_field *member) {
    PyObject *item = member->type->kind == TYPE_RECORD ? Py_XNewRef(layout_dtype(state, member->type))
                                                       : PyUnicode_FromFormat("%c", letter_for(member->type));
    return member->role == ROLE_FIXED_ARRAY ? Py_BuildValue("N(i)", item, member->length) : item;
}

/* Steals `item`, which may be null after an exception. */
static bool append(PyObject *specification, const char *key, PyObject *item) {
    bool is_added = item && PyList_Append(PyDict_GetItemString(specification, key), item) == 0;
    Py_XDECREF(item);
    return is_added;
}

static PyObject *create_dtype(module_state *state, const api_type *record) {
    PyObject *specification =
        Py_BuildValue("{s[]s[]s[]sI}", "names", "formats", "offsets", "itemsize", record->size);
    for (const api_field *member = record->members; specification && member < record->members + record->count;
         member++)
        if (!append(specification, "names", PyUnicode_FromString(member->name)) ||
            !append(specification, "formats", member_dtype(state, member)) ||
            !append(specification, "offsets", PyLong_FromUnsignedLong(member->offset)))
            Py_CLEAR(specification);
    PyObject *construct = specification ? numpy_get("dtype") : NULL;
    PyObject *dtype = construct ? PyObject_CallOneArg(construct, specification) : NULL;
    Py_XDECREF(construct);
    Py_XDECREF(specification);
    return dtype;
}

PyObject *layout_dtype(module_state *state, const api_type *record) {
    PyObject **kept = &state->built[record - api_types].members;
    PyObject *made = *kept ? NULL : create_dtype(state, record);
    /* Another thread may have finished first. */
    if (*kept)
        Py_XDECREF(made);
    else
        *kept = made;
    return PyErr_Occurred() ? NULL : *kept;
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
        if (member->length)
            fprintf(out, "(%u)", member->length);
        write_format(out, member->type);
        fprintf(out, ":%s:", member->name);
        end += (size_t)member->type->size * (member->length ? member->length : 1);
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
