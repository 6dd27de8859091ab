#include "python/bindings/fast_path.h"

bool fast_path_takes(const api_type *type) {
    return type->kind == TYPE_INTEGER || type->kind == TYPE_ADDRESS || type->kind == TYPE_RAW_ADDRESS ||
           (type_has_class(type) && type->kind != TYPE_RECORD && type->size <= sizeof(api_word));
}

fast_input fast_input_for(const api_type *type) {
    unsigned bits = 8 * type->size - type->is_signed;
    return (fast_input){.root = type_root(type),
                        .limit = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1,
                        .takes_none = type->kind != TYPE_INTEGER && type->kind != TYPE_ENUM};
}

static bool is_word(const api_type *type) {
    return type && type->size <= sizeof(api_word) && type->kind != TYPE_RECORD;
}

/* The type of a selected output is known only in a call. */
static bool may_be_word_output(const api_field *parameter) {
    if (parameter->role == ROLE_OUT)
        return is_word(parameter->type) && !parameter->padded_length;
    return parameter->role == ROLE_OUT_SELECTED;
}

static bool plan_parameters(fast_plan *plan) {
    const api_function *function = plan->function;
    int inputs = 0, outputs = 0;
    for (uint8_t at = 0; at < function->count; at++) {
        const api_field *parameter = &function->parameters[at];
        if (parameter->role == ROLE_VALUE && fast_path_takes(parameter->type)) {
            plan->inputs[inputs] = fast_input_for(parameter->type);
            plan->inputs[inputs++].at = at;
        } else if (parameter->role == ROLE_KERNEL_PARAMS) {
            plan->kernel_params = inputs;
            plan->inputs[inputs++] = (fast_input){.limit = INT64_MAX, .at = at, .takes_none = true};
        } else if (may_be_word_output(parameter)) {
            plan->outputs[outputs++] = at;
        } else {
            return false;
        }
    }
    return true;
}

int fast_path_prepare(fast_plan *plan, module_state *state, const api_function *function) {
    *plan = (fast_plan){.function = function, .state = state, .kernel_params = -1};
    if (function->wrapper || function->tracked_handle || function->keeps_inputs || !function->has_status ||
        function->module->raises || !plan_parameters(plan))
        return 0;
    plan->success = Py_BuildValue("(N)", enum_member(state, function->module->status, 0, true));
    return plan->success ? 1 : -1;
}

/* Null if the type is unknown, or larger than a word. */
static const api_type *output_type(fast_plan *plan, const api_field *output, const api_word *words) {
    if (output->role == ROLE_OUT)
        return output->type;
    int selector = INDEX_OF(output->by);
    if (!plan->selector || plan->selector->value != (int64_t)words[selector].bits)
        plan->selector =
            find_selector(plan->function->parameters[selector].type, (int64_t)words[selector].bits);
    return plan->selector && is_word(plan->selector->selects) ? plan->selector->selects : NULL;
}

typedef struct {
    const api_type *type;
    api_word value;
} output;

static PyObject *failure(const fast_plan *plan, int status) {
    PyObject *member = convert_out(plan->state, plan->function->module->status, &status);
    if (!member)
        return NULL;
    PyObject *tuple = PyTuple_New(1 + plan->function->output_count);
    for (int i = 0; tuple && i <= plan->function->output_count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(i ? Py_None : member));
    Py_DECREF(member);
    return tuple;
}

/* Reuses the latest result tuple if the program has dropped it, as the interpreter's own iterators do. Not
 * from Python 3.14, where a tuple caches its hash. */
static PyObject *take_tuple(fast_plan *plan) {
    PyObject *tuple = plan->recent;
    plan->recent = NULL;
    if (tuple && Py_REFCNT(tuple) == 1 && PY_VERSION_HEX < 0x030e0000)
        return tuple;
    Py_XDECREF(tuple);
    if ((tuple = PyTuple_New(1 + plan->function->output_count)))
        PyTuple_SET_ITEM(tuple, 0, Py_NewRef(PyTuple_GET_ITEM(plan->success, 0)));
    return tuple;
}

/* Also reuses the instance that is in the tuple, if nothing else refers to it. */
static int put_output(module_state *state, PyObject *tuple, int at, const output *given) {
    PyObject *before = PyTuple_GET_ITEM(tuple, at);
    cdata *spare = before && Py_REFCNT(before) == 1 ? as_cdata(before) : NULL;
    if (spare && spare->type == given->type) {
        copy_word(spare->data, &given->value, given->type->size);
        return 0;
    }
    PyObject *item = convert_out(state, given->type, &given->value);
    PyTuple_SET_ITEM(tuple, at, item);
    Py_XDECREF(before);
    return item ? 0 : -1;
}

static PyObject *collect(fast_plan *plan, const output *outputs) {
    PyObject *tuple = take_tuple(plan);
    for (int i = 0; tuple && i < plan->function->output_count; i++)
        if (put_output(plan->state, tuple, i + 1, &outputs[i]))
            Py_CLEAR(tuple);
    Py_XSETREF(plan->recent, Py_XNewRef(tuple));
    return tuple;
}

static int resolve(fast_plan *plan) {
    any_function address;
    cupric_status status;
    WITHOUT_GIL(status = cupric__resolve(plan->function->symbol, &address));
    if (status != CUPRIC_OK) {
        raise_status(plan->state, status);
        return -1;
    }
    plan->address = address;
    return 0;
}

static PyObject *invoke(fast_plan *plan, const api_word *words, const output *outputs) {
    const api_function *function = plan->function;
    api_result result = {0};
    if (!plan->address && resolve(plan))
        return NULL;
    any_function address = plan->address;
    if (function->is_instant)
        function->thunk(address, words, &result);
    else
        WITHOUT_GIL(function->thunk(address, words, &result));
    if (result.status)
        return failure(plan, result.status);
    return function->output_count ? collect(plan, outputs) : Py_NewRef(plan->success);
}

static PyObject *invoke_with_kernel_params(fast_plan *plan, PyObject *value, api_word *words,
                                           const output *outputs) {
    int at = plan->inputs[plan->kernel_params].at;
    const place where = {plan->function->name, plan->function->parameters[at].name, PLACE_ARGUMENT, -1};
    keepalive keep;
    keepalive_init(&keep, plan->state, false);
    PyObject *result = NULL;
    if (convert_kernel_params(&keep, value, &words[at].pointer, &where) == 0)
        result = invoke(plan, words, outputs);
    keepalive_release(&keep);
    return result;
}

bool fast_path_call(fast_plan *plan, PyObject *const *args, PyObject **result) {
    const api_function *function = plan->function;
    api_word words[API_MAX_PARAMETERS];
    output outputs[API_MAX_PARAMETERS];
    PyObject *kernel_params = NULL;
    for (int i = 0; i < function->input_count; i++) {
        if (fast_input_read(&plan->inputs[i], args[i], &words[plan->inputs[i].at].bits))
            continue;
        if (i != plan->kernel_params)
            return false;
        kernel_params = args[i];
    }
    for (int i = 0; i < function->output_count; i++) {
        outputs[i] = (output){output_type(plan, &function->parameters[plan->outputs[i]], words), {0}};
        words[plan->outputs[i]].pointer = &outputs[i].value;
        if (!outputs[i].type)
            return false;
    }
    *result = kernel_params ? invoke_with_kernel_params(plan, kernel_params, words, outputs)
                            : invoke(plan, words, outputs);
    return true;
}
