#include "python/core/core.h"

DEFINE_RELEASE(builder)

static PyObject *callbacks_of(PyObject *self) {
    return as_core(self)->kept[BUILDER_CALLBACKS];
}

/* `trunk` is the builder that this one is a branch of, or null. */
static PyObject *builder_wrap(module_state *state, cupric_builder *builder, PyObject *stream_owner,
                              PyObject *trunk) {
    PyObject *made = core_wrap(state, state->graph_builder, builder, release_builder);
    PyObject **kept = made ? as_core(made)->kept : NULL;
    if (made && (!(kept[BUILDER_CALLBACKS] = trunk ? Py_NewRef(callbacks_of(trunk)) : PyList_New(0)) ||
                 !(kept[BUILDER_STREAM] = stream_wrap(
                       state, cupric_stream_retain(cupric_builder_stream(builder)), stream_owner))))
        Py_CLEAR(made);
    return core_keeping(made, BUILDER_STREAM_OWNER, stream_owner);
}

PyObject *graph_builder_create(scope *where, cupric_stream *stream) {
    cupric_builder *builder;
    cupric_status status = cupric_builder_create(stream, &builder);
    return status == CUPRIC_OK ? builder_wrap(where->state, builder, borrowed_stream_owner(where), NULL)
                               : raise_status(where->state, status);
}

/* Takes over `callbacks`, which the capture already refers to, and so must leak if it cannot be kept. */
static PyObject *keep_callbacks(PyObject *self, PyObject *callbacks) {
    if (PyList_Append(callbacks_of(self), callbacks) < 0)
        return NULL;
    Py_DECREF(callbacks);
    Py_RETURN_NONE;
}

static PyObject *begin_building(PyObject *self, ARGUMENTS) {
    static const char *const modes[] = {[CUPRIC_CAPTURE_RELAXED] = "relaxed",
                                        [CUPRIC_CAPTURE_THREAD_LOCAL] = "thread_local",
                                        [CUPRIC_CAPTURE_GLOBAL] = "global"};
    BIND("begin_building", 1, 1, "mode");
    SCOPE(as_core(self)->state);
    const char *name = is_given(bound[0]) ? core_text(bound[0], "mode") : modes[0];
    if (!name)
        return NULL;
    cupric_capture_mode mode = 0;
    while (mode < COUNT_OF(modes) && strcmp(modes[mode], name) != 0)
        mode++;
    if (mode == COUNT_OF(modes))
        return PyErr_Format(PyExc_ValueError,
                            "Unsupported build mode %R; it must be 'relaxed', 'thread_local' or 'global'",
                            bound[0]);
    cupric_builder *builder = borrow_self(&here, self);
    return !builder || FAILS(cupric_builder_begin(builder, mode)) ? NULL : Py_NewRef(self);
}

static PyObject *end_building(PyObject *self, PyObject *unused UNUSED) {
    SCOPE(as_core(self)->state);
    cupric_builder *builder = borrow_self(&here, self);
    return !builder || FAILS(cupric_builder_end(builder)) ? NULL : Py_NewRef(self);
}

static PyObject *complete(PyObject *self, ARGUMENTS) {
    BIND("complete", 1, 1, "options");
    SCOPE(as_core(self)->state);
    cupric_graph_options options = {.struct_size = sizeof options};
    if (is_given(bound[0])) {
        PyObject *settings = core_settings(bound[0], "GraphCompleteOptions", NULL), *stream;
        bool ok = settings && PyArg_ParseTuple(settings, "IO", &options.flags, &stream) &&
                  (stream == Py_None || (options.upload_stream = borrow_stream(&here, stream)));
        Py_XDECREF(settings);
        if (!ok)
            return NULL;
    }
    cupric_builder *builder = borrow_self(&here, self);
    cupric_graph *graph;
    return !builder || FAILS(cupric_graph_create(builder, &options, &graph)) ? NULL : graph_wrap(self, graph);
}

static PyObject *debug_dot_print(PyObject *self, ARGUMENTS) {
    BIND("debug_dot_print", 2, 2, "path", "options");
    SCOPE(as_core(self)->state);
    unsigned flags;
    PyObject *path;
    if (core_flags(bound[1], "GraphDebugPrintOptions", &flags) || !(path = core_path(bound[0], "path")))
        return NULL;
    cupric_builder *builder = borrow_self(&here, self);
    bool failed = !builder || FAILS(cupric_builder_print(builder, PyBytes_AS_STRING(path), flags));
    Py_DECREF(path);
    return NONE_UNLESS(failed);
}

static PyObject *split(PyObject *self, ARGUMENTS) {
    BIND("split", 1, 0, "count");
    SCOPE(as_core(self)->state);
    int count;
    if (core_int(bound[0], "count", &count))
        return NULL;
    if (count < 2)
        return PyErr_Format(PyExc_ValueError, "a graph builder splits into two or more, not %d", count);
    cupric_builder *builder = borrow_self(&here, self), *branch;
    PyObject *all = builder ? PyTuple_New(count) : NULL;
    for (int i = 0; all && i < count; i++) {
        PyObject *made = i == 0 ? Py_NewRef(self)
                         : FAILS(cupric_builder_split(builder, &branch))
                             ? NULL
                             : builder_wrap(here.state, branch, NULL, self);
        PyTuple_SET_ITEM(all, i, made);
        if (!made)
            Py_CLEAR(all);
    }
    return all;
}

