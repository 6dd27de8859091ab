/* The base class of structs and unions: its constructor and its repr. */
#include "python/bindings/bindings.h"

static int convert_count(PyTypeObject *cls, PyObject *size, size_t *count) {
    Py_ssize_t given = size ? PyNumber_AsSsize_t(size, PyExc_OverflowError) : 1;
    if (given < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s() argument 'size' must not be negative", cls->tp_name);
    *count = (size_t)given;
    return given < 0 ? -1 : 0;
}

static bool is_named(PyObject *name, const char *text) {
    return PyUnicode_CompareWithASCIIString(name, text) == 0;
}

static PyObject *record_new(PyTypeObject *cls, PyObject *args, PyObject *keywords) {
    if (keywords && !PyArg_ValidateKeywordArguments(keywords))
        return NULL;
    const bound_class *bound = class_binding(cls);
    bool is_array = bound && bound->type->is_array;
    PyObject *address = NULL, *size = NULL;
    if (keywords)
        address = PyDict_GetItemString(keywords, "_ptr");
    if (keywords && is_array)
        size = PyDict_GetItemString(keywords, "size");
    /* The one positional argument is the size for an array, and the address under style=tuple. cuFile's
     * single structs take none, so that a size is never mistaken for an address. */
    PyObject **first = is_array ? &size : &address;
    Py_ssize_t positional = !*first && bound && (is_array || !bound->type->module->raises);
    size_t count;
    if (!PyArg_UnpackTuple(args, cls->tp_name, 0, positional, first) || convert_count(cls, size, &count))
        return NULL;
    PyObject *made = (PyObject *)cdata_construct(cls, address, count), *name, *value;
    for (Py_ssize_t at = 0; made && keywords && PyDict_Next(keywords, &at, &name, &value);)
        if (!is_named(name, "_ptr") && !(is_array && is_named(name, "size")) &&
            PyObject_SetAttr(made, name, value) < 0)
            Py_CLEAR(made);
    return made;
}

static PyObject *describe_struct(const api_field *member, PyObject *value) {
    PyObject *lines = PyUnicode_FromFormat("%s :\n%R", member->name, value);
    if (!lines)
        return NULL;
    PyObject *indented = PyObject_CallMethod(lines, "replace", "ss", "\n", "\n    ");
    Py_DECREF(lines);
    return indented;
}

static PyObject *as_hex(PyObject *value) {
    return PyBytes_Check(value) ? PyObject_CallMethod(value, "hex", NULL) : PyNumber_ToBase(value, 16);
}

static PyObject *describe_value(const api_field *member, PyObject *value) {
    if (member->role == ROLE_VALUE && member->type->kind == TYPE_RECORD)
        return describe_struct(member, value);
    PyObject *text = member->shows_hex ? as_hex(value) : PyObject_Repr(value);
    if (!text)
        return NULL;
    PyObject *line = PyUnicode_FromFormat("%s : %U", member->name, text);
    Py_DECREF(text);
    return line;
}

static PyObject *describe_member(module_state *state, cdata *record, const api_field *member) {
    PyObject *value = member_read(state, record, member, true);
    if (!value && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        return PyUnicode_FromFormat("%s : <ValueError>", member->name);
    }
    if (!value)
        return NULL;
    PyObject *line = describe_value(member, value);
    Py_DECREF(value);
    return line;
}

static PyObject *record_repr(PyObject *self) {
    const bound_class *bound = class_binding(Py_TYPE(self));
    if (!bound)
        return PyBaseObject_Type.tp_repr(self);
    const api_type *type = type_root(((cdata *)self)->type);
    PyObject *text = PyUnicode_FromString("");
    for (uint32_t i = 0; text && i < type->count; i++) {
        PyObject *line = describe_member(bound->state, (cdata *)self, &type->members[i]);
        if (line)
            Py_SETREF(text, PyUnicode_FromFormat(i ? "%U\n%U" : "%U%U", text, line));
        else
            Py_CLEAR(text);
        Py_XDECREF(line);
    }
    return text;
}

int record_set_up(PyObject *module, module_state *state) {
    static PyMethodDef methods[] = {
        {"getPtr", cdata_address, METH_NOARGS, "getPtr($self)\n--\n\nThe struct's address."}, {0}};
    static PyType_Slot slots[] = {{Py_tp_new, record_new},          {Py_tp_dealloc, cdata_dealloc},
                                  {Py_tp_traverse, cdata_traverse}, {Py_tp_methods, methods},
                                  {Py_tp_repr, record_repr},        {0}};
    static PyType_Spec record = {"cupric._native.Struct", sizeof(cdata), 0, CDATA_FLAGS, slots};
    return state_add_type(module, &record, NULL, &state->record_base);
}
