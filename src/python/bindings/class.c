/* Classes that stand for C types. Their metaclass has room for the type's row. */
#include "python/bindings/bindings.h"

/* A subclass stands for the same C type as its base. */
PyObject *class_new(PyTypeObject *meta, PyObject *args, PyObject *keywords) {
    PyObject *made = PyType_Type.tp_new(meta, args, keywords);
    if (made && Py_TYPE(made)->tp_new == class_new) {
        const bound_class *base = class_binding(((PyTypeObject *)made)->tp_base);
        if (base) {
            ((bound_class *)made)->type = base->type;
            ((bound_class *)made)->state = base->state;
        }
    }
    return made;
}

const bound_class *class_require_binding(PyTypeObject *cls) {
    const bound_class *bound = class_binding(cls);
    if (!bound)
        PyErr_Format(PyExc_TypeError, "%R stands for no C type", cls);
    return bound;
}

int class_set_up(PyObject *module, module_state *state) {
    static PyType_Slot slots[] = {{Py_tp_new, class_new}, {0}};
    static PyType_Spec spec = {"cupric._native.CType", sizeof(bound_class), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE, slots};
    return state_add_type(module, &spec, &PyType_Type, &state->class_meta);
}

static PyTypeObject *base_for(module_state *state, const api_type *type) {
    if (type->base)
        return class_for(state, type->base);
    if (type->kind == TYPE_ENUM)
        return state->enum_base;
    if (type->is_array)
        return state->array_base;
    if (type->kind == TYPE_RECORD)
        return type->module->raises ? state->addressed_base : state->record_base;
    return state->word_base;
}

static const char *leading_parameters(const api_type *record) {
    if (record->is_array)
        return "size=1, *, _ptr=0";
    if (record->module->raises)
        return "*, _ptr=0";
    return type_root(record)->count ? "_ptr=0, *" : "_ptr=0";
}

static PyObject *parameters_of(const api_type *type) {
    if (type->kind != TYPE_RECORD)
        return PyUnicode_FromString(type->kind == TYPE_ENUM ? "value" : "init_value=0, _ptr=0");
    const api_type *root = type_root(type);
    PyObject *text = PyUnicode_FromString(leading_parameters(type));
    for (uint32_t i = 0; text && i < root->count; i++)
        Py_SETREF(text, PyUnicode_FromFormat("%U, %s=...", text, root->members[i].name));
    return text;
}

static const char *summary_of(const api_type *type) {
    if (type->kind == TYPE_ENUM)
        return "A C enum. Calling it gives the member with that value.";
    if (type->is_array)
        return "`size` C structs side by side, zeroed. A member of several is a NumPy array.";
    if (type->initial)
        return "A C struct: with dimensions of 1, or a view of the address `_ptr`. Keywords set its members.";
    if (type->kind == TYPE_RECORD)
        return "A C struct or union: zeroed, or a view of the address `_ptr`. Keywords set its members.";
    return "A C handle or number: `init_value`, or a view of the one stored at the address `_ptr`.";
}

static PyObject *namespace_for(const api_type *type) {
    PyObject *parameters = parameters_of(type);
    if (!parameters)
        return NULL;
    PyObject *doc = PyUnicode_FromFormat("%s(%U)\n--\n\n", type->name, parameters);
    Py_DECREF(parameters);
    if (!doc)
        return NULL;
    /* Without __slots__, assigning a misspelt member would silently add an attribute. Enum members need a
     * dict, for their names. */
    return Py_BuildValue(type->kind == TYPE_ENUM ? "{sssN}" : "{sssNs()}", "__module__", type->module->name,
                         "__doc__", doc, "__slots__");
}

static PyTypeObject *create_class(module_state *state, const api_type *type) {
    PyTypeObject *base = base_for(state, type);
    if (!base)
        return NULL;
    PyObject *namespace = namespace_for(type);
    if (!namespace)
        return NULL;
    PyTypeObject *meta = type->kind == TYPE_ENUM ? state->enum_meta : state->class_meta;
    PyObject *made = PyObject_CallFunction((PyObject *)meta, "s(O)N", type->name, base, namespace);
    if (!made)
        return NULL;
    /* A class takes its signature from the __doc__ that it is created with. Now that can be replaced. */
    if (set_attribute_steal(made, "__doc__", PyUnicode_FromString(summary_of(type)))) {
        Py_DECREF(made);
        return NULL;
    }
    ((bound_class *)made)->type = type;
    ((bound_class *)made)->state = state;
    return (PyTypeObject *)made;
}

PyTypeObject *class_for(module_state *state, const api_type *type) {
    struct built_type *built = &state->built[type - api_types];
    if (built->cls)
        return built->cls;
    PyTypeObject *cls = create_class(state, type);
    PyObject *members = NULL;
    if (!cls)
        return NULL;
    bool failed = (type->kind == TYPE_ENUM && !(members = enum_populate(cls, type))) ||
                  (type->kind == TYPE_RECORD && member_populate(state, cls, type)) ||
                  (type->is_stream && cdata_add_stream_protocol(cls));
    /* Building can run the collector, and so another thread, which may have finished first. */
    if (failed || built->cls) {
        Py_XDECREF(members);
        Py_DECREF(cls);
        return failed ? NULL : built->cls;
    }
    cls->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
    if (type->kind != TYPE_ENUM) {
        /* The class adds no fields to its base, so the interpreter's slower generic slots are not needed. */
        cls->tp_dealloc = cdata_dealloc;
        cls->tp_vectorcall = cdata_call_class;
    }
    built->cls = cls;
    if (members)
        built->members = members;
    return cls;
}
