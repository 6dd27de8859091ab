#include "python/common/objects.h"
#include "python/core/core.h"

/// from cupric.core._classes import object_code
/// from cupric.core._classes.kernel import KernelAttributes, KernelOccupancy
/// from cupric.core._results import ParamInfo
/// @final
/// class Kernel(Object):
///     "ObjectCode.get_kernel() gives a function to launch."
///     __module__ = "cupric.core"

enum { OWNER }; /* the ObjectCode that from_handle was given */

DEFINE_RELEASE(kernel)

PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel) {
    return core_wrap(state, state->kernel, kernel, release_kernel);
}

/* A Kernel cannot be closed, so it needs no hold. */
static cupric_kernel *kernel_of(PyObject *self) {
    return as_core(self)->pointer;
}

static void *handle_of(PyObject *self) {
    return cupric_kernel_handle(kernel_of(self));
}

/// @classmethod
/// def from_handle(cls, handle: SupportsIndex, mod: object_code.ObjectCode | None = None) -> Kernel:
///     "Takes a CUkernel. If its library is not an ObjectCode's, the caller must keep that loaded."
static PyObject *from_handle(PyObject *type, PyObject *handle, PyObject *mod) {
    SCOPE(here, core_state((PyTypeObject *)type));
    if (!PyIndex_Check(handle))
        return PyErr_Format(PyExc_TypeError, "handle must be an integer, not %s", Py_TYPE(handle)->tp_name);
    const cupric_code *claimed = NULL;
    if (is_given(mod) && !(claimed = hold_argument(&here, here.state->code, mod, "mod")))
        return NULL;
    void *address;
    cupric_kernel *kernel;
    if (core_address(handle, "from_handle", "handle", &address) ||
        CALL_WITHOUT_GIL(here.state, cupric_kernel_wrap(address, &kernel)))
        return NULL;
    bool differs = claimed && cupric_kernel_code(kernel) && claimed != cupric_kernel_code(kernel);
    PyObject *made = core_retain_in(kernel_wrap(here.state, kernel), OWNER, mod);
    if (made && differs && PyErr_WarnEx(PyExc_UserWarning, "the kernel's library does not match `mod`", 1))
        Py_CLEAR(made);
    return made;
}

/// @property
/// def handle(self) -> driver.CUkernel: ...
static PyObject *get_handle(PyObject *self) {
    return core_lent_handle(self, "CUkernel", handle_of(self));
}

static int read_parameters(PyObject *self, const cupric_parameter **parameters, size_t *count) {
    return CALL_WITHOUT_GIL(as_core(self)->state,
                            cupric_kernel_parameters(kernel_of(self), NULL, parameters, count));
}

/// @property
/// def num_arguments(self) -> int: ...
static PyObject *get_num_arguments(PyObject *self) {
    const cupric_parameter *parameters;
    size_t count;
    return read_parameters(self, &parameters, &count) ? NULL : PyLong_FromSize_t(count);
}

/// @property
/// def arguments_info(self) -> list[ParamInfo]: ...
static PyObject *get_arguments_info(PyObject *self) {
    const cupric_parameter *parameters;
    size_t count;
    if (read_parameters(self, &parameters, &count))
        return NULL;
    OWNED PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = core_call(as_core(self)->state, PYTHON_PARAM_INFO, "(nn)", parameters[i].offset,
                                   parameters[i].size);
        if (list_append_steal(list, item))
            return NULL;
    }
    return Py_XNewRef(list);
}

/// @property
/// def attributes(self) -> KernelAttributes: ...
static PyObject *get_attributes(PyObject *self) {
    return core_call(as_core(self)->state, PYTHON_KERNEL_ATTRIBUTES, "(O)", self);
}

/// @property
/// def occupancy(self) -> KernelOccupancy: ...
static PyObject *get_occupancy(PyObject *self) {
    return core_call(as_core(self)->state, PYTHON_KERNEL_OCCUPANCY, "(O)", self);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    return core_compare(self, other, operation, handle_of);
}

static Py_hash_t hash(PyObject *self) {
    return core_hash(self, handle_of(self));
}

static PyObject *repr(PyObject *self) {
    return PyUnicode_FromFormat("<Kernel %s handle=%p>", cupric_kernel_name(kernel_of(self)),
                                handle_of(self));
}

#include "generated/python/core/kernel.h"

const core_class kernel_class = {
    DECLARED_Kernel,
    .slots = (PyType_Slot[]){{Py_tp_repr, repr}, {Py_tp_richcompare, compare}, {Py_tp_hash, hash}, {0}},
    .size = sizeof(kernel_object),
};
