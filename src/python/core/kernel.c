/* Kernel and KernelAttributes. */
#include "python/core/core.h"

enum { OWNER }; /* the ObjectCode that from_handle was given */

DEFINE_RELEASE(kernel)

PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel) {
    return core_wrap(state, state->kernel, kernel, release_kernel);
}

static cupric_kernel *kernel_of(PyObject *self) {
    return as_core(self)->pointer;
}

static PyObject *from_handle(PyObject *type, ARGUMENTS) {
    BIND("from_handle", 2, 2, "handle", "mod");
    SCOPE(core_state((PyTypeObject *)type));
    if (!PyIndex_Check(bound[0]))
        return PyErr_Format(PyExc_TypeError, "handle must be an integer, not %s", Py_TYPE(bound[0])->tp_name);
    const cupric_code *claimed = NULL;
    void *handle;
    cupric_kernel *kernel;
    if ((is_given(bound[1]) && !(claimed = borrow(&here, here.state->object_code, bound[1], "mod"))) ||
        core_address(bound[0], "from_handle", "handle", &handle) ||
        FAILS(cupric_kernel_wrap(handle, &kernel)))
        return NULL;
    bool differs = claimed && cupric_kernel_code(kernel) && claimed != cupric_kernel_code(kernel);
    PyObject *made = core_keeping(kernel_wrap(here.state, kernel), OWNER, bound[1]);
    if (made && differs && PyErr_WarnEx(PyExc_UserWarning, "the kernel's library does not match `mod`", 1))
        Py_CLEAR(made);
    return made;
}

static void *handle_of(PyObject *self) {
    return cupric_kernel_handle(kernel_of(self));
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_lent_handle(self, "CUkernel", handle_of(self));
}

static PyObject *get_arguments(PyObject *self, void *wants_list) {
    SCOPE(as_core(self)->state);
    const cupric_parameter *parameters;
    size_t count;
    if (FAILS(cupric_kernel_parameters(kernel_of(self), NULL, &parameters, &count)))
        return NULL;
    if (!wants_list)
        return PyLong_FromSize_t(count);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = core_call("_results", "ParamInfo", "(nn)", parameters[i].offset, parameters[i].size);
        PyList_SET_ITEM(list, i, item);
        if (!item)
            Py_CLEAR(list);
    }
    return list;
}

/* The tag of KernelAttributes is a device's ordinal, or -1 for the current one. */
static PyObject *make_view(PyObject *source, PyTypeObject *type, int tag) {
    PyObject *made =
        core_wrap(as_core(source)->state, type, cupric_kernel_retain(kernel_of(source)), release_kernel);
    if (made)
        as_core(made)->tag = tag;
    return core_keeping(made, OWNER, as_core(source)->kept[OWNER]);
}

static PyObject *get_view(PyObject *self, void *wants_attributes) {
    const module_state *state = as_core(self)->state;
    return make_view(self, wants_attributes ? state->kernel_attributes : state->kernel_occupancy, -1);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    return core_compare(self, other, operation, handle_of);
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, handle_of(self));
}

static PyObject *kernel_repr(PyObject *self) {
    return PyUnicode_FromFormat("<Kernel %s handle=%p>", cupric_kernel_name(kernel_of(self)),
                                handle_of(self));
}

static PyMethodDef methods[] = {
    CALL_AS(METH_CLASS, "from_handle", from_handle, "$type, handle, mod=None",
            "Takes a CUkernel. If its library is not an ObjectCode's, the caller must keep that loaded."),
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUkernel."},
    GETTER("num_arguments", get_arguments, false),
    GETTER("arguments_info", get_arguments, true),
    GETTER("attributes", get_view, true),
    GETTER("occupancy", get_view, false),
    {0},
};

