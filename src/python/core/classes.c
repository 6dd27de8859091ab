/* Builds the core's classes. */
#include "python/core/core.h"

#include <structmember.h>

#define MOST_SLOTS 24

module_state *core_state(PyTypeObject *type) {
    while (!PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE))
        type = type->tp_base;
    return PyType_GetModuleState(type);
}

static PyObject *refuse_new(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED) {
    while (!PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE))
        type = type->tp_base;
    const char *name = strrchr(type->tp_name, '.') + 1;
    bool is_view = strstr(name, "Attributes") || strstr(name, "Occupancy") || strstr(name, "Properties");
    return PyErr_Format(PyExc_RuntimeError, "%s%s cannot be instantiated directly. %s", name,
                        is_view ? "" : " objects", type->tp_doc);
}

static PyObject *new_by_vectorcall(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return PyObject_Call((PyObject *)type, args, keywords);
}

static int add_class(PyObject *module, const core_class *cls, PyTypeObject *base, PyTypeObject **slot) {
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(core_object, weak_references), READONLY, NULL}, {0}};
    PyType_Slot slots[MOST_SLOTS] = {
        {Py_tp_doc, (void *)cls->doc}, {Py_tp_new, cls->construct ? new_by_vectorcall : refuse_new},
        {Py_tp_dealloc, core_dealloc}, {Py_tp_traverse, core_traverse},
        {Py_tp_clear, core_clear},
    };
    size_t count = 5;
    if (!base)
        slots[count++] = (PyType_Slot){Py_tp_members, members};
    for (const PyType_Slot *own = cls->slots; own->slot; own++) {
        size_t at = 0;
        while (at < count && slots[at].slot != own->slot)
            at++;
        slots[at] = *own;
        count += at == count;
    }
    PyType_Spec spec = {cls->name, (int)(cls->size ? cls->size : sizeof(core_object)), 0,
                        FINAL_FLAGS | Py_TPFLAGS_HAVE_GC | (cls->is_open ? Py_TPFLAGS_BASETYPE : 0), slots};
    if (state_add_type(module, &spec, base, slot))
        return -1;
    (*slot)->tp_vectorcall = cls->construct;
    return PyModule_AddType(module, *slot);
}

int core_set_up(PyObject *module, module_state *state) {
#define ROW(name) {&name##_class, &state->name},
    const struct {
        const core_class *cls;
        PyTypeObject **slot;
    } rows[] = {CORE_TYPES(ROW)};
#undef ROW
    properties_prepare();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        PyTypeObject *base = NULL;
        for (size_t j = 0; j < i; j++)
            if (rows[j].cls == rows[i].cls->base)
                base = *rows[j].slot;
        if (add_class(module, rows[i].cls, base, rows[i].slot))
            return -1;
    }
    if (stream_set_up(module, state) || PyModule_AddFunctions(module, launch_functions))
        return -1;
    return PyModule_AddFunctions(module, io_functions);
}
