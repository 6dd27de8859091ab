/* The base of Graph. Only `launch` is called often enough to be written in C. */
#include "python/core/core.h"

/// class Graph(Owner):
///     "Owns a cupric_graph. If it has callbacks, it retains them."
///     def __del__(self) -> None: ...

/// def launch(self, stream: Stream) -> None:
///     "Queues all of the graph's work."
static PyObject *launch(PyObject *self, PyObject *stream) {
    SCOPE(here, as_core(self)->state);
    cupric_graph *graph = hold_object(&here, self);
    cupric_stream *queue = graph ? hold_stream(&here, stream) : NULL;
    return queue ? none_or_null(CALL_WITHOUT_GIL(here.state, cupric_graph_launch(graph, queue))) : NULL;
}

/* Closing waits for the queued launches, which must end before the collector clears their callbacks. */
static void finalize(PyObject *self) {
    if (is_given(as_core(self)->retained[RETAINED_BY_PYTHON]))
        core_close(self);
}

#include "generated/python/core/graph.h"

const core_class graph_class = {DECLARED_Graph, .slots = (PyType_Slot[]){{Py_tp_finalize, finalize}, {0}}};
