/* What is peculiar to the cuFile bindings: their messages, their wrappers, and which library serves them. */
#include "python/bindings/call.h"

#include "base/util.h"
#include "loader/libraries/libraries.h"
#include "loader/libraries/vendor_cufile.h"

#include <cupric/compat/cufile_messages.h>

api_wrapper get_parameter_string, get_driver_properties, get_statistics;

/* Failures */

static const char *name_of(const char *enum_name, int value) {
    const api_type *type = type_named(enum_name);
    for (uint32_t i = 0; i < type->count; i++)
        if (type->enumerators[i].value == value)
            return type->enumerators[i].name;
    return NULL;
}

/* A read or a write fails with an errno value. */
static PyObject *message_for(int code, int cuda_code, const char *cause) {
    bool is_system = code > 0 && code < CUFILEOP_BASE_ERR;
    const char *name = is_system ? "SYSTEM_ERROR" : name_of("OpError", code);
    const char *cuda_name = cuda_code && !cause ? name_of("CUresult", cuda_code) : NULL;
    if (!cause)
        cause = is_system ? strerror(code) : cufileop_status_error((CUfileOpError)code);
    return PyUnicode_FromFormat(cuda_name ? "%s (%d): %s; %s (%d)" : "%s (%d): %s", name ? name : "UNKNOWN",
                                code, cause, cuda_name, cuda_code);
}

/* Our own engine says more than the code does. */
PyObject *cufile_failure_message(int code, int cuda_code) {
    return message_for(code, cuda_code, cupric__cufile_is_builtin() ? cupric_error_message() : NULL);
}

static PyObject *initialise_error(PyObject *unused, PyObject *args, PyObject *keywords) {
    (void)unused;
    PyObject *self, *status, *cuda_error = Py_None;
    char *names[] = {"self", "status", "cu_err", NULL};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|O:cuFileError", names, &self, &status, &cuda_error))
        return NULL;
    /* Failed calls and pickles bring the message, and set the attributes afterwards. */
    if (PyUnicode_Check(status))
        Py_RETURN_NONE;
    int code, cuda_code = 0;
    if (!PyArg_Parse(status, "i", &code) ||
        (cuda_error != Py_None && !PyArg_Parse(cuda_error, "i", &cuda_code)))
        return NULL;
    PyObject *message = Py_BuildValue("(N)", message_for(code, cuda_code, NULL));
    bool failed = !message || PyObject_SetAttrString(self, "args", message) ||
                  PyObject_SetAttrString(self, "status", status) ||
                  PyObject_SetAttrString(self, "cuda_error", cuda_error);
    Py_XDECREF(message);
    return failed ? NULL : Py_NewRef(Py_None);
}

