/* The function objects, and matching their arguments to parameters, in today's form or in CUDA 12's. */
#include "python/bindings/fast_path.h"
#include "python/bindings/tracked_handles.h"

#include "python/common/arguments.h"

typedef struct {
    PyObject_HEAD
    PyMethodDef method;
    fast_plan plan;
} binding;

/* CUDA 12's form is recognised by the number of arguments, or else by a keyword that has been renamed. */
static bool is_old_form(const api_function *function, Py_ssize_t nargs, PyObject *keywords) {
    Py_ssize_t named = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    if (!function->old_names || nargs + named != function->old_count)
        return false;
    if (function->old_count != function->input_count)
        return true;
    for (Py_ssize_t i = 0; i < named; i++)
        for (int at = 0; at < function->old_count; at++)
            if (strcmp(function->old_names[at], function->input_names[at]) != 0 &&
                PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, i), function->old_names[at]) == 0)
                return true;
    return false;
}

static int bind(api_call *call, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    const api_function *function = call->function;
    PyObject *bound[API_MAX_PARAMETERS];
    bool is_old = false;
    if (keywords || nargs != function->input_count) {
        is_old = is_old_form(function, nargs, keywords);
        int count = is_old ? function->old_count : function->input_count;
        const signature expected = {function->name, is_old ? function->old_names : function->input_names,
                                    count, count, function->optional};
        if (arguments_match_slowly(&expected, args, nargs, args + nargs, keywords, bound))
            return -1;
        args = bound;
    }
    for (int at = 0; at < function->count; at++) {
        const api_field *parameter = &function->parameters[at];
        call->objects[at] = field_is_input(parameter) && !(is_old && parameter->is_added) ? *args++ : NULL;
    }
    return 0;
}

static PyObject *check_and_call(api_call *call) {
    if (call_check_and_allocate(call))
        return NULL;
    return call->function->wrapper ? call->function->wrapper(call) : call_finish(call);
}

static PyObject *call_function(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    api_call call;
    call.function = ((binding *)self)->plan.function;
    call.result.bits = 0;
    if (bind(&call, args, nargs, keywords))
        return NULL;
    PyObject *result = NULL;
    keepalive_init(&call.keep, state_of(self), call.function->keeps_inputs);
    if (call_convert_inputs(&call) == 0)
        result = call.function->tracked_handle ? tracked_handles_call(&call, check_and_call)
                                               : check_and_call(&call);
    keepalive_release(&call.keep);
    return result;
}

static PyObject *call_by_fast_path(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                   PyObject *keywords) {
    fast_plan *plan = &((binding *)self)->plan;
    PyObject *result;
    if (!keywords && nargs == plan->function->input_count && fast_path_call(plan, args, &result))
        return result;
    return call_function(self, args, nargs, keywords);
}

/* The function is a built-in, since the interpreter calls those fastest. Its __self__ holds its row and its
 * plan. */
PyObject *function_create(module_state *state, const api_function *function) {
    binding *bound = PyObject_New(binding, state->binding);
    if (!bound)
        return NULL;
    int has_fast_path = fast_path_prepare(&bound->plan, state, function);
    bound->method = (PyMethodDef){function->name, METHOD(has_fast_path ? call_by_fast_path : call_function),
                                  METH_FASTCALL | METH_KEYWORDS, function->doc};
    PyObject *module = NULL, *made = NULL;
    if (has_fast_path >= 0 && (module = PyUnicode_FromString(function->module->name)))
        made = PyCFunction_NewEx(&bound->method, (PyObject *)bound, module);
    Py_XDECREF(module);
    Py_DECREF(bound);
    return made;
}

static void binding_dealloc(PyObject *self) {
    Py_XDECREF(((binding *)self)->plan.success);
    Py_XDECREF(((binding *)self)->plan.recent);
    free_instance(self);
}

int function_set_up(PyObject *module, module_state *state) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, binding_dealloc}, {0}};
    static PyType_Spec spec = {"cupric._native.Binding", sizeof(binding), 0, SEALED_FLAGS, slots};
    return state_add_type(module, &spec, NULL, &state->binding);
}
