/* Classes that stand for C types. Their metaclass has room for the type's row. */
#include "python/bindings/bindings.h"

/* A subclass stands for the same C type as its base. */
static PyObject *class_new(PyTypeObject *meta, PyObject *args, PyObject *keywords) {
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

const bound_class *class_binding(PyTypeObject *cls) {
    const bound_class *bound = (const bound_class *)cls;
    return Py_TYPE(cls)->tp_new == class_new && bound->type ? bound : NULL;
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
    if (type->kind == TYPE_RECORD)
        return type->module->error ? state->addressed_base : state->record_base;
    return state->word_base;
}

static PyTypeObject *create_class(module_state *state, const api_type *type) {
    PyTypeObject *base = base_for(state, type);
    if (!base)
        return NULL;
    /* Without slots a misspelt member would become a new attribute. Enum members keep their names in a dict.
     */
    PyObject *made = type->kind == TYPE_ENUM
                         ? PyObject_CallFunction((PyObject *)state->enum_meta, "s(O){ss}", type->name, base,
                                                 "__module__", type->module->name)
                         : PyObject_CallFunction((PyObject *)state->class_meta, "s(O){sss()}", type->name,
                                                 base, "__module__", type->module->name, "__slots__");
    if (made) {
        ((bound_class *)made)->type = type;
        ((bound_class *)made)->state = state;
    }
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
                  (type->is_stream && cell_add_stream_protocol(cls));
    /* Building can run the collector, and so another thread, which may have finished first. */
    if (failed || built->cls) {
        Py_XDECREF(members);
        Py_DECREF(cls);
        return failed ? NULL : built->cls;
    }
    cls->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
    *built = (struct built_type){cls, members};
    return cls;
}
