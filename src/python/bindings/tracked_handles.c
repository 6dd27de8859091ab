/* state->handle_kinds maps a handle to the index of its type in api_types, or to None once it is destroyed.
 * state->handle_users maps a handle that is in a call to the id of the calling thread. */
#include "python/bindings/tracked_handles.h"

#include <unistd.h>

static int handle_index(const api_call *call) {
    return INDEX_OF(call->function->tracked_handle);
}

/* The calls that create or destroy a handle take its address. */
static void *handle_in(const api_call *call) {
    void *word = call->words[handle_index(call)].pointer;
    return call->function->handle_use == HANDLE_USED || !word ? word : *(void **)word;
}

static int check_alive(const api_call *call, PyObject *key) {
    const api_type *wanted = call->function->tracked_type;
    const place where = call_place(call, handle_index(call));
    const cdata *given = as_cdata(call->objects[handle_index(call)]);
    if (given && given->type != wanted)
        return fail_at(&where, PyExc_TypeError, "must be %s, not %s", wanted->name, given->type->name);
    PyObject *kind = PyDict_GetItem(call->keep.state->handle_kinds, key);
    if (!kind)
        return 0;
    if (kind == Py_None)
        return fail_at(&where, PyExc_ValueError, "is a handle that has been destroyed");
    const api_type *actual = &api_types[PyLong_AsSsize_t(kind)];
    if (actual != wanted)
        return fail_at(&where, PyExc_TypeError, "must be %s, not %s", wanted->name, actual->name);
    return 0;
}

/* Two threads on one handle are a mistake that only has to be survived, so this just polls. `*is_nested` says
 * that this thread is using the handle already, as it is in a compiler's callback. */
static int wait_for_turn(const api_call *call, PyObject *key, unsigned long thread, bool *is_nested) {
    PyObject *user;
    while ((user = PyDict_GetItem(call->keep.state->handle_users, key)) &&
           PyLong_AsUnsignedLong(user) != thread) {
        WITHOUT_GIL(usleep(500));
        if (PyErr_CheckSignals())
            return -1;
    }
    *is_nested = user != NULL;
    if (*is_nested && call->function->handle_use == HANDLE_DESTROYED) {
        const place where = call_place(call, handle_index(call));
        return fail_at(&where, PyExc_RuntimeError, "cannot be destroyed from its own callback");
    }
    return check_alive(call, key);
}

static PyObject *take_turn(api_call *call, api_wrapper *rest, PyObject *key) {
    module_state *state = call->keep.state;
    unsigned long thread = PyThread_get_thread_ident();
    bool is_nested;
    if (wait_for_turn(call, key, thread, &is_nested))
        return NULL;
    if (call->function->handle_use == HANDLE_DESTROYED) {
        /* It is marked before it is freed, since another thread may get the same address straight after. */
        if (PyDict_SetItem(state->handle_kinds, key, Py_None))
            return NULL;
        return rest(call);
    }
    if (dict_set_steal(state->handle_users, key, PyLong_FromUnsignedLong(thread)))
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

/* Destroys a new handle that the program will never see. nvJitLink and nvFatbin give one even when they fail.
 */
static void discard(const api_call *call) {
    const api_function *destroyer = api_functions;
    while (destroyer->handle_use != HANDLE_DESTROYED ||
           destroyer->tracked_type != call->function->tracked_type)
        destroyer++;
    any_function address;
    WITHOUT_GIL({
        if (cupric__resolve(destroyer->symbol, &address) == CUPRIC_OK)
            destroyer->thunk(address, &call->words[handle_index(call)], &(api_result){0});
    });
}

static int track_new_handle(const api_call *call) {
    PyObject *key = PyLong_FromVoidPtr(handle_in(call));
    if (!key)
        return -1;
    Py_ssize_t kind = call->function->tracked_type - api_types;
    int result = dict_set_steal(call->keep.state->handle_kinds, key, PyLong_FromSsize_t(kind));
    Py_DECREF(key);
    return result;
}

static PyObject *create(api_call *call, api_wrapper *rest) {
    PyObject *result = rest(call);
    if (!handle_in(call))
        return result;
    if (result && track_new_handle(call))
        Py_CLEAR(result);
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
    if (!key)
        return NULL;
    PyObject *result = take_turn(call, rest, key);
    Py_DECREF(key);
    return result;
}

int tracked_handles_forget(module_state *state, PyObject *handle) {
    int is_known = PyDict_Contains(state->handle_kinds, handle);
    if (is_known <= 0)
        return is_known;
    return PyDict_DelItem(state->handle_kinds, handle);
}
