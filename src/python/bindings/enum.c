/* Enums: subclasses of int with named members. */
#include "python/bindings/bindings.h"

/* Steals both references, which may be null after a failure. */
static PyObject *create_member(PyTypeObject *cls, PyObject *value, PyObject *name) {
    PyObject *args = value && name ? PyTuple_Pack(1, value) : NULL;
    PyObject *member = args ? PyLong_Type.tp_new(cls, args, NULL) : NULL;
    if (member && PyObject_SetAttrString(member, "_name", name) < 0)
        Py_CLEAR(member);
    Py_XDECREF(args);
    Py_XDECREF(name);
    Py_XDECREF(value);
    return member;
}

static int add_member(PyTypeObject *cls, const api_enumerator *row, PyObject *by_name, PyObject *by_value) {
    PyObject *member = create_member(cls, PyLong_FromLongLong(row->value), PyUnicode_FromString(row->name));
    bool failed = !member || PyObject_SetAttrString((PyObject *)cls, row->name, member) ||
                  PyDict_SetItemString(by_name, row->name, member) ||
                  PyDict_SetItem(by_value, member, member);
    Py_XDECREF(member);
    return failed ? -1 : 0;
}

PyObject *enum_populate(PyTypeObject *cls, const api_type *type) {
    PyObject *by_name = PyDict_New(), *by_value = PyDict_New();
    PyObject *proxy = by_name && by_value ? PyDictProxy_New(by_name) : NULL;
    bool failed = !proxy || PyObject_SetAttrString((PyObject *)cls, "__members__", proxy);
    for (uint32_t i = 0; !failed && i < type->count; i++)
        failed = add_member(cls, &type->enumerators[i], by_name, by_value);
    Py_XDECREF(proxy);
    Py_XDECREF(by_name);
    if (failed)
        Py_CLEAR(by_value);
    return by_value;
}

static PyObject *raise_unknown(const api_type *type, PyObject *value) {
    return PyErr_Format(PyExc_ValueError, "%R is not a valid %s", value, type->name);
}

PyObject *enum_member(module_state *state, const api_type *type, int64_t value, bool must_be_known) {
    PyTypeObject *cls = class_for(state, type);
    PyObject *key = cls ? PyLong_FromLongLong(value) : NULL;
    if (!key)
        return NULL;
    PyObject *member = Py_XNewRef(PyDict_GetItem(state->built[type - api_types].members, key));
    if (!member)
        member = must_be_known ? raise_unknown(type, key)
                               : create_member(cls, Py_NewRef(key), PyUnicode_FromFormat("UNKNOWN_%S", key));
    Py_DECREF(key);
    return member;
}

/* The classes */

/* Lent. */
static PyObject *members_by_value(PyObject *cls) {
    const bound_class *bound = class_binding((PyTypeObject *)cls);
    PyObject *members = bound ? bound->state->built[bound->type - api_types].members : NULL;
    return members ? members : PyErr_Format(PyExc_TypeError, "%R has no members", cls);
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
    return members ? PyDict_Contains(members, value) : -1;
}

static Py_ssize_t class_length(PyObject *cls) {
    return members_by_value(cls) ? (Py_ssize_t)((bound_class *)cls)->type->count : -1;
}

static PyObject *class_iterate(PyObject *cls) {
    PyObject *by_name = PyObject_GetAttrString(cls, "__members__");
    PyObject *members = by_name ? PyMapping_Values(by_name) : NULL;
    PyObject *iterator = members ? PyObject_GetIter(members) : NULL;
    Py_XDECREF(members);
    Py_XDECREF(by_name);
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
    PyObject *name = get_name(self, NULL), *digits = name ? PyLong_Type.tp_repr(self) : NULL;
    PyObject *text =
        digits ? PyUnicode_FromFormat("<%s.%S: %U>", Py_TYPE(self)->tp_name, name, digits) : NULL;
    Py_XDECREF(digits);
    Py_XDECREF(name);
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
