/* Instantiating, updating and launching graphs. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/graph/executable.h"
#include "cpu/graph/graph.h"
#include "cpu/graph/update.h"
#include "cpu/stream/graph_launch.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"

static CUresult check_flags(unsigned long long flags) {
    if (flags >= 2ull * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
        return CU_INVALID("unknown instantiation flags 0x%llx", flags);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return CU_UNSUPPORTED("a kernel on the CPU device cannot launch a graph");
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph_handle,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
    HELD context *current = NULL;
    graph *source;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    CU_REQUIRE(parameters);
    parameters->hErrNode_out = NULL;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    CU_TRY(check_flags(parameters->flags));
    WORK_LOCKED;
    CU_TRY(capture_check_unsafe_call_locked());
    CU_TRY(graph_find(graph_handle, &source));
    return executable_create(source, parameters, handle);
}

CUresult cpu_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph source, unsigned long long flags) {
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        return CU_INVALID("uploading needs the stream that cuGraphInstantiateWithParams takes");
    return cpu_cuGraphInstantiateWithParams(handle, source, &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags});
}

CUresult cpu_cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags) {
    executable *named;
    CU_REQUIRE(flags);
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    *flags = named->flags;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphExecDestroy(CUgraphExec handle) {
    WORK_LOCKED;
    CU_TRY(capture_check_unsafe_call_locked());
    return executable_destroy(handle);
}

CUresult cpu_cuGraphExecUpdate(CUgraphExec handle, CUgraph graph_handle,
                               CUgraphExecUpdateResultInfo *report) {
    executable *named;
    CU_REQUIRE(report);
    *report = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    CU_TRY(graph_update(named->copy, graph_handle, report));
    report->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return CUDA_SUCCESS;
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode original, node **found) {
    CU_TRY(executable_find_node(handle, original, found));
    if (node_type(*found) > CU_GRAPH_NODE_TYPE_MEMSET)
        return CU_INVALID("only a kernel, a copy or a memset can be disabled");
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned enabled) {
    node *found;
    WORK_LOCKED;
    CU_TRY(find_switchable(handle, original, &found));
    found->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned *enabled) {
    node *found;
    CU_REQUIRE(enabled);
    WORK_LOCKED;
    CU_TRY(find_switchable(handle, original, &found));
    *enabled = !found->disabled;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    HELD stream *queue = NULL;
    executable *named;
    CU_TRY(stream_acquire(stream_handle, &queue));
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    return stream_upload_graph(queue, named);
}

CUresult cpu_cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
    HELD stream *queue = NULL;
    executable *named;
    CU_TRY(stream_acquire(stream_handle, &queue));
    WORK_LOCKED;
    CU_TRY(executable_find(handle, &named));
    return stream_launch_graph(queue, named);
}
