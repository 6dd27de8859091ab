/* What the core's Python types share. */
#include "python/core/core.h"

#include "base/util.h"
#include "python/bindings/convert.h"

int core_set_up(PyObject *module, module_state *state) {
    const struct {
        PyType_Spec *spec;
        PyTypeObject **slot;
    } types[] = {
        {&device_spec, &state->device},
        {&stream_spec, &state->stream},
        {&buffer_spec, &state->buffer},
        {&program_spec, &state->program},
        {&object_code_spec, &state->object_code},
        {&kernel_spec, &state->kernel},
        {&launch_config_spec, &state->launch_config},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (state_add_type(module, types[i].spec, NULL, types[i].slot) ||
            PyModule_AddType(module, *types[i].slot))
            return -1;
    if (!(state->devices = PyDict_New()) ||
        !(state->default_stream = stream_wrap(state, cupric_stream_default())))
        return -1;
    return PyModule_AddFunctions(module, launch_functions);
}

static const char *short_name(const PyTypeObject *type) {
    return strrchr(type->tp_name, '.') + 1;
}

PyObject *core_wrap(PyTypeObject *type, void *pointer) {
    core_object *made = (core_object *)type->tp_alloc(type, 0);
    if (made)
        made->pointer = pointer;
    return (PyObject *)made;
}

void *core_unwrap(PyTypeObject *type, PyObject *object, const char *argument) {
    if (!Py_IS_TYPE(object, type))
        return PyErr_Format(PyExc_TypeError, "%s must be a %s, not %s", argument, short_name(type),
                            Py_TYPE(object)->tp_name);
    return core_open(object);
}

void *core_open(PyObject *self) {
    void *pointer = ((core_object *)self)->pointer;
    return pointer ? pointer
                   : PyErr_Format(PyExc_RuntimeError, "%s has been closed", short_name(Py_TYPE(self)));
}

void *core_take(PyObject *self) {
    void *pointer = ((core_object *)self)->pointer;
    ((core_object *)self)->pointer = NULL;
    return pointer;
}

PyObject *core_refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)args, (void)keywords;
    return PyErr_Format(PyExc_RuntimeError, "%s objects cannot be instantiated directly. %s",
                        short_name(type), type->tp_doc);
}

PyObject *core_get_is_closed(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(!((core_object *)self)->pointer);
}

PyObject *core_driver_handle(module_state *state, const char *type, void *handle) {
    return convert_out(state, type_named(type), &handle);
}

const char *core_text(PyObject *object, const char *argument) {
    Py_ssize_t length;
    const char *text;
    if (PyBytes_Check(object)) {
        text = PyBytes_AS_STRING(object);
        length = PyBytes_GET_SIZE(object);
    } else if (PyUnicode_Check(object)) {
        if (!(text = PyUnicode_AsUTF8AndSize(object, &length)))
            return NULL;
    } else {
        PyErr_Format(PyExc_TypeError, "%s must be str or bytes, not %s", argument, Py_TYPE(object)->tp_name);
        return NULL;
    }
    if (strlen(text) == (size_t)length)
        return text;
    PyErr_Format(PyExc_ValueError, "%s holds a NUL character", argument);
    return NULL;
}

int core_size(PyObject *object, const char *argument, size_t *size) {
    if (!PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError, "%s must be an integer, not %s", argument, Py_TYPE(object)->tp_name);
        return -1;
    }
    Py_ssize_t value = PyNumber_AsSsize_t(object, NULL); /* clamps what does not fit */
    if (value < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s must not be negative, but is %R", argument, object);
    *size = (size_t)value;
    return value < 0 ? -1 : 0;
}
