#include "core/builder.h"
#include "core/options.h"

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
    keepsakes *kept;
    /* After the latest launch, which follows all earlier ones. Only for a graph with callbacks. */
    cupric_event *finished;
};

static cupric_status instantiate(cupric_graph *graph, const capture *made,
                                 const cupric_graph_options *options) {
    graph->context = made->context;
    graph->kept = keepsakes_retain(made->kept);
    visit stay;
    TRY(visit_begin(made->context, &stay));
    TRY(visit_end(stay, call_cuGraphInstantiateWithFlags(&graph->handle, made->graph, options->flags)));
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
    TRY(builder_lend(builder, &finished));
    cupric_graph *made = malloc(sizeof *made);
    if (made)
        *made = (cupric_graph){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    cupric_status status = made ? instantiate(made, finished, &known) : FAIL_NO_MEMORY();
    builder_return(builder);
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

/* Lets go of what launches up to `finished` could use. */
static void retire(keepsakes *kept, cupric_event *finished) {
    if (finished)
        RELEASE(cupric_event_sync(finished));
    cupric_event_release(finished);
    keepsakes_release(kept);
}

void cupric_graph_release(cupric_graph *graph) {
    if (!graph || !refcount_release(&graph->references))
        return;
    if (graph->handle)
        RELEASE_IN(graph->context, call_cuGraphExecDestroy(graph->handle));
    retire(graph->kept, graph->finished);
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
    if (driver_said(status, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE))
        error_record(cupric_error_code(), "%s, because of %s", cupric_error_message(),
                     reason_for(outcome.result));
    return status;
}

cupric_status cupric_graph_update(cupric_graph *graph, cupric_builder *builder) {
    REQUIRE(graph);
    const capture *source;
    TRY(builder_lend(builder, &source));
    pthread_mutex_lock(&graph->lock);
    keepsakes *earlier = NULL;
    cupric_event *finished = NULL;
    visit stay;
    cupric_status status = visit_begin(graph->context, &stay);
    if (status == CUPRIC_OK && (status = visit_end(stay, update(graph, source->graph))) == CUPRIC_OK) {
        earlier = graph->kept;
        finished = graph->finished;
        graph->kept = keepsakes_retain(source->kept);
        graph->finished = NULL;
    }
    pthread_mutex_unlock(&graph->lock);
    builder_return(builder);
    retire(earlier, finished);
    return status;
}

static cupric_status upload(cupric_graph *graph, cupric_stream *stream) {
    return call_cuGraphUpload(graph->handle, stream->handle);
}

static cupric_status launch(cupric_graph *graph, cupric_stream *stream) {
    TRY(call_cuGraphLaunch(graph->handle, stream->handle));
    if (!keepsakes_have_callbacks(graph->kept))
        return CUPRIC_OK;
    cupric_event *earlier = graph->finished;
    /* The launch stands, so with no event to tell when its callbacks are over, it is waited for here. */
    if (cupric_stream_mark(stream, 0, &graph->finished) != CUPRIC_OK)
        return call_cuStreamSynchronize(stream->handle);
    cupric_event_release(earlier);
    return CUPRIC_OK;
}

static cupric_status queue(cupric_graph *graph, cupric_stream *stream,
                           cupric_status (*action)(cupric_graph *, cupric_stream *)) {
    REQUIRE(graph);
    REQUIRE(stream);
    visit stay;
    TRY(stream_visit(stream, &stay));
    pthread_mutex_lock(&graph->lock);
    cupric_status status = action(graph, stream);
    pthread_mutex_unlock(&graph->lock);
    return visit_end(stay, status);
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
