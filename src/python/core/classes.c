/* Builds the classes of CORE_TYPES, and adds them to the module. */
#include "python/core/core.h"

enum { MOST_SLOTS = 24 };

/* The nearest base that is written in C. */
static PyTypeObject *native_base(PyTypeObject *type) {
    while (!PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE))
        type = type->tp_base;
    return type;
}

module_state *core_state(PyTypeObject *type) {
    return PyType_GetModuleState(native_base(type));
}

static PyObject *new_refused(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED) {
    type = native_base(type);
    return PyErr_Format(PyExc_RuntimeError, "%s objects cannot be instantiated directly. %s",
                        strrchr(type->tp_name, '.') + 1, type->tp_doc);
}

static PyObject *new_by_vectorcall(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return PyObject_Call((PyObject *)type, args, keywords);
}

/* `slots` ends with a zeroed one, and has room for another. */
static void set_slot(PyType_Slot *slots, PyType_Slot wanted) {
    while (slots->slot && slots->slot != wanted.slot)
        slots++;
    *slots = wanted;
}

int core_add_class(PyObject *module, const core_class *cls, PyTypeObject **type) {
    PyType_Slot slots[MOST_SLOTS] = {
        {Py_tp_doc, (void *)cls->doc}, {Py_tp_dealloc, core_dealloc}, {Py_tp_traverse, core_traverse},
        {Py_tp_clear, core_clear},     {Py_tp_methods, cls->methods}, {Py_tp_getset, cls->properties},
    };
    PyTypeObject *base =
        cls->base ? (PyTypeObject *)PyDict_GetItemString(PyModule_GetDict(module), cls->base) : NULL;
    if (cls->construct)
        set_slot(slots, (PyType_Slot){Py_tp_new, new_by_vectorcall});
    else if (!base)
        set_slot(slots, (PyType_Slot){Py_tp_new, new_refused});
    for (const PyType_Slot *own = cls->slots; own && own->slot; own++)
        set_slot(slots, *own);
    PyType_Spec spec = {cls->name, (int)(cls->size ? cls->size : sizeof(core_object)), 0,
                        FINAL_FLAGS | Py_TPFLAGS_HAVE_GC | (cls->is_final ? 0 : Py_TPFLAGS_BASETYPE), slots};
    if (state_add_type(module, &spec, base, type))
        return -1;
    (*type)->tp_vectorcall = cls->construct;
    return PyModule_AddType(module, *type);
}

static int intern_names(module_state *state) {
#define INTERN(name)                                               \
    if (!(state->name##_name = PyUnicode_InternFromString(#name))) \
        return -1;
    INTERNED_NAMES(INTERN)
#undef INTERN
    return (state->stream_keyword = PyTuple_Pack(1, state->stream_name)) ? 0 : -1;
}

int core_set_up(PyObject *module, module_state *state) {
#define ADD(name)                                            \
    if (core_add_class(module, &name##_class, &state->name)) \
        return -1;
    CORE_TYPES(ADD)
#undef ADD
    PyMethodDef *const tables[] = {launch_functions, owner_functions, resource_functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]))
            return -1;
    return intern_names(state) ? -1 : stream_set_up(module, state);
}
