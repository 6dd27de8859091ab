/* Calls from a graph into Python, or into a ctypes function. */
#include "python/c_api/c_api.h"

#include <unistd.h>

typedef struct {
    PyObject *function;         /* lent */
    void (*native)(void *data); /* null for a Python callable */
    void *data;
} host_call;

/* A thread that asks for the GIL while the interpreter is being finalised is ended or stopped. If it is the
 * driver's, every later wait for the device would hang. So at exit the running callbacks finish, and the rest
 * are skipped. */
static atomic_bool is_exiting;
static atomic_int running;
static pid_t watched_process;

static PyObject *drain(PyObject *module UNUSED, PyObject *unused UNUSED) {
    is_exiting = true;
    while (running && watched_process == getpid()) {
        if (PyErr_CheckSignals())
            return NULL;
        WITHOUT_GIL(usleep(1000));
    }
    Py_RETURN_NONE;
}

static int watch_for_exit(void) {
    static PyMethodDef definition = {"_drain_callbacks", drain, METH_NOARGS, NULL};
    if (watched_process)
        return 0;
    if (core_call_at_exit(&definition, NULL))
        return -1;
    watched_process = getpid();
    return 0;
}

static void call_python(PyObject *function) {
    PyGILState_STATE before = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(function);
    if (!result)
        PyErr_WriteUnraisable(function);
    Py_XDECREF(result);
    PyGILState_Release(before);
}

static void run(void *pointer) {
    const host_call *call = pointer;
    running++;
    core_is_in_callback = true;
    if (!is_exiting && call->native)
        call->native(call->data);
    else if (!is_exiting)
        call_python(call->function);
    core_is_in_callback = false;
    running--;
}

/// def builder_add_callback(
///     builder: _Held[GraphBuilder], function: object, address: int, user_data: object,
///     kept: dict[int, object],
/// ) -> None:
///     """Records a call of `function`, or of the C function at `address` if that is not 0.
///
///     `user_data` is the C function's argument: a bytearray, or an address. `kept` gets, by its id, an
///     object that must live for as long as a graph can make the call.
///     """
static PyObject *builder_add_callback(PyObject *module, PyObject *builder, PyObject *function,
                                      PyObject *address, PyObject *user_data, PyObject *kept) {
    SCOPE(here, PyModule_GetState(module));
    cupric_builder *capture = hold_argument(&here, here.state->builder, builder, "builder");
    host_call call = {.function = function};
    if (!capture || core_check_type(kept, &PyDict_Type, "kept") || watch_for_exit() ||
        core_address(address, NULL, "address", (void **)&call.native))
        return NULL;
    if (PyByteArray_Check(user_data))
        call.data = PyByteArray_AS_STRING(user_data);
    else if (core_address(user_data, "callback", "user_data", &call.data))
        return NULL;
    /* A tuple, and not a C object, so that the collector sees the function. */
    OWNED PyObject *storage = PyBytes_FromStringAndSize((char *)&call, sizeof call);
    PyObject *keeper = storage ? PyTuple_Pack(3, storage, function, user_data) : NULL;
    if (!keeper)
        return NULL;
    if (CALL_WITHOUT_GIL(here.state,
                         cupric_builder_callback(capture, run, PyBytes_AS_STRING(storage), NULL))) {
        Py_DECREF(keeper);
        return NULL;
    }
    /* The capture now refers to it, so it must leak if it cannot be kept. */
    OWNED PyObject *id = PyLong_FromVoidPtr(keeper);
    if (!id || PyDict_SetItem(kept, id, keeper))
        return NULL;
    Py_DECREF(keeper);
    Py_RETURN_NONE;
}

#include "generated/python/c_api/host_call.h"

PyMethodDef host_call_functions[] = {DECLARED_FUNCTIONS};
