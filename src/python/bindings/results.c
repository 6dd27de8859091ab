/* Making a call, and shaping what comes back. */
#include "python/bindings/call.h"

#include "python/bindings/retained.h"
#include "python/compiling.h"

int call_invoke_function(api_call *call, const api_function *function, const api_word *words) {
    any_function address;
    cupric_status status;
    call->result.bits = 0;
    if (function->tracked_handle)
        compiling_begin();
    DETACHED({
        if ((status = cupric__resolve(function->symbol, &address)) == CUPRIC_OK)
            function->thunk(address, words, &call->result);
        call->error_number = errno;
        if (function->tracked_handle)
            compiling_end(status);
    });
    return status == CUPRIC_OK ? 0 : (raise_status(call->keep.state, status), -1);
}

/* Outputs */

PyObject *list_from_array(module_state *state, const api_type *type, const char *array, size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = convert_out(state, type, array + i * type->size);
        if (!item || PyList_Append(list, item) < 0)
            Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *selected_output(api_call *call, int at) {
    int selector = INDEX_OF(call->function->parameters[at].by);
    const api_type *type = call_selected_type(call, selector, (int64_t)call_integer(call, selector));
    return type ? convert_out(call->keep.state, type, call->words[at].pointer) : NULL;
}

static PyObject *single_output(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at];
    if (!call->words[at].pointer)
        Py_RETURN_NONE;
    PyObject *output = convert_out(call->keep.state, parameter->type, call->words[at].pointer);
    cdata *storage_owner = output && parameter->keeps_inputs && call->keep.objects ? as_cdata(output) : NULL;
    if (storage_owner && retained_add(&storage_owner->retained, storage_owner->data, call->keep.objects))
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

/* The two styles */

static PyObject *status_of(api_call *call) {
    const uint64_t success = 0;
    return convert_out(call->keep.state, call->function->module->status,
                       call->function->has_status ? &call->result.bits : &success);
}

PyObject *call_status_and(api_call *call, PyObject *output) {
    return output ? Py_BuildValue("(NN)", status_of(call), output) : NULL;
}

/* Steals `item`, which may be null after an exception. */
static bool put(PyObject *tuple, Py_ssize_t *filled, PyObject *item) {
    PyTuple_SET_ITEM(tuple, (*filled)++, item);
    return item != NULL;
}

/* The status unless failures raise, the function's own value if it has one, then the outputs. */
static PyObject *collect(api_call *call) {
    const api_function *function = call->function;
    bool shows_status = !function->module->error, has_value = function->result;
    PyObject *tuple = PyTuple_New(shows_status + has_value + function->output_count);
    Py_ssize_t filled = 0;
    bool ok =
        tuple && (!shows_status || put(tuple, &filled, status_of(call))) &&
        (!has_value || put(tuple, &filled, convert_out(call->keep.state, function->result, &call->result)));
    for (int at = 0; ok && at < function->count; at++) {
        if (function->parameters[at].role >= ROLE_INOUT && function->parameters[at].role != ROLE_HIDDEN)
            ok = put(tuple, &filled, output_of(call, at));
        else
            copy_back(call, at);
    }
    if (!ok)
        Py_CLEAR(tuple);
    else if (!shows_status && filled < 2)
        Py_SETREF(tuple, Py_NewRef(filled ? PyTuple_GET_ITEM(tuple, 0) : Py_None));
    return tuple;
}

static const char *status_name(const api_module *module, int code) {
    for (uint32_t i = 0; i < module->status->count; i++)
        if (module->status->enumerators[i].value == code)
            return module->status->enumerators[i].name;
    return "UNKNOWN";
}

static PyObject *raise_failure(api_call *call, int code, int cuda_code) {
    const api_module *module = call->function->module;
    PyObject *message = module->status_has_cuda_code
                            ? cufile_failure_message(code, cuda_code)
                            : PyUnicode_FromFormat("%s (%d)", status_name(module, code), code);
    PyObject *cls = message ? error_for(call->keep.state, module) : NULL;
    PyObject *error = cls ? PyObject_CallOneArg(cls, message) : NULL;
    PyObject *fields = !error ? NULL
                       : module->status_has_cuda_code
                           ? Py_BuildValue("{sisi}", "status", code, "cuda_error", cuda_code)
                           : Py_BuildValue("{si}", "status", code);
    if (fields && PyObject_GenericSetDict(error, fields, NULL) == 0)
        PyErr_SetObject(cls, error);
    Py_XDECREF(fields);
    Py_XDECREF(error);
    Py_XDECREF(message);
    return NULL;
}

PyObject *call_finish(api_call *call) {
    return call_succeeded(call) && call_invoke(call) ? NULL : call_result(call);
}

PyObject *call_result(api_call *call) {
    if (call->function->module->error && !call_succeeded(call)) {
        raise_failure(call, (int)call->result.bits, (int)(call->result.bits >> 32));
        prefer_signal_exception();
        return NULL;
    }
    if (call->function->has_errno && (int64_t)call->result.bits == -1)
        return raise_failure(call, call->error_number, 0);
    return collect(call);
}
