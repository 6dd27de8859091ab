/* Graph. Its tag counts the updates that are running. */
#include "python/core/core.h"

enum { CALLBACKS }; /* null if it has none */

DEFINE_RELEASE(graph)

static PyObject *callbacks_of(PyObject *builder) {
    PyObject *list = as_core(builder)->kept[BUILDER_CALLBACKS];
    return PyList_GET_SIZE(list) ? list : NULL;
}

PyObject *graph_wrap(PyObject *builder, cupric_graph *graph) {
    module_state *state = as_core(builder)->state;
    return core_keeping(core_wrap(state, state->graph, graph, release_graph), CALLBACKS,
                        callbacks_of(builder));
}

/* Closing waits for the queued launches, which must end before the collector takes their callbacks apart. */
static void finalize(PyObject *self) {
    if (as_core(self)->kept[CALLBACKS])
        Py_DECREF(core_close(self, NULL));
}

/* Keeps both sets of callbacks meanwhile. If updates overlap, there is no telling which was last, so all
 * stay. */
static PyObject *update(PyObject *self, ARGUMENTS) {
    BIND("update", 1, 0, "source");
    SCOPE(as_core(self)->state);
    cupric_graph *graph = borrow_self(&here, self);
    cupric_builder *builder = graph ? borrow(&here, here.state->graph_builder, bound[0], "source") : NULL;
    PyObject *both = builder ? PyTuple_New(2) : NULL, **kept = &as_core(self)->kept[CALLBACKS];
    if (!both)
        return NULL;
    PyObject *earlier = *kept;
    PyTuple_SET_ITEM(both, 0, earlier ? earlier : Py_NewRef(Py_None));
    PyTuple_SET_ITEM(both, 1, Py_NewRef(as_core(bound[0])->kept[BUILDER_CALLBACKS]));
    *kept = Py_NewRef(both);
    bool is_alone = as_core(self)->tag++ == 0, failed = FAILS(cupric_graph_update(graph, builder));
    as_core(self)->tag--;
    if (is_alone && *kept == both)
        core_keeping(self, CALLBACKS, failed ? earlier : callbacks_of(bound[0]));
    Py_DECREF(both);
    return NONE_UNLESS(failed);
}

static PyObject *queue(PyObject *self, PyObject *given,
                       cupric_status (*action)(cupric_graph *, cupric_stream *)) {
    SCOPE(as_core(self)->state);
    cupric_graph *graph = borrow_self(&here, self);
    cupric_stream *stream = graph ? borrow_stream(&here, given) : NULL;
    return NONE_UNLESS(!stream || FAILS(action(graph, stream)));
}

static PyObject *upload(PyObject *self, ARGUMENTS) {
    BIND("upload", 1, 0, "stream");
    return queue(self, bound[0], cupric_graph_upload);
}

static PyObject *launch(PyObject *self, ARGUMENTS) {
    BIND("launch", 1, 0, "stream");
    return queue(self, bound[0], cupric_graph_launch);
}

static PyObject *get_handle(PyObject *self, void *unused UNUSED) {
    return core_driver_handle(as_core(self)->state, "CUgraphExec",
                              core_peek(self) ? cupric_graph_handle(core_peek(self)) : NULL);
}

static PyMethodDef methods[] = {
    CALL("launch", launch, "$self, stream", "Queues all of the graph's work."),
    CALL("upload", upload, "$self, stream", "Queues the set-up that the first launch would otherwise do."),
    CALL("update", update, "$self, source",
         "Takes the parameters of another finished capture of the same shape."),
    PLAIN("close", core_close, "Gives the graph up. Queued launches still run."),
    {0},
};

static PyGetSetDef getters[] = {
    {.name = "handle", .get = get_handle, .doc = "The CUgraphExec; null once closed."},
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class graph_class = {
    "cupric.core.graph.Graph",
    "GraphBuilder.complete() gives captured work that can be launched again and again.",
    .slots =
        (PyType_Slot[]){{Py_tp_finalize, finalize}, {Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
};
