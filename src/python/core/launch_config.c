#include "python/core/core.h"

typedef struct {
    core_object base;
    cupric_launch_config config;
} config_object;

enum { GRID, CLUSTER, BLOCK };

static cupric_launch_config *config_of(PyObject *self) {
    return &((config_object *)self)->config;
}

int launch_config_from(module_state *state, PyObject *object, cupric_launch_config *config) {
    if (!Py_IS_TYPE(object, state->launch_config))
        return PyErr_Format(PyExc_TypeError, "config must be a LaunchConfig, not %s",
                            Py_TYPE(object)->tp_name),
               -1;
    *config = *config_of(object);
    return 0;
}

static unsigned *extents_of(PyObject *self, intptr_t which) {
    return which == GRID    ? config_of(self)->grid
           : which == BLOCK ? config_of(self)->block
                            : config_of(self)->cluster;
}

static int set_extents(PyObject *self, PyObject *value, void *selector) {
    static const char *const names[] = {[GRID] = "grid", [CLUSTER] = "cluster", [BLOCK] = "block"};
    intptr_t which = (intptr_t)selector;
    if (which == CLUSTER && !is_given(value)) {
        memset(config_of(self)->cluster, 0, sizeof config_of(self)->cluster);
        return 0;
    }
    bool is_tuple = value && PyTuple_Check(value);
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(value) : 1;
    unsigned read[3] = {1, 1, 1};
    bool is_valid = value && count >= 1 && count <= 3;
    for (Py_ssize_t i = 0; is_valid && i < count; i++) {
        PyObject *item = is_tuple ? PyTuple_GET_ITEM(value, i) : value;
        int overflow;
        long extent =
            PyLong_Check(item) || PyIndex_Check(item) ? PyLong_AsLongAndOverflow(item, &overflow) : 0;
        if (extent == -1 && PyErr_Occurred())
            return blame(NAMED(names[which]));
        is_valid = extent >= 1 && extent <= UINT_MAX;
        read[i] = (unsigned)extent;
    }
    if (!is_valid) {
        PyErr_Format(PyExc_ValueError,
                     "LaunchConfig.%s must be an integer from 1 to %u, or a tuple of one to three, not %R",
                     names[which], UINT_MAX, value ? value : Py_None);
        return -1;
    }
    memcpy(extents_of(self, which), read, sizeof read);
    return 0;
}

static PyObject *get_extents(PyObject *self, void *selector) {
    const unsigned *extents = extents_of(self, (intptr_t)selector);
    return extents[0] ? Py_BuildValue("(III)", extents[0], extents[1], extents[2]) : Py_NewRef(Py_None);
}

static int set_shared(PyObject *self, PyObject *value, void *unused UNUSED) {
    static const char name[] = "LaunchConfig.shmem_size";
    int overflow;
    long long size = value && PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : -1;
    if (!is_given(value)) {
        size = 0;
    } else if (size < 0) {
        PyObject *number = core_call("_values", "integer", "(sOiK)", name, value, 0, 1ULL << 63);
        if (!number)
            return -1;
        size = PyLong_AsLongLong(number);
        Py_DECREF(number);
    }
    config_of(self)->shared_bytes = (size_t)size;
    return 0;
}

static PyObject *get_shared(PyObject *self, void *unused UNUSED) {
    return PyLong_FromSize_t(config_of(self)->shared_bytes);
}

static int set_flag(PyObject *self, PyObject *value, void *selector) {
    unsigned flag = (unsigned)(uintptr_t)selector;
    const char *name =
        flag == CUPRIC_LAUNCH_COOPERATIVE ? "is_cooperative" : "programmatic_stream_serialization";
    bool is_text = value && (PyUnicode_Check(value) || PyBytes_Check(value));
    PyObject *read =
        is_text ? core_call("_values", "switch", "(sO)", name, value) : Py_NewRef(value ? value : Py_False);
    int is_set = read ? PyObject_IsTrue(read) : -1;
    Py_XDECREF(read);
    if (is_set >= 0)
        config_of(self)->flags = (config_of(self)->flags & ~flag) | (is_set ? flag : 0);
    return is_set < 0 ? -1 : 0;
}

