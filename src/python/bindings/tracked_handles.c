/* state->handle_kinds maps a handle to its row in api_types plus one, negated once it is destroyed.
 * state->handle_users maps a handle that is in a call to the calling thread. */
#include "python/bindings/tracked_handles.h"

#include <unistd.h>

static long kind_of(const api_type *type) {
    return (long)(type - api_types) + 1;
}

static void *handle_in(const api_call *call) {
    int at = INDEX_OF(call->function->tracked_handle);
    void *word = call->words[at].pointer;
    return call->function->handle_use == HANDLE_USED || !word ? word : *(void **)word;
}

static int set_number(PyObject *dict, PyObject *key, long value) {
    PyObject *number = PyLong_FromLong(value);
    int result = number ? PyDict_SetItem(dict, key, number) : -1;
    Py_XDECREF(number);
    return result;
}

static long get_number(PyObject *dict, PyObject *key) {
    PyObject *number = PyDict_GetItem(dict, key);
    return number ? PyLong_AsLong(number) : 0;
}

static int check_alive(const api_call *call, PyObject *key) {
    long kind = get_number(call->keep.state->handle_kinds, key);
    const api_type *wanted = call->function->tracked_type;
    const place where = call_place(call, INDEX_OF(call->function->tracked_handle));
    const cdata *given = as_cdata(call->objects[INDEX_OF(call->function->tracked_handle)]);
    if (given && given->type != wanted)
        return fail_at(&where, PyExc_TypeError, "must be %s, not %s", wanted->name, given->type->name);
    if (kind < 0)
        return fail_at(&where, PyExc_ValueError, "is a handle that has been destroyed");
    if (kind && kind != kind_of(wanted))
        return fail_at(&where, PyExc_TypeError, "must be %s, not %s", wanted->name, api_types[kind - 1].name);
    return 0;
}

/* Two threads on one handle are a mistake that we only need to survive, so this just polls. */
static int wait_for_turn(const api_call *call, PyObject *key, long thread, bool *is_nested) {
    long user;
    while ((user = get_number(call->keep.state->handle_users, key)) && user != thread) {
        DETACHED(usleep(500));
        if (PyErr_CheckSignals())
            return -1;
    }
    *is_nested = user == thread;
    if (*is_nested && call->function->handle_use == HANDLE_DESTROYED) {
        const place where = call_place(call, INDEX_OF(call->function->tracked_handle));
        return fail_at(&where, PyExc_RuntimeError, "cannot be destroyed from its own callback");
    }
    return check_alive(call, key);
}

static PyObject *take_turn(api_call *call, api_wrapper *rest, PyObject *key) {
    module_state *state = call->keep.state;
    long thread = (long)PyThread_get_thread_ident(), kind = kind_of(call->function->tracked_type);
    bool is_nested, destroys = call->function->handle_use == HANDLE_DESTROYED;
    if (wait_for_turn(call, key, thread, &is_nested))
        return NULL;
    /* Marked before it is freed: another thread may be given the same address before we are back. */
    if (destroys)
        return set_number(state->handle_kinds, key, -kind) ? NULL : rest(call);
    if (set_number(state->handle_users, key, thread))
        return NULL;
    PyObject *result = rest(call);
    if (!is_nested) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyDict_DelItem(state->handle_users, key);
        PyErr_Restore(type, value, traceback);
    }
    return result;
}

/* nvJitLink and nvFatbin give a handle even when they fail, which the program will never see. */
static void discard(const api_call *call) {
    const api_function *destroyer = api_functions;
    while (destroyer->handle_use != HANDLE_DESTROYED ||
           destroyer->tracked_type != call->function->tracked_type)
        destroyer++;
    any_function address;
    DETACHED({
        if (cupric__resolve(destroyer->symbol, &address) == CUPRIC_OK)
            destroyer->thunk(address, &call->words[INDEX_OF(call->function->tracked_handle)],
                             &(api_result){0});
    });
}

static PyObject *create(api_call *call, api_wrapper *rest) {
    PyObject *result = rest(call);
    if (!handle_in(call))
        return result;
    PyObject *key = result ? PyLong_FromVoidPtr(handle_in(call)) : NULL;
    if (!key || set_number(call->keep.state->handle_kinds, key, kind_of(call->function->tracked_type)))
        Py_CLEAR(result);
    Py_XDECREF(key);
    if (!result)
        discard(call);
    return result;
}

PyObject *tracked_handles_call(api_call *call, api_wrapper *rest) {
    if (call->function->handle_use == HANDLE_CREATED)
        return create(call, rest);
    if (!handle_in(call))
        return rest(call);
    PyObject *key = PyLong_FromVoidPtr(handle_in(call));
    PyObject *result = key ? take_turn(call, rest, key) : NULL;
    Py_XDECREF(key);
    return result;
}