static int join_one(PyObject *root, PyObject *other) {
    SCOPE(as_core(root)->state);
    cupric_builder *builder = borrow_self(&here, root), *branch = builder ? borrow_self(&here, other) : NULL;
    return !branch || FAILS(cupric_builder_join(builder, branch)) ? -1 : 0;
}

static PyObject *join(PyObject *type, PyObject *const *args, Py_ssize_t count) {
    PyObject *root = NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!Py_IS_TYPE(args[i], (PyTypeObject *)type))
            return PyErr_Format(PyExc_TypeError, "only GraphBuilder objects can be joined, not %s",
                                Py_TYPE(args[i])->tp_name);
        if (!core_open(args[i]))
            return NULL;
        if (!root || !cupric_builder_is_branch(as_core(args[i])->pointer))
            root = args[i];
    }
    if (count < 2)
        return PyErr_Format(PyExc_ValueError, "joining takes at least two graph builders");
    /* None is closed until all are joined, so a failure can be mended. */
    for (Py_ssize_t i = 0; i < count; i++)
        if (args[i] != root && join_one(root, args[i]))
            return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (args[i] != root)
            Py_DECREF(core_close(args[i], NULL));
    return Py_NewRef(root);
}

static PyObject *embed(PyObject *self, ARGUMENTS) {
    BIND("embed", 1, 0, "child");
    SCOPE(as_core(self)->state);
    cupric_builder *builder = borrow_self(&here, self);
    cupric_builder *child = builder ? borrow(&here, here.state->graph_builder, bound[0], "child") : NULL;
    if (!child || FAILS(cupric_builder_embed(builder, child)))
        return NULL;
    PyObject *callbacks = callbacks_of(bound[0]);
    return PyList_GET_SIZE(callbacks) ? keep_callbacks(self, Py_NewRef(callbacks)) : Py_NewRef(Py_None);
}

static PyObject *callback(PyObject *self, ARGUMENTS) {
    BIND("callback", 1, 2, "fn", "user_data");
    SCOPE(as_core(self)->state);
    cupric_builder *builder = borrow_self(&here, self);
    void *call;
    PyObject *keeper = builder ? host_call_create(bound[0], bound[1], &call) : NULL;
    if (keeper && FAILS(cupric_builder_callback(builder, host_call_run, call, NULL)))
        Py_CLEAR(keeper);
    return keeper ? keep_callbacks(self, keeper) : NULL;
}

static PyObject *get_stream(PyObject *self, void *unused UNUSED) {
    return core_open(self) ? Py_NewRef(as_core(self)->kept[BUILDER_STREAM]) : NULL;
}

static PyObject *stream_protocol(PyObject *self, PyObject *unused UNUSED) {
    const cupric_builder *builder = core_open(self);
    return builder ? Py_BuildValue("(iN)", 0,
                                   PyLong_FromVoidPtr(cupric_stream_handle(cupric_builder_stream(builder))))
                   : NULL;
}

static PyObject *get_is_building(PyObject *self, void *unused UNUSED) {
    SCOPE(as_core(self)->state);
    const cupric_builder *builder = borrow_self(&here, self);
    bool is_building;
    return !builder || FAILS(cupric_stream_is_capturing(cupric_builder_stream(builder), &is_building))
               ? NULL
               : PyBool_FromLong(is_building);
}

static PyObject *get_is_join_required(PyObject *self, void *unused UNUSED) {
    const cupric_builder *builder = core_open(self);
    return builder ? PyBool_FromLong(cupric_builder_is_branch(builder)) : NULL;
}

static PyMethodDef methods[] = {
    CALL("begin_building", begin_building, "$self, mode='relaxed'",
         "From now on, work given to the builder is recorded and does not run. Returns the builder."),
    PLAIN("end_building", end_building, "Ends that for good. Returns the builder."),
    CALL("complete", complete, "$self, options=None", "A Graph of the finished capture."),
    CALL("debug_dot_print", debug_dot_print, "$self, path, options=None",
         "Writes the finished capture as a DOT file."),
    CALL("split", split, "$self, count",
         "This builder and count - 1 new ones, for branches that may run at once."),
    {"join", METHOD(join), METH_FASTCALL | METH_CLASS,
     "join($type, /, *graph_builders)\n--\n\nReturns the one that goes on after all, and closes the others."},
    CALL("embed", embed, "$self, child", "Records a copy of another builder's finished capture."),
    CALL("callback", callback, "$self, fn, *, user_data=None",
         "Records a call of a Python or ctypes function, which must not use CUDA."),
    PLAIN("close", core_close, "Gives the builder up, and abandons a capture that has not ended."),
    PLAIN("__cuda_stream__", stream_protocol, "The protocol's version, 0, and the stream's address."),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("stream", get_stream, 0),
    GETTER("is_building", get_is_building, 0),
    GETTER("is_join_required", get_is_join_required, 0),
    GETTER("is_closed", core_get_is_closed, 0),
    {0},
};

const core_class graph_builder_class = {
    "cupric.core.graph.GraphBuilder",
    "Device.create_graph_builder() gives a stream whose work is captured.",
    .slots = (PyType_Slot[]){{Py_tp_methods, methods}, {Py_tp_getset, getters}, {0}},
};
