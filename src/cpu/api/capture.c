/* Capturing a stream's work into a graph. */
#include "cpu/graph/capture.h"
#include "cpu/api/entry.h"
#include "cpu/graph/graph.h"
#include "cpu/process/thread_state.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"

static CUresult check_mode(CUstreamCaptureMode mode) {
    return (unsigned)mode > CU_STREAM_CAPTURE_MODE_RELAXED ? CU_INVALID("%d is not a capture mode", (int)mode)
                                                           : CUDA_SUCCESS;
}

/* A null `target` asks for a new graph. */
static CUresult begin(stream *queue, graph *target, CUstreamCaptureMode mode) {
    CU_TRY(check_mode(mode));
    if (queue->order == ORDER_LEGACY)
        return CU_FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot capture");
    if (queue->captured.into || (target && target->is_capturing))
        return CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "the stream or the graph is in a capture already");
    CU_TRY(stream_check_alive(queue));
    return capture_begin(&queue->captured, stream_context(queue), queue->order, target, mode);
}

CUresult cpu_cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    WORK_LOCKED;
    return begin(queue, NULL, mode);
}

CUresult cpu_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph_handle, const CUgraphNode *after,
                                         const CUgraphEdgeData *data, size_t count,
                                         CUstreamCaptureMode mode) {
    HELD stream *queue = NULL;
    graph *target;
    CU_TRY(stream_acquire(handle, &queue));
    WORK_LOCKED;
    CU_TRY(graph_find(graph_handle, &target));
    if (target->base.owner)
        return CU_UNSUPPORTED("the CPU device cannot capture into a child graph");
    CU_TRY(graph_check_nodes(target, after, count));
    CU_TRY(begin(queue, target, mode));
    CUresult result = capture_update_dependencies(&queue->captured, after, data, count, false);
    if (result != CUDA_SUCCESS)
        capture_leave(&queue->captured);
    return result;
}

static CUresult check_capturing(const stream *queue) {
    return queue->captured.into ? CUDA_SUCCESS
                                : CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
}

CUresult cpu_cuStreamEndCapture(CUstream handle, CUgraph *graph_handle) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (graph_handle)
        *graph_handle = NULL;
    WORK_LOCKED;
    CU_TRY(check_capturing(queue));
    return capture_end(&queue->captured, graph_handle);
}

#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

CUresult cpu_cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                    CUgraph *graph_handle, const CUgraphNode **nodes,
                                    const CUgraphEdgeData **data, size_t *count) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_REQUIRE(status);
    if (data && !nodes)
        return CU_INVALID("the edges' data is asked for without their nodes");
    WORK_LOCKED;
    if (queue->order == ORDER_LEGACY)
        CU_TRY(capture_check_legacy_query(stream_context(queue)));
    const capture_point *point = &queue->captured;
    *status = capture_status(point->into);
    bool active = *status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    GIVE(id, active ? capture_id(point->into) : 0);
    GIVE(graph_handle, active ? capture_graph(point->into) : NULL);
    GIVE(nodes, active ? point->nodes.items : NULL);
    GIVE(data, active ? point->data.items : NULL);
    GIVE(count, active ? point->nodes.count : 0);
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    return cpu_cuStreamGetCaptureInfo(handle, status, NULL, NULL, NULL, NULL, NULL);
}

CUresult cpu_cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *nodes,
                                               const CUgraphEdgeData *data, size_t count, unsigned flags) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        return CU_INVALID("unknown flags 0x%x", flags);
    WORK_LOCKED;
    CU_TRY(check_capturing(queue));
    return capture_update_dependencies(&queue->captured, nodes, data, count,
                                       flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

CUresult cpu_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CU_REQUIRE(mode);
    CU_TRY(check_mode(*mode));
    CUstreamCaptureMode before = this_thread.capture_mode;
    this_thread.capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