static PyObject *get_flag(PyObject *self, void *flag) {
    return PyBool_FromLong(config_of(self)->flags & (uintptr_t)flag);
}

/* In the order of the constructor's parameters. */
static PyGetSetDef getters[] = {
    {"grid", get_extents, set_extents, "Blocks, or clusters if there are any.", (void *)GRID},
    {"cluster", get_extents, set_extents, "Blocks, or None.", (void *)CLUSTER},
    {"block", get_extents, set_extents, "Threads.", (void *)BLOCK},
    {"shmem_size", get_shared, set_shared, "Bytes of dynamic shared memory.", NULL},
    {"is_cooperative", get_flag, set_flag, NULL, (void *)CUPRIC_LAUNCH_COOPERATIVE},
    {"programmatic_stream_serialization", get_flag, set_flag, NULL, (void *)CUPRIC_LAUNCH_OVERLAP},
    {0},
};

#define FIELD_COUNT (COUNT_OF(getters) - 1)

static PyObject *construct(PyObject *type, PyObject *const *args, size_t flagged, PyObject *keywords) {
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    BIND("LaunchConfig", 6, 0x3f, "grid", "cluster", "block", "shmem_size", "is_cooperative",
         "programmatic_stream_serialization");
    PyObject *made = PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (made)
        config_of(made)->struct_size = sizeof(cupric_launch_config);
    for (size_t i = 0; made && i < FIELD_COUNT; i++)
        if ((bound[i] || i == GRID || i == BLOCK) && getters[i].set(made, bound[i], getters[i].closure))
            Py_CLEAR(made);
    return made;
}

static PyObject *fields_of(PyObject *self) {
    PyObject *fields = PyTuple_New(FIELD_COUNT);
    for (size_t i = 0; fields && i < FIELD_COUNT; i++) {
        PyObject *value = getters[i].get(self, getters[i].closure);
        PyTuple_SET_ITEM(fields, i, value);
        if (!value)
            Py_CLEAR(fields);
    }
    return fields;
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    return Py_BuildValue("ON", Py_TYPE(self), fields_of(self));
}

static PyObject *config_repr(PyObject *self) {
    PyObject *fields = fields_of(self);
    PyObject *format =
        fields ? PyUnicode_FromString(
                     "LaunchConfig(grid=%r, cluster=%r, block=%r, shmem_size=%r, is_cooperative=%r, "
                     "programmatic_stream_serialization=%r)")
               : NULL;
    PyObject *text = format ? PyUnicode_Format(format, fields) : NULL;
    Py_XDECREF(format);
    Py_XDECREF(fields);
    return text;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if (!Py_IS_TYPE(other, Py_TYPE(self)) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((memcmp(config_of(self), config_of(other), sizeof(cupric_launch_config)) == 0) ==
                           (operation == Py_EQ));
}

static Py_hash_t hash(PyObject *self) {
    PyObject *fields = fields_of(self);
    Py_hash_t result = fields ? PyObject_Hash(fields) : -1;
    Py_XDECREF(fields);
    return result;
}

static PyMethodDef methods[] = {PLAIN("__reduce__", reduce, "For copying and pickling."), {0}};

const core_class launch_config_class = {
    "cupric.core.LaunchConfig",
    "LaunchConfig(grid=None, cluster=None, block=None, shmem_size=None, is_cooperative=False, "
    "programmatic_stream_serialization=False)\n--\n\nThe shape of a launch. It needs `grid` and `block`.",
    (PyType_Slot[]){{Py_tp_repr, config_repr},
                    {Py_tp_richcompare, compare},
                    {Py_tp_hash, hash},
                    {Py_tp_methods, methods},
                    {Py_tp_getset, getters},
                    {0}},
    sizeof(config_object),
    .construct = construct,
};
