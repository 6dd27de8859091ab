#include "python/core/core.h"

static cupric_launch_config *config_of(PyObject *self) {
    return &((launch_config_object *)self)->config;
}

static int read_extents(PyObject *value, const char *name, unsigned extents[3]) {
    bool is_tuple = value && PyTuple_Check(value);
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(value) : 1;
    unsigned read[3] = {1, 1, 1};
    bool is_valid = value && count >= 1 && count <= 3;
    for (Py_ssize_t i = 0; is_valid && i < count; i++) {
        PyObject *item = is_tuple ? PyTuple_GET_ITEM(value, i) : value;
        Py_ssize_t extent = PyIndex_Check(item) ? PyNumber_AsSsize_t(item, NULL) : 0;
        if (extent == -1 && PyErr_Occurred())
            return -1;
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

static int set_grid(PyObject *self, PyObject *value, void *unused) {
    (void)unused;
    return read_extents(value, "grid", config_of(self)->grid);
}

static int set_block(PyObject *self, PyObject *value, void *unused) {
    (void)unused;
    return read_extents(value, "block", config_of(self)->block);
}

static int set_shared(PyObject *self, PyObject *value, void *unused) {
    (void)unused;
    size_t size = 0;
    if (value && value != Py_None && core_size(value, "LaunchConfig.shmem_size", &size))
        return -1;
    config_of(self)->shared_bytes = size;
    return 0;
}

static PyObject *get_grid(PyObject *self, void *unused) {
    (void)unused;
    const unsigned *grid = config_of(self)->grid;
    return Py_BuildValue("(III)", grid[0], grid[1], grid[2]);
}

static PyObject *get_block(PyObject *self, void *unused) {
    (void)unused;
    const unsigned *block = config_of(self)->block;
    return Py_BuildValue("(III)", block[0], block[1], block[2]);
}

static PyObject *get_shared(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_FromSize_t(config_of(self)->shared_bytes);
}

static PyObject *config_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *grid = NULL, *block = NULL, *shared = NULL;
    /* NVIDIA's second positional parameter is `cluster`, so the rest are keywords here. */
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O$OO:LaunchConfig",
                                     (char *[]){"grid", "block", "shmem_size", NULL}, &grid, &block, &shared))
        return NULL;
    PyObject *made = type->tp_alloc(type, 0);
    if (!made)
        return NULL;
    config_of(made)->struct_size = sizeof(cupric_launch_config);
    if (set_grid(made, grid, NULL) || set_block(made, block, NULL) || set_shared(made, shared, NULL))
        Py_CLEAR(made);
    return made;
}

static PyObject *config_repr(PyObject *self) {
    const cupric_launch_config *config = config_of(self);
    return PyUnicode_FromFormat("LaunchConfig(grid=(%u, %u, %u), block=(%u, %u, %u), shmem_size=%zu)",
                                config->grid[0], config->grid[1], config->grid[2], config->block[0],
                                config->block[1], config->block[2], config->shared_bytes);
}

static PyGetSetDef getters[] = {
    {.name = "grid", .get = get_grid, .set = set_grid},
    {.name = "block", .get = get_block, .set = set_block},
    {.name = "shmem_size", .get = get_shared, .set = set_shared},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "LaunchConfig(grid, *, block, shmem_size=None)\n--\n\nBlocks, threads in each, and dynamic "
                "shared memory."},
    {Py_tp_new, config_new},
    {Py_tp_repr, config_repr},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec launch_config_spec = {"cupric.core.LaunchConfig", sizeof(launch_config_object), 0, FINAL_FLAGS,
                                  slots};
