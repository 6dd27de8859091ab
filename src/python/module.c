/* cupric._native: the module that holds the bindings and the core's types. */
#include "python/common/state.h"

#include "python/bindings/bindings.h"
#include "python/c_api/c_api.h"
#include "python/io/io.h"
#include "python/pathfinder/pathfinder.h"

#include <cupric/loader.h>
#include <unistd.h>

int state_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base, PyTypeObject **slot) {
    *slot = (PyTypeObject *)PyType_FromModuleAndSpec(module, spec, (PyObject *)base);
    return *slot ? 0 : -1;
}

static bool may_hold_wheels(const char *folder) {
    char nvidia[PATH_MAX];
    snprintf(nvidia, sizeof nvidia, "%s/nvidia", folder);
    const char *dash = strrchr(folder, '-');
    return folder[0] == '/' && ((dash && strcmp(dash, "-packages") == 0) || access(nvidia, F_OK) == 0);
}

static int add_sites(module_state *state) {
    PyObject *path = PySys_GetObject("path");
    for (Py_ssize_t i = 0; path && PyList_Check(path) && i < PyList_GET_SIZE(path); i++) {
        if (!PyUnicode_Check(PyList_GET_ITEM(path, i)))
            continue;
        PyObject *folder = PyUnicode_EncodeFSDefault(PyList_GET_ITEM(path, i));
        if (!folder)
            return -1;
        const char *text = PyBytes_AS_STRING(folder);
        cupric_status status = may_hold_wheels(text) ? cupric_library_add_site(text) : CUPRIC_OK;
        Py_DECREF(folder);
        if (status != CUPRIC_OK) {
            raise_status(state, status);
            return -1;
        }
    }
    return 0;
}

/* The core's classes are made when the first is asked for, which spares an import of the bindings. With the
 * collector off, no Python code and so no other thread can run meanwhile. */
static PyObject *get_attribute(PyObject *module, PyObject *name) {
    module_state *state = PyModule_GetState(module);
    const char *text = PyUnicode_AsUTF8(name);
    if (!text)
        return NULL;
    if (!state || state->has_core || strncmp(text, "__", 2) == 0)
        return PyErr_Format(PyExc_AttributeError, "module 'cupric._native' has no attribute %R", name);
    int was_collecting = PyGC_Disable();
    state->has_core = core_set_up(module, state) == 0 && c_api_set_up(module, state) == 0 &&
                      PyModule_AddFunctions(module, io_functions) == 0;
    if (was_collecting)
        PyGC_Enable();
    return state->has_core ? PyObject_GetAttr(module, name) : NULL;
}

static int execute(PyObject *module) {
    module_state *state = PyModule_GetState(module);
    if (errors_set_up(module, state) || bindings_set_up(module, state))
        return -1;
    return pathfinder_set_up(module, state) ? -1 : add_sites(state);
}

static int traverse(PyObject *module, visitproc visit, void *arg) {
    module_state *state = PyModule_GetState(module);
#define VISIT(name) Py_VISIT(state->name);
    STATE_TYPES(VISIT)
    STATE_OBJECTS(VISIT)
#undef VISIT
    for (size_t i = 0; i < PYTHON_NAME_COUNT; i++)
        Py_VISIT(state->from_python[i]);
    for (size_t i = 0; state->built && i < api_type_count; i++) {
        Py_VISIT(state->built[i].cls);
        Py_VISIT(state->built[i].members);
        Py_VISIT(state->built[i].dtype);
    }
    return 0;
}

static int clear(PyObject *module) {
    module_state *state = PyModule_GetState(module);
#define CLEAR(name) Py_CLEAR(state->name);
    STATE_TYPES(CLEAR)
    STATE_OBJECTS(CLEAR)
#undef CLEAR
    for (size_t i = 0; i < PYTHON_NAME_COUNT; i++)
        Py_CLEAR(state->from_python[i]);
    for (size_t i = 0; state->built && i < api_type_count; i++) {
        Py_CLEAR(state->built[i].cls);
        Py_CLEAR(state->built[i].members);
        Py_CLEAR(state->built[i].dtype);
    }
    return 0;
}

static void release(void *module) {
    module_state *state = PyModule_GetState(module);
    clear(module);
#define DROP(name) Py_XDECREF(state->name##_name);
    INTERNED_NAMES(DROP)
#undef DROP
    PyMem_Free(state->built);
}

static PyMethodDef functions[] = {{"__getattr__", get_attribute, METH_O, NULL}, {0}};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "cupric._native", .m_size = sizeof(module_state),
    .m_slots = slots,      .m_traverse = traverse,     .m_clear = clear,
    .m_free = release,     .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&definition);
}
