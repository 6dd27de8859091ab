/* Making a call, and shaping what comes back. */
#include "python/bindings/call.h"

#include "python/bindings/retained.h"
#include "python/common/compiling.h"

int call_invoke_function(api_call *call, const api_function *function, const api_word *words) {
    any_function address;
    cupric_status status;
    call->result.bits = 0;
    /* Only the compilers have tracked handles. */
    if (function->tracked_handle)
        compiling_begin();
    WITHOUT_GIL({
        if ((status = cupric__resolve(function->symbol, &address)) == CUPRIC_OK)
            function->thunk(address, words, &call->result);
        call->error_number = errno;
        if (function->tracked_handle)
            compiling_end(status);
    });
    if (status == CUPRIC_OK)
        return 0;
    raise_status(call->keep.state, status);
    return -1;
}

/* Outputs */

PyObject *list_from_array(module_state *state, const api_type *type, const char *array, size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        if (list_append_steal(list, convert_out(state, type, array + i * type->size)))
            Py_CLEAR(list);
    return list;
}

static PyObject *selected_output(api_call *call, int at) {
    int selector = INDEX_OF(call->function->parameters[at].by);
    const api_type *type = call_selected_type(call, selector, (int64_t)call_integer(call, selector));
    if (!type)
        return NULL;
    return convert_out(call->keep.state, type, call->words[at].pointer);
}

static PyObject *single_output(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at];
    if (!call->words[at].pointer)
        Py_RETURN_NONE;
    PyObject *output = convert_out(call->keep.state, parameter->type, call->words[at].pointer);
    if (!output || !parameter->keeps_inputs || !call->keep.objects)
        return output;
    cdata *handle = as_cdata(output);
    if (handle && retained_add(&handle->retained, handle->data, call->keep.objects))
        Py_CLEAR(output);
    return output;
}

static PyObject *output_of(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at];
    const char *data = call->words[at].pointer;
    if (!call_succeeded(call))
        Py_RETURN_NONE;
    switch (parameter->role) {
    case ROLE_OUT_SELECTED:
        return selected_output(call, at);
    case ROLE_OUT_TEXT:
        return PyBytes_FromStringAndSize(data, call->lengths[at]);
    case ROLE_OUT_LIST:
        return list_from_array(call->keep.state, parameter->type, data, (size_t)call->lengths[at]);
    case ROLE_OUT_BORROWED:
        data = *(const char *const *)data;
        return list_from_array(call->keep.state, parameter->type, data,
                               data ? call_integer(call, INDEX_OF(parameter->count)) : 0);
    default:
        return single_output(call, at);
    }
}

/* The library was given copies of a list's structs, and may have written to them. */
static void copy_back(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at];
    if (parameter->role != ROLE_LIST || !parameter->is_written || parameter->type->kind != TYPE_RECORD)
        return;
    size_t size = parameter->type->size;
    for (Py_ssize_t i = 0; i < call->lengths[at]; i++)
        memcpy(((cdata *)PyTuple_GET_ITEM(call->objects[at], i))->data,
               (char *)call->words[at].pointer + i * size, size);
}

/* The result */

static PyObject *status_of(api_call *call) {
    const uint64_t success = 0;
    return convert_out(call->keep.state, call->function->module->status,
                       call->function->has_status ? &call->result.bits : &success);
}

PyObject *call_status_and(api_call *call, PyObject *output) {
    return output ? Py_BuildValue("(NN)", status_of(call), output) : NULL;
}

/* Steals `item`, which may be null after an exception. */
static int put(PyObject *tuple, Py_ssize_t *filled, PyObject *item) {
    PyTuple_SET_ITEM(tuple, (*filled)++, item);
    return item ? 0 : -1;
}

/* The status unless failures raise, the function's own value if it has one, then the outputs. */
static int fill_result(api_call *call, PyObject *tuple) {
    const api_function *function = call->function;
    Py_ssize_t filled = 0;
    if (!function->module->raises && put(tuple, &filled, status_of(call)))
        return -1;
    if (function->result &&
        put(tuple, &filled, convert_out(call->keep.state, function->result, &call->result)))
        return -1;
    for (int at = 0; at < function->count; at++) {
        if (!field_is_output(&function->parameters[at]))
            copy_back(call, at);
        else if (put(tuple, &filled, output_of(call, at)))
            return -1;
    }
    return 0;
}

/* Under style=raise, no value gives None and one value is not put in a tuple. */
static PyObject *collect(api_call *call) {
    const api_function *function = call->function;
    Py_ssize_t size = !function->module->raises + (function->result != NULL) + function->output_count;
    PyObject *result = PyTuple_New(size);
    if (!result)
        return NULL;
    if (fill_result(call, result))
        Py_CLEAR(result);
    else if (function->module->raises && size < 2)
        Py_SETREF(result, Py_NewRef(size ? PyTuple_GET_ITEM(result, 0) : Py_None));
    return result;
}

/* Failures under style=raise */

static PyObject *failure_message(const api_module *module, int code, int cuda_code) {
    if (module->status_has_cuda_code)
        return cufile_failure_message(code, cuda_code);
    const char *name = enumerator_name(module->status, code);
    return PyUnicode_FromFormat("%s (%d)", name ? name : "UNKNOWN", code);
}

static int set_failure_attributes(PyObject *error, const api_module *module, int code, int cuda_code) {
    PyObject *attributes = module->status_has_cuda_code
                               ? Py_BuildValue("{sisi}", "status", code, "cuda_error", cuda_code)
                               : Py_BuildValue("{si}", "status", code);
    if (!attributes)
        return -1;
    int result = PyObject_GenericSetDict(error, attributes, NULL);
    Py_DECREF(attributes);
    return result;
}

__attribute__((cold)) static PyObject *raise_failure(api_call *call, int code, int cuda_code) {
    const api_module *module = call->function->module;
    PyObject *message = failure_message(module, code, cuda_code);
    if (!message)
        return NULL;
    PyObject *cls = error_for(call->keep.state, module), *error = NULL;
    if (cls)
        error = PyObject_CallOneArg(cls, message);
    if (error && set_failure_attributes(error, module, code, cuda_code) == 0)
        PyErr_SetObject(cls, error);
    Py_XDECREF(error);
    Py_DECREF(message);
    return NULL;
}

PyObject *call_finish(api_call *call) {
    /* Asking for a buffer's size may have failed already. */
    if (call_succeeded(call) && call_invoke(call))
        return NULL;
    return call_result(call);
}

PyObject *call_result(api_call *call) {
    const api_module *module = call->function->module;
    if (module->raises && !call_succeeded(call)) {
        if (module->status_has_cuda_code)
            raise_failure(call, call->result.cufile_status.err, call->result.cufile_status.cu_err);
        else
            raise_failure(call, call->result.status, 0);
        prefer_signal_exception();
        return NULL;
    }
    if (call->function->has_errno && call->result.byte_count == -1)
        return raise_failure(call, call->error_number, 0);
    return collect(call);
}