const core_class kernel_class = {
    "cupric.core.Kernel",
    "ObjectCode.get_kernel() gives a function to launch.",
    .slots = (PyType_Slot[]){{Py_tp_repr, kernel_repr},
                             {Py_tp_richcompare, compare},
                             {Py_tp_hash, hash},
                             {Py_tp_methods, methods},
                             {Py_tp_getset, getters},
                             {0}},
    .size = sizeof(kernel_object),
};

/* KernelAttributes */

static PyObject *for_device(PyObject *self, PyObject *key) {
    const cupric_device *device = device_from(as_core(self)->state, key);
    return device ? make_view(self, Py_TYPE(self), cupric_device_ordinal(device)) : NULL;
}

static cupric_status read_attribute(const core_object *view, cupric_kernel_attribute attribute, int *value) {
    cupric_device *device;
    cupric_status status =
        view->tag < 0 ? cupric_device_current(&device) : cupric_device_get(view->tag, &device);
    return status == CUPRIC_OK ? cupric_kernel_get(view->pointer, device, attribute, value) : status;
}

static PyObject *get_attribute(PyObject *self, void *selector) {
    SCOPE(as_core(self)->state);
    cupric_kernel_attribute attribute = (cupric_kernel_attribute)(intptr_t)selector;
    int value = 0;
    if (FAILS(read_attribute(as_core(self), attribute, &value)))
        return NULL;
    bool is_boolean = attribute == CUPRIC_KERNEL_CACHE_MODE_CA ||
                      attribute == CUPRIC_KERNEL_CLUSTER_SIZE_MUST_BE_SET ||
                      attribute == CUPRIC_KERNEL_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    return is_boolean ? PyBool_FromLong(value) : PyLong_FromLong(value);
}

static PyGetSetDef attributes[] = {
    GETTER("max_threads_per_block", get_attribute, CUPRIC_KERNEL_MAX_THREADS_PER_BLOCK),
    GETTER("shared_size_bytes", get_attribute, CUPRIC_KERNEL_SHARED_SIZE_BYTES),
    GETTER("const_size_bytes", get_attribute, CUPRIC_KERNEL_CONST_SIZE_BYTES),
    GETTER("local_size_bytes", get_attribute, CUPRIC_KERNEL_LOCAL_SIZE_BYTES),
    GETTER("num_regs", get_attribute, CUPRIC_KERNEL_NUM_REGS),
    GETTER("ptx_version", get_attribute, CUPRIC_KERNEL_PTX_VERSION),
    GETTER("binary_version", get_attribute, CUPRIC_KERNEL_BINARY_VERSION),
    GETTER("cache_mode_ca", get_attribute, CUPRIC_KERNEL_CACHE_MODE_CA),
    GETTER("max_dynamic_shared_size_bytes", get_attribute, CUPRIC_KERNEL_MAX_DYNAMIC_SHARED_SIZE_BYTES),
    GETTER("preferred_shared_memory_carveout", get_attribute, CUPRIC_KERNEL_PREFERRED_SHARED_MEMORY_CARVEOUT),
    GETTER("cluster_size_must_be_set", get_attribute, CUPRIC_KERNEL_CLUSTER_SIZE_MUST_BE_SET),
    GETTER("required_cluster_width", get_attribute, CUPRIC_KERNEL_REQUIRED_CLUSTER_WIDTH),
    GETTER("required_cluster_height", get_attribute, CUPRIC_KERNEL_REQUIRED_CLUSTER_HEIGHT),
    GETTER("required_cluster_depth", get_attribute, CUPRIC_KERNEL_REQUIRED_CLUSTER_DEPTH),
    GETTER("non_portable_cluster_size_allowed", get_attribute,
           CUPRIC_KERNEL_NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
    GETTER("cluster_scheduling_policy_preference", get_attribute,
           CUPRIC_KERNEL_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
    {0},
};

const core_class kernel_attributes_class = {
    "cupric.core._module.KernelAttributes",
    "Kernel.attributes gives them for the current device, and indexing those for another.",
    .slots = (PyType_Slot[]){{Py_mp_subscript, for_device}, {Py_tp_getset, attributes}, {0}},
};