int cufile_complete_error(PyObject *cls) {
    static PyMethodDef definition = {"__init__", METHOD(initialise_error), METH_VARARGS | METH_KEYWORDS,
                                     "__init__(self, status, cu_err=None)\n--\n\n"};
    PyObject *function = PyCFunction_New(&definition, NULL);
    PyObject *method = function ? PyInstanceMethod_New(function) : NULL;
    int result = method ? PyObject_SetAttrString(cls, definition.ml_name, method) : -1;
    Py_XDECREF(method);
    Py_XDECREF(function);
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

/* A later release of NVIDIA's library may write a longer struct than the caller has room for, so it writes
 * here instead. */
enum { ROOM = 256 * KIB };

static int call_into(api_call *call, const api_function *function, char *room, int filler) {
    api_word word = {.pointer = memset(room, filler, ROOM)};
    return call_invoke_function(call, function, &word);
}

static bool needs_room(const api_call *call) {
    return call->words[0].pointer && !cupric__cufile_is_builtin();
}

PyObject *get_driver_properties(api_call *call) {
    if (!needs_room(call))
        return call_finish(call);
    char *room = keepalive_allocate(&call->keep, ROOM, sizeof(uint64_t));
    if (!room || call_into(call, call->function, room, 0))
        return NULL;
    if (call_succeeded(call))
        memcpy(call->words[0].pointer, room, sizeof(CUfileDrvProps_t));
    return call_result(call);
}

/* How much the library writes. An older one may leave the end of our struct alone. */
static int measure(api_call *call, const api_function *function, char *room, size_t least, size_t *size) {
    enum { UNTOUCHED = 0x55 };
    if (call_into(call, function, room, UNTOUCHED))
        return -1;
    for (*size = ROOM; *size > least && room[*size - 1] == UNTOUCHED;)
        --*size;
    *size = round_up(*size, sizeof(uint64_t));
    return 0;
}

_Static_assert(SYMBOL_cuFileGetStatsL3 == SYMBOL_cuFileGetStatsL1 + 2 &&
                   SYMBOL_cuFileGetStatsL2 == SYMBOL_cuFileGetStatsL1 + 1,
               "the levels' rows are neighbours");

/* Each level begins with the one below, so whatever a release adds to one moves the rest of the next. */
PyObject *get_statistics(api_call *call) {
    if (!needs_room(call))
        return call_finish(call);
    enum { FIRST_GPU = offsetof(CUfileStatsLevel3_t, per_gpu_stats) - sizeof(CUfileStatsLevel2_t) };
    const size_t ours[] = {0, sizeof(CUfileStatsLevel1_t), sizeof(CUfileStatsLevel2_t),
                           sizeof(CUfileStatsLevel3_t)};
    symbol_id symbol = call->function->symbol;
    size_t level = symbol == SYMBOL_cuFileGetStatsL1 ? 1 : symbol == SYMBOL_cuFileGetStatsL2 ? 2 : 3;
    size_t theirs[COUNT_OF(ours)] = {0};
    char *room = keepalive_allocate(&call->keep, ROOM, sizeof(uint64_t)), *target = call->words[0].pointer;
    if (!room)
        return NULL;
    for (size_t i = 1; i <= level; i++)
        if (measure(call, call->function - level + i, room, theirs[i - 1] + ours[i] - ours[i - 1],
                    &theirs[i]))
            return NULL;
    if (call_into(call, call->function, room, 0))
        return NULL;
    for (size_t i = 1; call_succeeded(call) && i <= level; i++)
        memcpy(target + ours[i - 1], room + theirs[i - 1], ours[i] - ours[i - 1]);
    if (call_succeeded(call) && level == 3) {
        size_t gpus = COUNT_OF(((CUfileStatsLevel3_t *)0)->per_gpu_stats);
        size_t stride = (theirs[3] - theirs[2] - FIRST_GPU) / gpus;
        for (size_t i = 0; i < gpus; i++)
            memcpy(target + ours[2] + FIRST_GPU + i * sizeof(CUfilePerGpuStats_t),
                   room + theirs[2] + FIRST_GPU + i * stride, sizeof(CUfilePerGpuStats_t));
    }
    return call_result(call);
}

/* The module's own functions */

static PyObject *op_status_error(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    int status;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "i:op_status_error", (char *[]){"status", NULL},
                                     &status))
        return NULL;
    return PyUnicode_FromString(cufileop_status_error((CUfileOpError)status));
}

static bool is_bound(symbol_id symbol) {
    for (size_t i = 0; i < api_function_count; i++)
        if (api_functions[i].symbol == symbol)
            return true;
    return symbol == SYMBOL_cuFileDriverClose;
}

static PyObject *cufile_addresses(PyObject *module, PyObject *unused) {
    (void)unused;
#define ROW(result, name, ...) {"__" #name, SYMBOL_##name},
    static const struct {
        const char *key;
        symbol_id symbol;
    } rows[] = {CUFILE_FUNCTIONS(ROW)};
#undef ROW
    PyObject *addresses = PyDict_New();
    for (size_t i = 0; addresses && i < COUNT_OF(rows); i++) {
        if (!is_bound(rows[i].symbol))
            continue;
        any_function function;
        cupric_status status;
        DETACHED(status = cupric__resolve(rows[i].symbol, &function));
        PyObject *address = status == CUPRIC_OK ? PyLong_FromVoidPtr((void *)function)
                            : status == CUPRIC_SYMBOL_NOT_FOUND
                                ? PyLong_FromLong(0)
                                : raise_status(PyModule_GetState(module), status);
        if (!address || PyDict_SetItemString(addresses, rows[i].key, address))
            Py_CLEAR(addresses);
        Py_XDECREF(address);
    }
    return addresses;
}

static PyObject *prefers_vendor_cufile(PyObject *module, PyObject *on_cpu_device) {
    cufile_choice choice;
    cupric_status status = cupric__cufile_choice(on_cpu_device == Py_True, &choice);
    return status == CUPRIC_OK ? PyBool_FromLong(choice != CHOICE_BUILTIN)
                               : raise_status(PyModule_GetState(module), status);
}

PyMethodDef cufile_functions[] = {
    {"op_status_error", METHOD(op_status_error), METH_VARARGS | METH_KEYWORDS,
     "op_status_error($module, status)\n--\n\nWhat a cuFile code means."},
    {"cufile_addresses", cufile_addresses, METH_NOARGS,
     "cufile_addresses($module)\n--\n\nThe functions behind the cuFile bindings."},
    {"prefers_vendor_cufile", prefers_vendor_cufile, METH_O,
     "prefers_vendor_cufile($module, on_cpu_device, /)\n--\n\nWhether CUPRIC_CUFILE asks for NVIDIA's "
     "library."},
    {0},
};
