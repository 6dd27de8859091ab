/* The one implementation of every regular function: convert, call, and shape the result. */
#include "python/bindings/call.h"

#include "python/arguments.h"

typedef struct {
    PyObject_HEAD
    PyMethodDef method;
    const api_function *function;
    signature inputs;
} binding;

/* Inputs */

static int convert_list(api_call *call, int at, PyObject *value, const place *where) {
    const api_type *type = call->function->parameters[at].type;
    PyObject *items = convert_to_tuple(&call->held, value, where);
    if (!items)
        return -1;
    if ((call->lengths[at] = PyTuple_GET_SIZE(items)) == 0)
        return 0;
    char *array = call->words[at].pointer =
        holder_allocate(&call->held, (size_t)call->lengths[at] * type->size, type->alignment);
    return array ? convert_items(&call->held, type, items, array, where) : -1;
}

static int convert_fill(api_call *call, int at, PyObject *value, const place *where) {
    if (!PyObject_CheckBuffer(value))
        return fail_type_at(where, "bytes or a writable buffer", value);
    const Py_buffer *view = holder_view(&call->held, value);
    if (!view)
        return -1;
    /* Programs written for NVIDIA's bindings have the output written into b" " * size. */
    if ((view->readonly && !PyBytes_Check(value)) || !PyBuffer_IsContiguous(view, 'C'))
        return fail_at(where, PyExc_TypeError, "must be writable and contiguous");
    call->lengths[at] = view->len;
    call->words[at].pointer = is_shared_bytes(value) ? holder_allocate(&call->held, 1, 1) : view->buf;
    return call->words[at].pointer || !PyErr_Occurred() ? 0 : -1;
}

static int point_to_cell(api_call *call, int at, PyObject *value, const place *where) {
    cell *given = convert_to_cell(call->function->parameters[at].type, value, where);
    if (!given)
        return -1;
    call->words[at].pointer = given->data;
    return holder_keep_targets(&call->held, given);
}

static int convert_input(api_call *call, int at, PyObject *value) {
    const api_field *parameter = &call->function->parameters[at];
    const place where = call_place(call, at);
    api_word *word = &call->words[at];
    switch (parameter->role) {
    case ROLE_POINTER:
        return value == Py_None ? 0 : point_to_cell(call, at, value, &where);
    case ROLE_LIST:
        return convert_list(call, at, value, &where);
    case ROLE_KERNEL_PARAMS:
        return convert_kernel_params(&call->held, value, &word->pointer, &where);
    case ROLE_FILL:
        return convert_fill(call, at, value, &where);
    default:
        if (parameter->type->kind == TYPE_RECORD)
            return point_to_cell(call, at, value, &where);
        if (parameter->type->kind == TYPE_ADDRESS)
            return convert_address(&call->held, value, parameter->is_written, &word->pointer,
                                   &call->lengths[at], &where);
        return convert_in(&call->held, parameter->type, value, word, &where);
    }
}

/* What must fit in them */

static int invoke(module_state *state, const api_function *function, const api_word *words, api_word *result,
                  int *error_number) {
    any_function address;
    cupric_status status;
    result->bits = 0;
    DETACHED({
        if ((status = cupric__resolve(function->symbol, &address)) == CUPRIC_OK)
            function->thunk(address, words, result);
        *error_number = errno;
    });
    return status == CUPRIC_OK ? 0 : (raise_status(state, status), -1);
}

int call_invoke(api_call *call) {
    return invoke(call->held.state, call->function, call->words, &call->result, &call->error_number);
}

/* If the size cannot be had, the status that says why becomes the call's own. */
static int check_fill(api_call *call, int at) {
    size_t needed = 0;
    const api_word words[] = {call->words[0], {.pointer = &needed}};
    if (invoke(call->held.state, call->function->parameters[at].sized_by, words, &call->result,
               &call->error_number))
        return -1;
    if (needed <= (size_t)call->lengths[at])
        return 0;
    const place where = call_place(call, at);
    return fail_at(&where, PyExc_ValueError, "has %zd bytes, but %zu are needed", call->lengths[at], needed);
}

static int check_count(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at],
                    *counter = &call->function->parameters[parameter->count];
    uint64_t count = load_bits(counter->type, &call->words[parameter->count]);
    if (counter->type->is_signed && (int64_t)count < 0) {
        const place where = call_place(call, parameter->count);
        return fail_at(&where, PyExc_ValueError, "is negative");
    }
    if (parameter->role == ROLE_OUT_TEXT) {
        call->lengths[at] = (Py_ssize_t)count;
        if (!(call->words[at].pointer = holder_allocate(&call->held, count, 1)))
            return -1;
        memset(call->words[at].pointer, ' ', count);
    } else if (call->lengths[at] >= 0 && count > (uint64_t)call->lengths[at]) {
        const place where = call_place(call, at);
        bool is_list = parameter->role == ROLE_LIST;
        return fail_at(&where, is_list ? PyExc_RuntimeError : PyExc_ValueError, "has %zd %s, but %s is %llu",
                       call->lengths[at], is_list ? "items" : "bytes", counter->name,
                       (unsigned long long)count);
    }
    return 0;
}

