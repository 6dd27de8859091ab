#include "python/core/kernel_arguments.h"

#define ARGUMENTS_ON_STACK 32

static cupric_status learn_parameters(kernel_object *found, cupric_kernel *kernel, cupric_stream *stream) {
    cupric_status status = cupric_kernel_parameters(kernel, stream, &found->parameters, &found->count);
    return status == CUPRIC_OK ? cupric_kernel_parameter_types(kernel, stream, &found->types, &found->count)
                               : status;
}

static PyObject *launch_with(module_state *state, PyObject *const bound[3], PyObject *const *objects,
                             size_t count, argument_storage *kept, cupric_argument *arguments) {
    SCOPE(state);
    cupric_launch_config config;
    cupric_stream *stream = borrow_stream(&here, bound[0]);
    cupric_kernel *kernel = stream && !launch_config_from(state, bound[1], &config)
                                ? borrow(&here, state->kernel, bound[2], "kernel")
                                : NULL;
    if (!kernel)
        return NULL;
    kernel_object *self = (kernel_object *)bound[2];
    if (!self->types) {
        /* Other threads see the object while this one is detached. */
        kernel_object found;
        if (FAILS(learn_parameters(&found, kernel, stream)))
            return NULL;
        self->parameters = found.parameters;
        self->types = found.types;
        self->count = found.count;
    }

    /* With the wrong number of arguments the core says so, and looks at none of them. */
    size_t done = 0;
    bool failed = (count == self->count && kernel_arguments_convert(self, objects, kept, arguments, &done)) ||
                  FAILS(cupric_launch(stream, &config, kernel, arguments, count));
    while (done--)
        argument_storage_free(&kept[done]);
    return NONE_UNLESS(failed);
}

static PyObject *launch(PyObject *module, ARGUMENTS) {
    static const char *const names[] = {"stream", "config", "kernel"};
    static const signature expected = {"launch", names, .count = 3, .positional = 3};
    module_state *state = PyModule_GetState(module);
    argument_storage kept[ARGUMENTS_ON_STACK];
    cupric_argument arguments[ARGUMENTS_ON_STACK];
    if (nargs < 3 || keywords) {
        PyObject *bound[3];
        return arguments_bind(&expected, args, nargs, keywords, bound)
                   ? NULL
                   : launch_with(state, bound, NULL, 0, kept, arguments);
    }
    size_t count = (size_t)nargs - 3;
    if (count <= ARGUMENTS_ON_STACK)
        return launch_with(state, args, args + 3, count, kept, arguments);
    argument_storage *more = PyMem_Malloc(count * (sizeof *kept + sizeof *arguments));
    PyObject *result =
        more ? launch_with(state, args, args + 3, count, more, (cupric_argument *)(more + count))
             : PyErr_NoMemory();
    PyMem_Free(more);
    return result;
}

PyMethodDef launch_functions[] = {
    CALL("launch", launch, "$module, stream, config, kernel, *kernel_args",
         "Queues a kernel. A Python number is converted to its parameter's type, or refused."),
    {0},
};
