/* Streams and events, and running what a stream captured. */
#include "runtime/entry.h"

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

static cudaError_t add_callback(CUstream stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
    RT_REQUIRE(callback);
    closure *own = malloc(sizeof *own);
    if (!own)
        return RT_FAIL(cudaErrorMemoryAllocation, "%s is out of host memory", driver_name());
    *own = (closure){callback, data};
    cudaError_t result = driver_cuStreamAddCallback(stream, run_callback, own, flags);
    if (result != cudaSuccess)
        free(own);
    return result;
}

CONTEXT_CALL(cudaStreamCreate, (CUstream * stream), driver_cuStreamCreate(stream, 0))
CONTEXT_CALL(cudaStreamCreateWithFlags, (CUstream * stream, unsigned flags),
             driver_cuStreamCreate(stream, flags))
CONTEXT_CALL(cudaStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority),
             driver_cuStreamCreateWithPriority(stream, flags, priority))
CONTEXT_CALL(cudaStreamDestroy, (CUstream stream), driver_cuStreamDestroy(stream))
CONTEXT_CALL(cudaStreamQuery, (CUstream stream), driver_cuStreamQuery(stream))
CONTEXT_CALL(cudaStreamSynchronize, (CUstream stream), driver_cuStreamSynchronize(stream))
CONTEXT_CALL(cudaStreamGetFlags, (CUstream stream, unsigned *flags), driver_cuStreamGetFlags(stream, flags))
CONTEXT_CALL(cudaStreamGetPriority, (CUstream stream, int *priority),
             driver_cuStreamGetPriority(stream, priority))
CONTEXT_CALL(cudaStreamGetId, (CUstream stream, unsigned long long *id), driver_cuStreamGetId(stream, id))
CONTEXT_CALL(cudaStreamGetDevice, (CUstream stream, int *device), driver_cuStreamGetDevice(stream, device))
CONTEXT_CALL(cudaStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
             driver_cuStreamWaitEvent(stream, event, flags))
CONTEXT_CALL(cudaStreamAddCallback,
             (CUstream stream, cudaStreamCallback_t callback, void *data, unsigned flags),
             add_callback(stream, callback, data, flags))
CONTEXT_CALL(cudaLaunchHostFunc, (CUstream stream, cudaHostFn_t function, void *data),
             driver_cuLaunchHostFunc(stream, function, data))

CONTEXT_CALL(cudaEventCreate, (CUevent * event), driver_cuEventCreate(event, 0))
CONTEXT_CALL(cudaEventCreateWithFlags, (CUevent * event, unsigned flags), driver_cuEventCreate(event, flags))
CONTEXT_CALL(cudaEventDestroy, (CUevent event), driver_cuEventDestroy(event))
CONTEXT_CALL(cudaEventRecord, (CUevent event, CUstream stream), driver_cuEventRecord(event, stream))
CONTEXT_CALL(cudaEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
             driver_cuEventRecordWithFlags(event, stream, flags))
CONTEXT_CALL(cudaEventQuery, (CUevent event), driver_cuEventQuery(event))
CONTEXT_CALL(cudaEventSynchronize, (CUevent event), driver_cuEventSynchronize(event))
CONTEXT_CALL(cudaEventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
             driver_cuEventElapsedTime(milliseconds, start, end))

CONTEXT_CALL(cudaStreamBeginCapture, (CUstream stream, cudaStreamCaptureMode mode),
             driver_cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
CONTEXT_CALL(cudaStreamEndCapture, (CUstream stream, CUgraph *graph),
             driver_cuStreamEndCapture(stream, graph))
CONTEXT_CALL(cudaStreamIsCapturing, (CUstream stream, cudaStreamCaptureStatus *status),
             driver_cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status))
DEVICE_CALL(cudaThreadExchangeStreamCaptureMode, (cudaStreamCaptureMode * mode),
            driver_cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))
CONTEXT_CALL(cudaGraphInstantiate, (CUgraphExec * made, CUgraph graph, unsigned long long flags),
             driver_cuGraphInstantiateWithFlags(made, graph, flags))
CONTEXT_CALL(cudaGraphInstantiateWithFlags, (CUgraphExec * made, CUgraph graph, unsigned long long flags),
             driver_cuGraphInstantiateWithFlags(made, graph, flags))
CONTEXT_CALL(cudaGraphLaunch, (CUgraphExec executable, CUstream stream),
             driver_cuGraphLaunch(executable, stream))
CONTEXT_CALL(cudaGraphExecDestroy, (CUgraphExec executable), driver_cuGraphExecDestroy(executable))
CONTEXT_CALL(cudaGraphDestroy, (CUgraph graph), driver_cuGraphDestroy(graph))
