/* The callbacks of graphs. */
#include "python/core/core.h"

#include <unistd.h>

typedef struct {
    PyObject *function;         /* lent */
    void (*native)(void *data); /* null for a Python callable */
    void *data;
} host_call;

/* A thread that asks for the interpreter while that is being taken down is ended or stopped. If it is the
 * driver's, every later wait for the device would hang. So at exit running callbacks finish, and the rest are
 * passed over. */
static atomic_bool is_exiting;
static atomic_int running;
static pid_t watched_process;

static PyObject *drain(PyObject *module UNUSED, PyObject *unused UNUSED) {
    is_exiting = true;
    while (running && watched_process == getpid()) {
        if (PyErr_CheckSignals())
            return NULL;
        DETACHED(usleep(1000));
    }
    Py_RETURN_NONE;
}

static int watch_for_exit(void) {
    static PyMethodDef definition = {"_drain_callbacks", drain, METH_NOARGS, NULL};
    if (watched_process)
        return 0;
    PyObject *module = PyImport_ImportModule("atexit");
    PyObject *done =
        module ? PyObject_CallMethod(module, "register", "(N)", PyCFunction_New(&definition, NULL)) : NULL;
    watched_process = done ? getpid() : 0;
    Py_XDECREF(done);
    Py_XDECREF(module);
    return done ? 0 : -1;
}

/* 1 for a ctypes function, 0 for anything else, and -1 for an error. */
static int read_native(PyObject *function, host_call *call) {
    /* Without that module, there is no such function. */
    PyObject *ctypes = PyDict_GetItemString(PyImport_GetModuleDict(), "ctypes");
    PyObject *base = ctypes ? PyObject_GetAttrString(ctypes, "_CFuncPtr") : NULL;
    int is_native = base ? PyObject_IsInstance(function, base) : ctypes ? -1 : 0;
    Py_XDECREF(base);
    if (is_native <= 0)
        return is_native;
    PyObject *address = core_call("_options", "host_function_address", "(O)", function);
    void *pointer = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    memcpy(&call->native, &pointer, sizeof pointer);
    return pointer ? 1 : -1;
}

/* `*copy` becomes what `data` points into, if anything. */
static int set_up(host_call *call, PyObject *user_data, PyObject **copy) {
    int is_native = read_native(call->function, call);
    if (is_native == 0 && !PyCallable_Check(call->function))
        return PyErr_Format(PyExc_TypeError, "a callback must be callable, not %s",
                            Py_TYPE(call->function)->tp_name),
               -1;
    if (is_native < 0 || !is_given(user_data))
        return is_native < 0 ? -1 : 0;
    if (!is_native)
        return PyErr_Format(PyExc_ValueError, "user_data is only for ctypes functions"), -1;
    if (PyIndex_Check(user_data) && !PySequence_Check(user_data))
        return core_address(user_data, "callback", "user_data", &call->data);
    if (!PyObject_CheckBuffer(user_data))
        return fail_type_at(NAMED("user_data"), "an address or bytes-like", user_data);
    PyObject *view = PyMemoryView_FromObject(user_data);
    *copy = view ? PyByteArray_FromObject(view) : NULL;
    Py_XDECREF(view);
    if (!*copy)
        return blame(NAMED("user_data"));
    call->data = PyByteArray_AS_STRING(*copy);
    return 0;
}

PyObject *host_call_create(PyObject *function, PyObject *user_data, void **call) {
    host_call wanted = {.function = function};
    PyObject *copy = NULL;
    PyObject *storage = set_up(&wanted, user_data, &copy) || watch_for_exit()
                            ? NULL
                            : PyByteArray_FromStringAndSize((char *)&wanted, sizeof wanted);
    *call = storage ? PyByteArray_AS_STRING(storage) : NULL;
    PyObject *made = storage ? Py_BuildValue("(NOO)", storage, function, copy ? copy : Py_None) : NULL;
    Py_XDECREF(copy);
    return made;
}

static void call_python(PyObject *function) {
    PyGILState_STATE before = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(function);
    if (!result)
        PyErr_WriteUnraisable(function);
    Py_XDECREF(result);
    PyGILState_Release(before);
}

void host_call_run(void *pointer) {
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
