/* The runtime's streams and events, and running what a stream captured. */
#include "runtime/runtime.h"

#include <stdlib.h>

typedef struct {
    cudaStreamCallback_t function;
    void *data;
} closure;

static void run_callback(CUstream stream, CUresult status, void *own) {
    closure called = *(closure *)own;
    free(own);
    called.function(stream, (cudaError_t)status, called.data);
}

static CUresult add_callback(CUstream stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
    CU_REQUIRE(callback);
    closure *own = malloc(sizeof *own);
    if (!own)
        return CU_NO_MEMORY();
    *own = (closure){callback, data};
    CUresult result = cpu_cuStreamAddCallback(stream, run_callback, own, flags);
    if (result != CUDA_SUCCESS)
        free(own);
    return result;
}

CONTEXT_CALL(cudaStreamCreate, (CUstream * stream), cpu_cuStreamCreate(stream, 0))
CONTEXT_CALL(cudaStreamCreateWithFlags, (CUstream * stream, unsigned flags),
             cpu_cuStreamCreate(stream, flags))
CONTEXT_CALL(cudaStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority),
             cpu_cuStreamCreateWithPriority(stream, flags, priority))
CONTEXT_CALL(cudaStreamDestroy, (CUstream stream), cpu_cuStreamDestroy(stream))
CONTEXT_CALL(cudaStreamQuery, (CUstream stream), cpu_cuStreamQuery(stream))
CONTEXT_CALL(cudaStreamSynchronize, (CUstream stream), cpu_cuStreamSynchronize(stream))
CONTEXT_CALL(cudaStreamGetFlags, (CUstream stream, unsigned *flags), cpu_cuStreamGetFlags(stream, flags))
CONTEXT_CALL(cudaStreamGetPriority, (CUstream stream, int *priority),
             cpu_cuStreamGetPriority(stream, priority))
CONTEXT_CALL(cudaStreamGetId, (CUstream stream, unsigned long long *id), cpu_cuStreamGetId(stream, id))
CONTEXT_CALL(cudaStreamGetDevice, (CUstream stream, int *device), cpu_cuStreamGetDevice(stream, device))
CONTEXT_CALL(cudaStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
             cpu_cuStreamWaitEvent(stream, event, flags))
CONTEXT_CALL(cudaStreamAddCallback,
             (CUstream stream, cudaStreamCallback_t callback, void *data, unsigned flags),
             add_callback(stream, callback, data, flags))
CONTEXT_CALL(cudaLaunchHostFunc, (CUstream stream, cudaHostFn_t function, void *data),
             cpu_cuLaunchHostFunc(stream, function, data))

CONTEXT_CALL(cudaEventCreate, (CUevent * event), cpu_cuEventCreate(event, 0))
CONTEXT_CALL(cudaEventCreateWithFlags, (CUevent * event, unsigned flags), cpu_cuEventCreate(event, flags))
CONTEXT_CALL(cudaEventDestroy, (CUevent event), cpu_cuEventDestroy(event))
CONTEXT_CALL(cudaEventRecord, (CUevent event, CUstream stream), cpu_cuEventRecord(event, stream))
CONTEXT_CALL(cudaEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
             cpu_cuEventRecordWithFlags(event, stream, flags))
CONTEXT_CALL(cudaEventQuery, (CUevent event), cpu_cuEventQuery(event))
CONTEXT_CALL(cudaEventSynchronize, (CUevent event), cpu_cuEventSynchronize(event))
CONTEXT_CALL(cudaEventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
             cpu_cuEventElapsedTime(milliseconds, start, end))

CONTEXT_CALL(cudaStreamBeginCapture, (CUstream stream, cudaStreamCaptureMode mode),
             cpu_cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
CONTEXT_CALL(cudaStreamEndCapture, (CUstream stream, CUgraph *graph), cpu_cuStreamEndCapture(stream, graph))
CONTEXT_CALL(cudaStreamIsCapturing, (CUstream stream, cudaStreamCaptureStatus *status),
             cpu_cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status))
DEVICE_CALL(cudaThreadExchangeStreamCaptureMode, (cudaStreamCaptureMode * mode),
            cpu_cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))
CONTEXT_CALL(cudaGraphInstantiate, (CUgraphExec * made, CUgraph graph, unsigned long long flags),
             cpu_cuGraphInstantiateWithFlags(made, graph, flags))
CONTEXT_CALL(cudaGraphInstantiateWithFlags, (CUgraphExec * made, CUgraph graph, unsigned long long flags),
             cpu_cuGraphInstantiateWithFlags(made, graph, flags))
CONTEXT_CALL(cudaGraphLaunch, (CUgraphExec executable, CUstream stream),
             cpu_cuGraphLaunch(executable, stream))
CONTEXT_CALL(cudaGraphExecDestroy, (CUgraphExec executable), cpu_cuGraphExecDestroy(executable))
CONTEXT_CALL(cudaGraphDestroy, (CUgraph graph), cpu_cuGraphDestroy(graph))
