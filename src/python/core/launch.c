#include "python/core/kernel_arguments.h"

/// import ctypes
/// _Ctypes: TypeAlias = ctypes._SimpleCData[Any] | ctypes._Pointer[Any] | ctypes.Structure | ctypes.Union
/// _KernelArgument: TypeAlias = Buffer | complex | _types.Word | _types.Struct | _types._Array | _Ctypes

enum { ARGUMENTS_ON_STACK = 32 };

static cupric_status find_parameters(cupric_kernel *kernel, cupric_stream *stream, kernel_object *found) {
    cupric_status status = cupric_kernel_parameters(kernel, stream, &found->parameters, &found->count);
    if (status != CUPRIC_OK)
        return status;
    return cupric_kernel_parameter_types(kernel, stream, &found->types, &found->count);
}

static int learn_parameters(kernel_object *self, cupric_stream *stream) {
    /* Into a copy, since other threads see the object while this one is without the GIL. */
    kernel_object found;
    if (CALL_WITHOUT_GIL(self->base.state, find_parameters(self->base.pointer, stream, &found)))
        return -1;
    self->parameters = found.parameters;
    self->count = found.count;
    self->types = found.types;
    return 0;
}

static int convert_and_launch(cupric_stream *stream, const cupric_launch_config *config,
                              const kernel_object *kernel, PyObject *const *objects, size_t count) {
    argument_storage few_values[ARGUMENTS_ON_STACK], *values = few_values;
    cupric_argument few_arguments[ARGUMENTS_ON_STACK], *arguments = few_arguments;
    if (count > ARGUMENTS_ON_STACK) {
        if (!(values = PyMem_Malloc(count * (sizeof *values + sizeof *arguments)))) {
            PyErr_NoMemory();
            return -1;
        }
        arguments = (cupric_argument *)(values + count);
    }
    /* With the wrong number of arguments the core says so, and looks at none of them. */
    size_t done = 0;
    int result =
        count == kernel->count ? kernel_arguments_convert(kernel, objects, values, arguments, &done) : 0;
    if (result == 0)
        result = CALL_WITHOUT_GIL(kernel->base.state,
                                  cupric_launch(stream, config, kernel->base.pointer, arguments, count));
    while (done--)
        argument_storage_free(&values[done]);
    if (values != few_values)
        PyMem_Free(values);
    return result;
}

/// def launch(
///     stream: IsStreamType, config: LaunchConfig, kernel: Kernel, *kernel_args: _KernelArgument
/// ) -> None:
///     "Queues a kernel. A Python number is converted to its parameter's type, or refused."
static PyObject *launch(PyObject *module, PyObject *stream, PyObject *config, PyObject *kernel,
                        PyObject *const *kernel_args, size_t count) {
    SCOPE(here, PyModule_GetState(module));
    cupric_launch_config shape;
    cupric_stream *queue = hold_stream(&here, stream);
    if (!queue || launch_config_from(here.state, config, &shape))
        return NULL;
    /* A Kernel cannot be closed, so it needs no hold. */
    if (!Py_IS_TYPE(kernel, here.state->kernel) && core_check_type(kernel, here.state->kernel, "kernel"))
        return NULL;
    kernel_object *self = (kernel_object *)kernel;
    if (!self->types && learn_parameters(self, queue))
        return NULL;
    return none_or_null(convert_and_launch(queue, &shape, self, kernel_args, count));
}

#include "generated/python/core/launch.h"

PyMethodDef launch_functions[] = {DECLARED_FUNCTIONS};
