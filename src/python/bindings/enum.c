/* Enums: subclasses of int with named members. */
#include "python/bindings/bindings.h"

/* Steals `name`, which may be null after a failure. */
static PyObject *create_member(PyTypeObject *cls, int64_t value, PyObject *name) {
    if (!name)
        return NULL;
    PyObject *args = Py_BuildValue("(L)", (long long)value), *member = NULL;
    if (args)
        member = PyLong_Type.tp_new(cls, args, NULL);
    if (member && PyObject_SetAttrString(member, "_name", name) < 0)
        Py_CLEAR(member);
    Py_XDECREF(args);
    Py_DECREF(name);
    return member;
}

static int add_member(PyTypeObject *cls, const api_enumerator *row, PyObject *by_name, PyObject *by_value) {
    PyObject *member = create_member(cls, row->value, PyUnicode_FromString(row->name));
    if (!member)
        return -1;
    bool failed = PyObject_SetAttrString((PyObject *)cls, row->name, member) ||
                  PyDict_SetItemString(by_name, row->name, member) ||
                  PyDict_SetItem(by_value, member, member);
    Py_DECREF(member);
    return failed ? -1 : 0;
}

PyObject *enum_populate(PyTypeObject *cls, const api_type *type) {
    PyObject *by_name = PyDict_New();
    if (!by_name)
        return NULL;
    PyObject *by_value = PyDict_New();
    if (by_value && set_attribute_steal((PyObject *)cls, "__members__", PyDictProxy_New(by_name)))
        Py_CLEAR(by_value);
    for (uint32_t i = 0; by_value && i < type->count; i++)
        if (add_member(cls, &type->enumerators[i], by_name, by_value))
            Py_CLEAR(by_value);
    Py_DECREF(by_name);
    return by_value;
}

static PyObject *raise_unknown(const api_type *type, PyObject *value) {
    return PyErr_Format(PyExc_ValueError, "%R is not a valid %s", value, type->name);
}

PyObject *enum_member(module_state *state, const api_type *type, int64_t value, bool must_be_known) {
    PyTypeObject *cls = class_for(state, type);
    if (!cls)
        return NULL;
    PyObject *key = PyLong_FromLongLong(value);
    if (!key)
        return NULL;
    PyObject *member = Py_XNewRef(PyDict_GetItem(state->built[type - api_types].members, key));
    if (!member && must_be_known)
        raise_unknown(type, key);
    else if (!member)
        member = create_member(cls, value, PyUnicode_FromFormat("UNKNOWN_%S", key));
    Py_DECREF(key);
    return member;
}

/* The classes */

/* Borrowed. */
static PyObject *members_by_value(PyObject *cls) {
    const bound_class *bound = class_binding((PyTypeObject *)cls);
    if (!bound || !bound->state->built[bound->type - api_types].members)
        return PyErr_Format(PyExc_TypeError, "%R has no members", cls);
    return bound->state->built[bound->type - api_types].members;
}

static PyObject *class_call(PyObject *cls, PyObject *args, PyObject *keywords) {
    PyObject *value, *members = members_by_value(cls);
    if (!members || !PyArg_ParseTupleAndKeywords(args, keywords, "O", (char *[]){"value", NULL}, &value))
        return NULL;
    PyObject *member = PyDict_GetItemWithError(members, value);
    if (member || PyErr_Occurred())
        return Py_XNewRef(member);
    return raise_unknown(((bound_class *)cls)->type, value);
}

static int class_contains(PyObject *cls, PyObject *value) {
    PyObject *members = members_by_value(cls);
    if (!members)
        return -1;
    return PyDict_Contains(members, value);
}

static Py_ssize_t class_length(PyObject *cls) {
    if (!members_by_value(cls))
        return -1;
    return (Py_ssize_t)((bound_class *)cls)->type->count;
}

static PyObject *class_iterate(PyObject *cls) {
    PyObject *by_name = PyObject_GetAttrString(cls, "__members__");
    if (!by_name)
        return NULL;
    PyObject *members = PyMapping_Values(by_name);
    Py_DECREF(by_name);
    if (!members)
        return NULL;
    PyObject *iterator = PyObject_GetIter(members);
    Py_DECREF(members);
    return iterator;
}

static PyObject *class_repr(PyObject *cls) {
    return PyUnicode_FromFormat("<enum '%s'>", ((PyTypeObject *)cls)->tp_name);
}

/* Their members */

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    return PyObject_GetAttrString(self, "_name");
}

static PyObject *get_value(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_Type.tp_as_number->nb_int(self);
}

static PyObject *member_repr(PyObject *self) {
    PyObject *name = get_name(self, NULL);
    if (!name)
        return NULL;
    PyObject *digits = PyLong_Type.tp_repr(self), *text = NULL;
    if (digits)
        text = PyUnicode_FromFormat("<%s.%S: %U>", Py_TYPE(self)->tp_name, name, digits);
    Py_XDECREF(digits);
    Py_DECREF(name);
    return text;
}

static PyObject *member_reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("O(N)", Py_TYPE(self), get_value(self, NULL));
}

int enum_set_up(PyObject *module, module_state *state) {
    static PyType_Slot meta_slots[] = {{Py_tp_call, class_call},     {Py_sq_contains, class_contains},
                                       {Py_sq_length, class_length}, {Py_tp_iter, class_iterate},
                                       {Py_tp_repr, class_repr},     {0}};
    static PyType_Spec meta = {"cupric._native.EnumType", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
                               meta_slots};

    static PyGetSetDef getters[] = {
        {.name = "name", .get = get_name}, {.name = "value", .get = get_value}, {0}};
    static PyMethodDef methods[] = {
        {"__reduce__", member_reduce, METH_NOARGS, "__reduce__($self)\n--\n\nPickles by value."}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_repr, member_repr}, {Py_tp_getset, getters}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec base = {"cupric._native.Enum", 0, 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE, slots};

    if (state_add_type(module, &meta, state->class_meta, &state->enum_meta))
        return -1;
    return state_add_type(module, &base, &PyLong_Type, &state->enum_base);
}
