/* What is peculiar to the cuFile bindings: their messages, their wrappers, and which library serves them. */
#include "python/bindings/call.h"

#include "base/util.h"
#include "loader/libraries/libraries.h"
#include "loader/libraries/vendor_cufile.h"

#include <cupric/compat/cufile_messages.h>

api_wrapper get_parameter_string, get_driver_properties, get_statistics;

/* Failures */

/* `code` is cuFile's, or an errno value from a read or a write. With no `cause`, the code's usual text is
 * used. */
static PyObject *message_for(int code, int cuda_code, const char *cause) {
    bool is_system = code > 0 && code < CUFILEOP_BASE_ERR;
    const char *name = is_system ? "SYSTEM_ERROR" : enumerator_name(type_named("OpError"), code);
    if (!name)
        name = "UNKNOWN";
    if (cause)
        return PyUnicode_FromFormat("%s (%d): %s", name, code, cause);
    cause = is_system ? strerror(code) : cufileop_status_error((CUfileOpError)code);
    const char *cuda_name = cuda_code ? enumerator_name(type_named("CUresult"), cuda_code) : NULL;
    if (cuda_name)
        return PyUnicode_FromFormat("%s (%d): %s; %s (%d)", name, code, cause, cuda_name, cuda_code);
    return PyUnicode_FromFormat("%s (%d): %s", name, code, cause);
}

/* Our own engine leaves a message in the error record, which is more exact than the code's text. */
PyObject *cufile_failure_message(int code, int cuda_code) {
    return message_for(code, cuda_code, cupric__cufile_is_builtin() ? cupric_error_message() : NULL);
}

static PyObject *initialise_error(PyObject *unused, PyObject *args, PyObject *keywords) {
    (void)unused;
    PyObject *self, *status, *cuda_error = Py_None;
    char *names[] = {"self", "status", "cu_err", NULL};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|O:cuFileError", names, &self, &status, &cuda_error))
        return NULL;
    /* A failed call, and unpickling, pass the message here, and set the attributes afterwards. */
    if (PyUnicode_Check(status))
        Py_RETURN_NONE;
    int code, cuda_code = 0;
    if (!PyArg_Parse(status, "i", &code) ||
        (cuda_error != Py_None && !PyArg_Parse(cuda_error, "i", &cuda_code)))
        return NULL;
    if (set_attribute_steal(self, "args", Py_BuildValue("(N)", message_for(code, cuda_code, NULL))) ||
        PyObject_SetAttrString(self, "status", status) ||
        PyObject_SetAttrString(self, "cuda_error", cuda_error))
        return NULL;
    Py_RETURN_NONE;
}

int cufile_complete_error(PyObject *cls) {
    static PyMethodDef definition = {"__init__", METHOD(initialise_error), METH_VARARGS | METH_KEYWORDS,
                                     "__init__(self, status, cu_err=None)\n--\n\n"};
    PyObject *function = PyCFunction_New(&definition, NULL);
    if (!function)
        return -1;
    int result = set_attribute_steal(cls, definition.ml_name, PyInstanceMethod_New(function));
    Py_DECREF(function);
    return result;
}

/* Wrappers */

PyObject *get_parameter_string(api_call *call) {
    PyObject *padded = call_finish(call);
    if (padded) {
        const char *text = PyBytes_AS_STRING(padded);
        Py_SETREF(padded, PyUnicode_DecodeFSDefault(text));
    }
    return padded;
}

/* A later release of NVIDIA's library may write a longer struct than the caller has room for. So it is given
 * scratch memory, from which the members that we know are copied. */
enum { SCRATCH_SIZE = 256 * KIB };

static bool needs_scratch(const api_call *call) {
    return call->words[0].pointer && !cupric__cufile_is_builtin();
}

static int call_into(api_call *call, const api_function *function, char *scratch, int filler) {
    api_word word = {.pointer = memset(scratch, filler, SCRATCH_SIZE)};
    return call_invoke_function(call, function, &word);
}

PyObject *get_driver_properties(api_call *call) {
    if (!needs_scratch(call))
        return call_finish(call);
    char *scratch = keepalive_allocate(&call->keep, SCRATCH_SIZE, sizeof(uint64_t));
    if (!scratch || call_into(call, call->function, scratch, 0))
        return NULL;
    if (call_succeeded(call))
        memcpy(call->words[0].pointer, scratch, sizeof(CUfileDrvProps_t));
    return call_result(call);
}

/* Finds how many bytes a function writes, but gives no less than `least`: an older release may leave the end
 * of our struct alone. */
static int measure(api_call *call, symbol_id symbol, char *scratch, size_t least, size_t *size) {
    enum { UNTOUCHED = 0x55 };
    if (call_into(call, function_for_symbol(symbol), scratch, UNTOUCHED))
        return -1;
    for (*size = SCRATCH_SIZE; *size > least && scratch[*size - 1] == UNTOUCHED;)
        --*size;
    *size = round_up(*size, sizeof(uint64_t));
    return 0;
}

/* The struct of each level of statistics begins with that of the level below. So what a release adds to one
 * level moves the members of the next, and each level's part is copied separately. Row 0 is the empty start.
 */
