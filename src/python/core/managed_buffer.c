#include "python/core/core.h"

#define MOST_ACCESSORS 65

static int location_from(module_state *state, PyObject *object, cupric_location *location) {
    if (Py_IS_TYPE(object, state->device)) {
        *location =
            (cupric_location){CUPRIC_LOCATION_DEVICE, cupric_device_ordinal(as_core(object)->pointer)};
        return 0;
    }
    PyObject *pair = core_call("_locations", "host_to_pair", "(O)", object);
    bool ok = pair && PyArg_ParseTuple(pair, "ii", &location->kind, &location->id);
    Py_XDECREF(pair);
    return ok ? 0 : -1;
}

static int advise(PyObject *self, cupric_advice advice, PyObject *place, bool holds) {
    SCOPE(as_core(self)->state);
    cupric_location location = {0};
    cupric_buffer *buffer =
        place && location_from(here.state, place, &location) ? NULL : borrow_self(&here, self);
    return !buffer || FAILS(cupric_buffer_advise(buffer, advice, location, holds)) ? -1 : 0;
}

/* A list of Device and Host objects. */
static PyObject *locations_for(PyObject *self, cupric_advice advice) {
    SCOPE(as_core(self)->state);
    const cupric_buffer *buffer = borrow_self(&here, self);
    cupric_location found[MOST_ACCESSORS];
    size_t count;
    if (!buffer || FAILS(cupric_buffer_advice(buffer, advice, found, COUNT_OF(found), &count)))
        return NULL;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *place = core_call("_locations", "from_pair", "(ii)", found[i].kind, found[i].id);
        PyList_SET_ITEM(list, i, place);
        if (!place)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *get_advice(PyObject *self, void *selector) {
    cupric_advice advice = (cupric_advice)(intptr_t)selector;
    PyObject *list = locations_for(self, advice);
    if (!list)
        return NULL;
    bool holds = PyList_GET_SIZE(list);
    Py_SETREF(list, advice == CUPRIC_ADVICE_READ_MOSTLY
                        ? PyBool_FromLong(holds)
                        : Py_NewRef(holds ? PyList_GET_ITEM(list, 0) : Py_None));
    return list;
}

static int set_read_mostly(PyObject *self, PyObject *value, void *unused UNUSED) {
    int holds = value ? PyObject_IsTrue(value) : 0;
    return holds < 0 ? -1 : advise(self, CUPRIC_ADVICE_READ_MOSTLY, NULL, holds);
}

static int set_preferred_location(PyObject *self, PyObject *value, void *unused UNUSED) {
    return advise(self, CUPRIC_ADVICE_PREFERRED_LOCATION, is_given(value) ? value : NULL, is_given(value));
}

static PyObject *get_accessed_by(PyObject *self, void *unused UNUSED) {
    return core_open(self) ? core_call("_locations", "AccessedBy", "(O)", self) : NULL;
}

static int set_accessed_by(PyObject *self, PyObject *value, void *unused UNUSED) {
    return live_set_assign(get_accessed_by(self, NULL), "accessed_by", value);
}

static PyObject *members(PyObject *self, PyObject *unused UNUSED) {
    return locations_for(self, CUPRIC_ADVICE_ACCESSED_BY);
}

static PyObject *set_member(PyObject *self, ARGUMENTS) {
    BIND("_set_member", 2, 0, "location", "holds");
    return NONE_UNLESS(advise(self, CUPRIC_ADVICE_ACCESSED_BY, bound[0], bound[1] == Py_True));
}

/* `place` is null for no prefetch. */
static PyObject *move(PyObject *self, bool discards, PyObject *place, PyObject *given) {
    SCOPE(as_core(self)->state);
    cupric_location location = {0};
    if (place == Py_None)
        return PyErr_Format(PyExc_ValueError, "a location is required");
    cupric_buffer *buffer =
        place && location_from(here.state, place, &location) ? NULL : borrow_self(&here, self);
    cupric_stream *stream = buffer ? borrow_stream(&here, given) : NULL;
    return NONE_UNLESS(!stream || (discards && FAILS(cupric_buffer_discard(buffer, stream))) ||
                       (place && FAILS(cupric_buffer_prefetch(buffer, location, stream))));
}

static PyObject *prefetch(PyObject *self, ARGUMENTS) {
    BIND("prefetch", 1, 0, "location", "stream");
    return move(self, false, bound[0], bound[1]);
}

static PyObject *discard(PyObject *self, ARGUMENTS) {
    BIND("discard", 0, 0, "stream");
    return move(self, true, NULL, bound[0]);
}

static PyObject *discard_prefetch(PyObject *self, ARGUMENTS) {
    BIND("discard_prefetch", 1, 0, "location", "stream");
    return move(self, true, bound[0], bound[1]);
}

static PyMethodDef methods[] = {
    CALL("prefetch", prefetch, "$self, location, *, stream",
         "Queues a move of the pages to a Device or a Host."),
    CALL("discard", discard, "$self, *, stream", "Queues the loss of the contents."),
    CALL("discard_prefetch", discard_prefetch, "$self, location, *, stream", "Queues both."),
    PLAIN("_members", members, "For `accessed_by`."),
    CALL("_set_member", set_member, "$self, location, holds", "For `accessed_by`."),
    {0},
};

static PyGetSetDef getters[] = {
    {"read_mostly", get_advice, set_read_mostly, NULL, (void *)CUPRIC_ADVICE_READ_MOSTLY},
    {"preferred_location", get_advice, set_preferred_location, NULL,
     (void *)CUPRIC_ADVICE_PREFERRED_LOCATION},
    {"accessed_by", get_accessed_by, set_accessed_by, "A live set of Device and Host objects.", NULL},
    {0},
};

const core_class managed_buffer_class = {
    "cupric.core.ManagedBuffer",
    "ManagedMemoryResource.allocate() gives memory that moves between the host and the devices.",
    (PyType_Slot[]){{Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
    .base = &buffer_class,
    .is_open = true,
};