static int prepare(api_call *call, PyObject *const *inputs) {
    const api_field *parameters = call->function->parameters;
    int count = call->function->count;
    for (int at = 0; at < count; at++) {
        call->words[at].bits = 0;
        call->lengths[at] = -1;
        if (parameters[at].role < ROLE_OUT && convert_input(call, at, *inputs++))
            return -1;
    }
    for (int at = 0; at < count; at++) {
        const api_type *type = parameters[at].type;
        if (parameters[at].role == ROLE_OUT && type->size &&
            !(call->words[at].pointer = holder_allocate(&call->held, type->size, type->alignment)))
            return -1;
        if ((parameters[at].count >= 0 && check_count(call, at)) ||
            (parameters[at].sized_by && check_fill(call, at)))
            return -1;
    }
    return 0;
}

/* Results */

static PyObject *status_of(api_call *call) {
    const api_word success = {0};
    bool has_status = call->function->returns == RETURNS_STATUS;
    return convert_out(call->held.state, call->function->module->status,
                       has_status ? &call->result : &success);
}

PyObject *call_status_and(api_call *call, PyObject *output) {
    return output ? Py_BuildValue("(NN)", status_of(call), output) : NULL;
}

static PyObject *output_of(api_call *call, int at) {
    const api_field *parameter = &call->function->parameters[at];
    if (call->function->returns == RETURNS_STATUS && !call_succeeded(call))
        Py_RETURN_NONE;
    if (parameter->role == ROLE_OUT_TEXT)
        return PyBytes_FromStringAndSize(call->words[at].pointer, call->lengths[at]);
    return convert_out(call->held.state, parameter->type, call->words[at].pointer);
}

/* Steals `item`, which may be null after an exception. */
static bool put(PyObject *tuple, Py_ssize_t *filled, PyObject *item) {
    PyTuple_SET_ITEM(tuple, (*filled)++, item);
    return item != NULL;
}

/* The status if the module has one, the function's own value if it has one, then the outputs. */
static PyObject *collect(api_call *call) {
    const api_function *function = call->function;
    bool has_status = function->module->status, has_value = function->result;
    PyObject *tuple = PyTuple_New(has_status + has_value + function->count - function->input_count);
    Py_ssize_t filled = 0;
    bool ok =
        tuple && (!has_status || put(tuple, &filled, status_of(call))) &&
        (!has_value || put(tuple, &filled, convert_out(call->held.state, function->result, &call->result)));
    for (int at = 0; ok && at < function->count; at++)
        if (function->parameters[at].role >= ROLE_OUT)
            ok = put(tuple, &filled, output_of(call, at));
    if (!ok)
        Py_CLEAR(tuple);
    else if (!has_status && filled < 2)
        Py_SETREF(tuple, Py_NewRef(filled ? PyTuple_GET_ITEM(tuple, 0) : Py_None));
    return tuple;
}

static PyObject *finish(api_call *call) {
    if (call_succeeded(call) && call_invoke(call))
        return NULL;
    if (call->function->returns == RETURNS_CUFILE_STATUS && !call_succeeded(call)) {
        CUfileError_t error;
        memcpy(&error, &call->result, sizeof error);
        return raise_cufile(call->held.state, error.err, error.cu_err);
    }
    if (call->function->returns == RETURNS_CUFILE_COUNT && (int64_t)call->result.bits == -1)
        return raise_cufile(call->held.state, call->error_number, 0);
    return collect(call);
}

static PyObject *call_function(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    const binding *bound = (binding *)self;
    PyObject *inputs[API_MAX_PARAMETERS], *result = NULL;
    if (keywords || nargs != bound->inputs.count) {
        if (arguments_bind(&bound->inputs, args, nargs, keywords, inputs))
            return NULL;
        args = inputs;
    }
    api_call call;
    call.function = bound->function;
    call.result.bits = 0;
    holder_start(&call.held, state_of(self), false);
    if (prepare(&call, args) == 0)
        result = call.function->wrapper ? call.function->wrapper(&call) : finish(&call);
    holder_finish(&call.held);
    return result;
}

/* A built-in function, which the interpreter calls by its fastest path, bound to its row. */
PyObject *function_create(module_state *state, const api_function *function) {
    binding *bound = PyObject_New(binding, state->binding);
    if (!bound)
        return NULL;
    bound->function = function;
    bound->method =
        (PyMethodDef){function->name, METHOD(call_function), METH_FASTCALL | METH_KEYWORDS, function->doc};
    bound->inputs =
        (signature){function->name, function->input_names, function->input_count, function->input_count, 0};
    PyObject *module = PyUnicode_FromString(function->module->name);
    PyObject *made = module ? PyCFunction_NewEx(&bound->method, (PyObject *)bound, module) : NULL;
    Py_XDECREF(module);
    Py_DECREF(bound);
    return made;
}

int function_set_up(PyObject *module, module_state *state) {
    static PyType_Slot slots[] = {{0}};
    static PyType_Spec spec = {"cupric._native.Binding", sizeof(binding), 0, SEALED_FLAGS, slots};
    return state_add_type(module, &spec, NULL, &state->binding);
}
