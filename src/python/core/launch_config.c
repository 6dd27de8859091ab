#include "python/core/core.h"

/// _Extents: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]
/// @final
/// class LaunchConfig(Object):
///     "The shape of a launch. It needs `grid` and `block`."
///     __module__ = "cupric.core"

typedef struct {
    core_object base; /* which stays empty */
    cupric_launch_config config;
} config_object;

static cupric_launch_config *config_of(PyObject *self) {
    return &((config_object *)self)->config;
}

int launch_config_from(module_state *state, PyObject *object, cupric_launch_config *config) {
    if (!Py_IS_TYPE(object, state->launch_config) && core_check_type(object, state->launch_config, "config"))
        return -1;
    *config = *config_of(object);
    return 0;
}

/* A setter's `value` is null when the attribute is deleted, or is a required one that was left out. */

static int read_extents(PyObject *value, const char *name, unsigned extents[3]) {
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
            return blame(NAMED(name));
        is_valid = extent >= 1 && extent <= UINT_MAX;
        read[i] = (unsigned)extent;
    }
    if (!is_valid) {
        PyErr_Format(PyExc_ValueError,
                     "LaunchConfig.%s must be an integer from 1 to %u, or a tuple of one to three, not %R",
                     name, UINT_MAX, value ? value : Py_None);
        return -1;
    }
    memcpy(extents, read, sizeof read);
    return 0;
}

static PyObject *make_extents(const unsigned extents[3]) {
    return Py_BuildValue("(III)", extents[0], extents[1], extents[2]);
}

/// @property
/// def grid(self) -> tuple[int, int, int]:
///     "Blocks, or clusters if there are any."
static PyObject *get_grid(PyObject *self) {
    return make_extents(config_of(self)->grid);
}

/// @grid.setter
/// def grid(self, value: _Extents) -> None: ...
static int set_grid(PyObject *self, PyObject *value) {
    return read_extents(value, "grid", config_of(self)->grid);
}

/// @property
/// def cluster(self) -> tuple[int, int, int] | None:
///     "Blocks."
static PyObject *get_cluster(PyObject *self) {
    return config_of(self)->cluster[0] ? make_extents(config_of(self)->cluster) : Py_NewRef(Py_None);
}

/// @cluster.setter
/// def cluster(self, value: _Extents | None) -> None: ...
static int set_cluster(PyObject *self, PyObject *value) {
    if (is_given(value))
        return read_extents(value, "cluster", config_of(self)->cluster);
    memset(config_of(self)->cluster, 0, sizeof config_of(self)->cluster);
    return 0;
}

/// @property
/// def block(self) -> tuple[int, int, int]:
///     "Threads."
static PyObject *get_block(PyObject *self) {
    return make_extents(config_of(self)->block);
}

/// @block.setter
/// def block(self, value: _Extents) -> None: ...
static int set_block(PyObject *self, PyObject *value) {
    return read_extents(value, "block", config_of(self)->block);
}

/// @property
/// def shmem_size(self) -> int:
///     "Bytes of dynamic shared memory."
static PyObject *get_shared(PyObject *self) {
    return PyLong_FromSize_t(config_of(self)->shared_bytes);
}

/// @shmem_size.setter
/// def shmem_size(self, value: SupportsIndex | float | None) -> None: ...
static int set_shared(PyObject *self, PyObject *value) {
    int overflow;
    long long size = 0;
    if (is_given(value))
        size = PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : -1;
    /* Anything but a plain size is read as the option classes read it. */
    if (size < 0) {
        OWNED PyObject *number = core_call(as_core(self)->state, PYTHON_READ_INTEGER, "(sOiK)",
                                           "LaunchConfig.shmem_size", value, 0, 1ULL << 63);
        if (!number)
            return -1;
        size = PyLong_AsLongLong(number);
    }
    config_of(self)->shared_bytes = (size_t)size;
    return 0;
}