enum { TOP_LEVEL = 3 };
static const struct {
    symbol_id symbol;
    size_t size;
} levels[TOP_LEVEL + 1] = {
    [1] = {SYMBOL_cuFileGetStatsL1, sizeof(CUfileStatsLevel1_t)},
    [2] = {SYMBOL_cuFileGetStatsL2, sizeof(CUfileStatsLevel2_t)},
    [3] = {SYMBOL_cuFileGetStatsL3, sizeof(CUfileStatsLevel3_t)},
};

static size_t size_added_by(size_t level) {
    return levels[level].size - levels[level - 1].size;
}

/* The top level's own part, `source`, ends in an array with an item for each GPU, and those may have grown
 * too. */
static void copy_gpu_statistics(char *target, const char *source, size_t source_size) {
    enum { FIRST_GPU = offsetof(CUfileStatsLevel3_t, per_gpu_stats) - sizeof(CUfileStatsLevel2_t) };
    size_t gpus = COUNT_OF(((CUfileStatsLevel3_t *)0)->per_gpu_stats);
    size_t stride = (source_size - FIRST_GPU) / gpus;
    for (size_t i = 0; i < gpus; i++)
        memcpy(target + FIRST_GPU + i * sizeof(CUfilePerGpuStats_t), source + FIRST_GPU + i * stride,
               sizeof(CUfilePerGpuStats_t));
}

PyObject *get_statistics(api_call *call) {
    if (!needs_scratch(call))
        return call_finish(call);
    size_t level = 1, their_sizes[TOP_LEVEL + 1] = {0};
    while (level < TOP_LEVEL && levels[level].symbol != call->function->symbol)
        level++;
    char *scratch = keepalive_allocate(&call->keep, SCRATCH_SIZE, sizeof(uint64_t));
    if (!scratch)
        return NULL;
    for (size_t i = 1; i <= level; i++)
        if (measure(call, levels[i].symbol, scratch, their_sizes[i - 1] + size_added_by(i), &their_sizes[i]))
            return NULL;
    if (call_into(call, call->function, scratch, 0))
        return NULL;
    for (size_t i = 1; call_succeeded(call) && i <= level; i++) {
        char *target = (char *)call->words[0].pointer + levels[i - 1].size;
        const char *source = scratch + their_sizes[i - 1];
        memcpy(target, source, size_added_by(i));
        if (i == TOP_LEVEL)
            copy_gpu_statistics(target, source, their_sizes[i] - their_sizes[i - 1]);
    }
    return call_result(call);
}

/* The module's own functions */

/// def op_status_error(status: int) -> str:
///     "What a cuFile code means."
static PyObject *op_status_error(PyObject *module UNUSED, PyObject *status) {
    int code;
    if (!PyArg_Parse(status, "i:op_status_error", &code))
        return NULL;
    return PyUnicode_FromString(cufileop_status_error((CUfileOpError)code));
}

static bool is_inspected(symbol_id symbol) {
#define IS(name, value) || symbol == SYMBOL_##name
    return function_for_symbol(symbol) CUFILE_INSPECTED_NOTES(IS);
#undef IS
}

/* 0 for a function that the library lacks. */
static PyObject *address_of(module_state *state, symbol_id symbol) {
    any_function function;
    cupric_status status;
    WITHOUT_GIL(status = cupric__resolve(symbol, &function));
    if (status == CUPRIC_SYMBOL_NOT_FOUND)
        return PyLong_FromLong(0);
    if (status != CUPRIC_OK)
        return raise_status(state, status);
    return PyLong_FromVoidPtr((void *)function);
}

/// def cufile_addresses() -> dict[str, int]:
///     "The functions behind the cuFile bindings."
static PyObject *cufile_addresses(PyObject *module) {
#define ROW(result, name, ...) {"__" #name, SYMBOL_##name},
    static const struct {
        const char *key;
        symbol_id symbol;
    } rows[] = {CUFILE_FUNCTIONS(ROW)};
#undef ROW
    PyObject *addresses = PyDict_New();
    for (size_t i = 0; addresses && i < COUNT_OF(rows); i++) {
        if (!is_inspected(rows[i].symbol))
            continue;
        PyObject *address = address_of(PyModule_GetState(module), rows[i].symbol);
        if (!address || PyDict_SetItemString(addresses, rows[i].key, address))
            Py_CLEAR(addresses);
        Py_XDECREF(address);
    }
    return addresses;
}

/// def prefers_vendor_cufile(on_cpu_device: bool, /) -> bool:
///     "Whether CUPRIC_CUFILE asks for NVIDIA's library."
static PyObject *prefers_vendor_cufile(PyObject *module, PyObject *on_cpu_device) {
    cufile_choice choice;
    cupric_status status = cupric__cufile_choice(on_cpu_device == Py_True, &choice);
    if (status != CUPRIC_OK)
        return raise_status(PyModule_GetState(module), status);
    return PyBool_FromLong(choice != CHOICE_BUILTIN);
}

#include "generated/python/bindings/cufile.h"

PyMethodDef cufile_functions[] = {DECLARED_FUNCTIONS};
