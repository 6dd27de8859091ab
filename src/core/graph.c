#include "base/options.h"
#include "core/builder.h"

#include <pthread.h>
#include <stdlib.h>

_Static_assert((int)CUPRIC_GRAPH_AUTO_FREE == CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH &&
                   (int)CUPRIC_GRAPH_DEVICE_LAUNCH == CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH &&
                   (int)CUPRIC_GRAPH_NODE_PRIORITY == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
               "these flags are the driver's");

struct cupric_graph {
    refcount references;
    pthread_mutex_t lock;
    CUgraphExec handle;
    CUcontext context;
    retained_list *retained;
    /* After the latest launch, which follows all earlier ones. Only for a graph with callbacks. */
    cupric_event *finished;
};

static cupric_status instantiate(cupric_graph *graph, const capture *made,
                                 const cupric_graph_options *options) {
    graph->context = made->context;
    graph->retained = retained_list_retain(made->retained);
    context_guard in_context;
    TRY(context_guard_begin(made->context, &in_context));
    TRY(context_guard_end(in_context,
                          call_cuGraphInstantiateWithFlags(&graph->handle, made->graph, options->flags)));
    return options->upload_stream ? cupric_graph_upload(graph, options->upload_stream) : CUPRIC_OK;
}

cupric_status cupric_graph_create(cupric_builder *builder, const cupric_graph_options *options,
                                  cupric_graph **graph) {
    REQUIRE(graph);
    cupric_graph_options known;
    TRY(READ_OPTIONS(cupric_graph_options, options, &known));
    if (known.flags &
        ~(unsigned)(CUPRIC_GRAPH_AUTO_FREE | CUPRIC_GRAPH_DEVICE_LAUNCH | CUPRIC_GRAPH_NODE_PRIORITY))
        return FAIL(CUPRIC_UNSUPPORTED, "unknown graph flags %#x", known.flags);
    const capture *finished;
    TRY(builder_lock_finished(builder, &finished));
    cupric_graph *made = malloc(sizeof *made);
    if (made)
        *made = (cupric_graph){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    cupric_status status = made ? instantiate(made, finished, &known) : FAIL_NO_MEMORY();
    builder_unlock(builder);
    if (status == CUPRIC_OK)
        *graph = made;
    else
        cupric_graph_release(made);
    return status;
}

cupric_graph *cupric_graph_retain(cupric_graph *graph) {
    refcount_retain(&graph->references);
    return graph;
}

/* Waits for `finished`, and releases what the launches before it could use. */
static void retire(retained_list *retained, cupric_event *finished) {
    if (finished)
        RELEASE(cupric_event_sync(finished));
    cupric_event_release(finished);
    retained_list_release(retained);
}

void cupric_graph_release(cupric_graph *graph) {
    if (!graph || !refcount_release(&graph->references))
        return;
    if (graph->handle)
        RELEASE_IN(graph->context, call_cuGraphExecDestroy(graph->handle));
    retire(graph->retained, graph->finished);
    free(graph);
}

static const char *reason_for(CUgraphExecUpdateResult result) {
#define REASON(name)      \
    if (result == (name)) \
        return #name;
    CUgraphExecUpdateResult_VALUES(REASON)
#undef REASON
        return "an unknown reason";
}

static cupric_status update(cupric_graph *graph, CUgraph source) {
    CUgraphExecUpdateResultInfo outcome = {0};
    cupric_status status = call_cuGraphExecUpdate(graph->handle, source, &outcome);
    if (driver_gave(status, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE))
        error_record(cupric_error_code(), "%s, because of %s", cupric_error_message(),
                     reason_for(outcome.result));
    return status;
}

cupric_status cupric_graph_update(cupric_graph *graph, cupric_builder *builder) {
    REQUIRE(graph);
    const capture *source;
    TRY(builder_lock_finished(builder, &source));
    pthread_mutex_lock(&graph->lock);
    retained_list *earlier = NULL;
    cupric_event *finished = NULL;
    context_guard in_context;
    cupric_status status = context_guard_begin(graph->context, &in_context);
    if (status == CUPRIC_OK &&
        (status = context_guard_end(in_context, update(graph, source->graph))) == CUPRIC_OK) {
        earlier = graph->retained;
        finished = graph->finished;
        graph->retained = retained_list_retain(source->retained);
        graph->finished = NULL;
    }
    pthread_mutex_unlock(&graph->lock);
    builder_unlock(builder);
    retire(earlier, finished);
    return status;
}

static cupric_status upload(cupric_graph *graph, cupric_stream *stream) {
    return call_cuGraphUpload(graph->handle, stream->handle);
}

static cupric_status launch(cupric_graph *graph, cupric_stream *stream) {
    TRY(call_cuGraphLaunch(graph->handle, stream->handle));
    if (!retained_list_has_callbacks(graph->retained))
        return CUPRIC_OK;
    cupric_event *earlier = graph->finished;
    /* The graph has been launched. Without an event to tell when its callbacks are over, wait for them here.
     */
    if (cupric_stream_mark(stream, 0, &graph->finished) != CUPRIC_OK)
        return call_cuStreamSynchronize(stream->handle);
    cupric_event_release(earlier);
    return CUPRIC_OK;
}

static cupric_status queue(cupric_graph *graph, cupric_stream *stream,
                           cupric_status (*action)(cupric_graph *, cupric_stream *)) {
    REQUIRE(graph);
    REQUIRE(stream);
    context_guard in_context;
    TRY(stream_guard_begin(stream, &in_context));
    pthread_mutex_lock(&graph->lock);
    cupric_status status = action(graph, stream);
    pthread_mutex_unlock(&graph->lock);
    return context_guard_end(in_context, status);
}

cupric_status cupric_graph_upload(cupric_graph *graph, cupric_stream *stream) {
    return queue(graph, stream, upload);
}

cupric_status cupric_graph_launch(cupric_graph *graph, cupric_stream *stream) {
    return queue(graph, stream, launch);
}

void *cupric_graph_handle(const cupric_graph *graph) {
    return graph->handle;
}