static int set_flag(PyObject *self, PyObject *value, const char *name, unsigned flag) {
    OWNED PyObject *read = NULL;
    bool is_text = value && (PyUnicode_Check(value) || PyBytes_Check(value));
    if (is_text && !(value = read = core_call(as_core(self)->state, PYTHON_READ_SWITCH, "(sO)", name, value)))
        return -1;
    int is_set = value ? PyObject_IsTrue(value) : 0;
    if (is_set < 0)
        return -1;
    config_of(self)->flags = (config_of(self)->flags & ~flag) | (is_set ? flag : 0);
    return 0;
}

/// @property
/// def is_cooperative(self) -> bool: ...
static PyObject *get_cooperative(PyObject *self) {
    return PyBool_FromLong(config_of(self)->flags & CUPRIC_LAUNCH_COOPERATIVE);
}

/// @is_cooperative.setter
/// def is_cooperative(self, value: bool) -> None: ...
static int set_cooperative(PyObject *self, PyObject *value) {
    return set_flag(self, value, "is_cooperative", CUPRIC_LAUNCH_COOPERATIVE);
}

/// @property
/// def programmatic_stream_serialization(self) -> bool: ...
static PyObject *get_overlap(PyObject *self) {
    return PyBool_FromLong(config_of(self)->flags & CUPRIC_LAUNCH_OVERLAP);
}

/// @programmatic_stream_serialization.setter
/// def programmatic_stream_serialization(self, value: bool) -> None: ...
static int set_overlap(PyObject *self, PyObject *value) {
    return set_flag(self, value, "programmatic_stream_serialization", CUPRIC_LAUNCH_OVERLAP);
}

/// def __new__(
///     cls,
///     grid: _Extents | None = None,
///     cluster: _Extents | None = None,
///     block: _Extents | None = None,
///     shmem_size: SupportsIndex | float | None = None,
///     is_cooperative: bool = False,
///     programmatic_stream_serialization: bool = False,
/// ) -> Self: ...
static PyObject *config_new(PyObject *type, PyObject *grid, PyObject *cluster, PyObject *block,
                            PyObject *shmem_size, PyObject *is_cooperative,
                            PyObject *programmatic_stream_serialization) {
    PyObject *made = core_create_empty(PyType_GetModuleState((PyTypeObject *)type), (PyTypeObject *)type);
    if (!made)
        return NULL;
    config_of(made)->struct_size = sizeof(cupric_launch_config);
    if (set_grid(made, grid) || (cluster && set_cluster(made, cluster)) || set_block(made, block) ||
        (shmem_size && set_shared(made, shmem_size)) ||
        (is_cooperative && set_cooperative(made, is_cooperative)) ||
        (programmatic_stream_serialization && set_overlap(made, programmatic_stream_serialization)))
        Py_CLEAR(made);
    return made;
}

/* In the order of the constructor's parameters. */
static PyObject *fields_of(PyObject *self) {
    return Py_BuildValue("(NNNNNN)", get_grid(self), get_cluster(self), get_block(self), get_shared(self),
                         get_cooperative(self), get_overlap(self));
}

/// def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]: ...
static PyObject *reduce(PyObject *self) {
    return Py_BuildValue("ON", Py_TYPE(self), fields_of(self));
}

static PyObject *repr(PyObject *self) {
    OWNED PyObject *format =
        PyUnicode_FromString("LaunchConfig(grid=%r, cluster=%r, block=%r, shmem_size=%r, is_cooperative=%r, "
                             "programmatic_stream_serialization=%r)");
    OWNED PyObject *fields = format ? fields_of(self) : NULL;
    return fields ? PyUnicode_Format(format, fields) : NULL;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if (!Py_IS_TYPE(other, Py_TYPE(self)) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((memcmp(config_of(self), config_of(other), sizeof(cupric_launch_config)) == 0) ==
                           (operation == Py_EQ));
}

static Py_hash_t hash(PyObject *self) {
    OWNED PyObject *fields = fields_of(self);
    return fields ? PyObject_Hash(fields) : -1;
}

#include "generated/python/core/launch_config.h"

const core_class launch_config_class = {
    DECLARED_LaunchConfig,
    .slots = (PyType_Slot[]){{Py_tp_repr, repr}, {Py_tp_richcompare, compare}, {Py_tp_hash, hash}, {0}},
    .size = sizeof(config_object),
};
