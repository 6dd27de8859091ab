#include "python/core/core.h"

DEFINE_RELEASE(graph)

PyObject *graph_wrap(module_state *state, cupric_graph *graph) {
    return core_wrap(state, state->graph, graph, release_graph);
}

static PyObject *update(PyObject *self, ARGUMENTS) {
    BIND("update", 1, 0, "source");
    SCOPE(as_core(self)->state);
    cupric_graph *graph = borrow_self(&here, self);
    cupric_builder *builder = graph ? borrow(&here, here.state->graph_builder, bound[0], "source") : NULL;
    return NONE_UNLESS(!builder || FAILS(cupric_graph_update(graph, builder)));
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
    .slots = (PyType_Slot[]){{Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
};
