/* Structs and unions. */
#include "python/bindings/bindings.h"

static PyObject *record_new(PyTypeObject *cls, PyObject *args, PyObject *keywords) {
    if (keywords && !PyArg_ValidateKeywordArguments(keywords))
        return NULL;
    PyObject *address = keywords ? PyDict_GetItemString(keywords, "_ptr") : NULL;
    const bound_class *bound = class_binding(cls);
    /* NVIDIA's cuFile structs take an array length here, which must not be mistaken for an address. */
    Py_ssize_t positional = !address && bound && !bound->type->module->error ? 1 : 0;
    if (!PyArg_UnpackTuple(args, cls->tp_name, 0, positional, &address))
        return NULL;
    PyObject *made = (PyObject *)cell_construct(cls, address), *name, *value;
    for (Py_ssize_t at = 0; made && keywords && PyDict_Next(keywords, &at, &name, &value);)
        if (PyUnicode_CompareWithASCIIString(name, "_ptr") != 0 && PyObject_SetAttr(made, name, value) < 0)
            Py_CLEAR(made);
    return made;
}

static PyObject *describe_value(const api_field *member, PyObject *value) {
    if (member->role == ROLE_VALUE && member->type->kind == TYPE_RECORD) {
        PyObject *lines = PyUnicode_FromFormat("%s :\n%R", member->name, value);
        PyObject *indented = lines ? PyObject_CallMethod(lines, "replace", "ss", "\n", "\n    ") : NULL;
        Py_XDECREF(lines);
        return indented;
    }
    PyObject *text = !member->shows_hex     ? PyObject_Repr(value)
                     : PyBytes_Check(value) ? PyObject_CallMethod(value, "hex", NULL)
                                            : PyNumber_ToBase(value, 16);
    PyObject *line = text ? PyUnicode_FromFormat("%s : %U", member->name, text) : NULL;
    Py_XDECREF(text);
    return line;
}

static PyObject *describe_member(module_state *state, cell *record, const api_field *member) {
    PyObject *value = member_read(state, record, member, true);
    if (!value && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        return PyUnicode_FromFormat("%s : <ValueError>", member->name);
    }
    PyObject *line = value ? describe_value(member, value) : NULL;
    Py_XDECREF(value);
    return line;
}

static PyObject *record_repr(PyObject *self) {
    const bound_class *bound = class_binding(Py_TYPE(self));
    if (!bound)
        return PyBaseObject_Type.tp_repr(self);
    const api_type *type = type_root(((cell *)self)->type);
    PyObject *text = PyUnicode_FromString("");
    for (uint32_t i = 0; text && i < type->count; i++) {
        PyObject *line = describe_member(bound->state, (cell *)self, &type->members[i]);
        Py_SETREF(text, line ? PyUnicode_FromFormat(i ? "%U\n%U" : "%U%U", text, line) : NULL);
        Py_XDECREF(line);
    }
    return text;
}

static PyObject *record_int(PyObject *self) {
    return cell_address(self, NULL);
}

static PyObject *get_ptr(PyObject *self, void *unused) {
    (void)unused;
    return cell_address(self, NULL);
}

int record_set_up(PyObject *module, module_state *state) {
    static PyMethodDef methods[] = {
        {"getPtr", cell_address, METH_NOARGS, "getPtr($self)\n--\n\nThe struct's address."}, {0}};
    static PyType_Slot slots[] = {{Py_tp_new, record_new},         {Py_tp_dealloc, cell_dealloc},
                                  {Py_tp_traverse, cell_traverse}, {Py_tp_methods, methods},
                                  {Py_tp_repr, record_repr},       {0}};
    static PyType_Spec record = {"cupric._native.Struct", sizeof(cell), 0, CELL_FLAGS, slots};

    /* For the modules whose functions take every pointer as an integer. */
    static PyGetSetDef getters[] = {{.name = "ptr", .get = get_ptr, .doc = "The struct's address."}, {0}};
    static PyType_Slot addressed_slots[] = {{Py_tp_getset, getters},
                                            {Py_nb_int, record_int},
                                            {Py_tp_dealloc, cell_dealloc},
                                            {Py_tp_traverse, cell_traverse},
                                            {0}};
    static PyType_Spec addressed = {"cupric._native.AddressedStruct", sizeof(cell), 0, CELL_FLAGS,
                                    addressed_slots};

    if (state_add_type(module, &record, NULL, &state->record_base))
        return -1;
    return state_add_type(module, &addressed, state->record_base, &state->addressed_base);
}
