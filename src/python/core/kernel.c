#include "python/core/core.h"

PyObject *kernel_wrap(module_state *state, cupric_kernel *kernel) {
    PyObject *made = core_wrap(state->kernel, kernel);
    if (!made)
        cupric_kernel_release(kernel);
    return made;
}

static cupric_kernel *kernel_of(PyObject *self) {
    return ((core_object *)self)->pointer;
}

static void kernel_dealloc(PyObject *self) {
    DETACHED(cupric_kernel_release(kernel_of(self)));
    free_instance(self);
}

static PyObject *get_handle(PyObject *self, void *unused) {
    (void)unused;
    return core_driver_handle(state_of(self), "CUkernel", cupric_kernel_handle(kernel_of(self)));
}

static PyObject *get_num_arguments(PyObject *self, void *unused) {
    (void)unused;
    const size_t *sizes;
    size_t count;
    cupric_status status;
    DETACHED(status = cupric_kernel_parameters(kernel_of(self), &sizes, &count));
    return status == CUPRIC_OK ? PyLong_FromSize_t(count) : raise_status(state_of(self), status);
}

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUkernel."},
    {.name = "num_arguments", .get = get_num_arguments},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "ObjectCode.get_kernel() gives a function to launch."},
    {Py_tp_new, core_refuse_new},
    {Py_tp_dealloc, kernel_dealloc},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec kernel_spec = {"cupric.core.Kernel", sizeof(core_object), 0, FINAL_FLAGS, slots};
