/* The program's own functions, run in stream order. */
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/stream/stream.h"

typedef struct {
    action base;
    CUstreamCallback callback; /* or else the node's function runs */
    CUstream stream;
} host_call;

static CUresult run_host_call(const action *self, context *where) {
    const host_call *call = (const host_call *)self;
    pthread_mutex_lock(&where->host_turn);
    device_enter_callback(true);
    if (call->callback)
        call->callback(call->stream, context_check(where), self->node.host.userData);
    else
        self->node.host.fn(self->node.host.userData);
    device_enter_callback(false);
    pthread_mutex_unlock(&where->host_turn);
    return CUDA_SUCCESS;
}

static CUresult create(void *data, action **made) {
    static const object_type host_call_type = {.name = "host call", .size = sizeof(host_call)};
    CU_TRY(action_create(&host_call_type, CU_GRAPH_NODE_TYPE_HOST, made));
    (*made)->run = run_host_call;
    (*made)->node.host.userData = data;
    return CUDA_SUCCESS;
}

CUresult host_action(CUhostFn function, void *data, action **made) {
    CU_REQUIRE(function);
    CU_TRY(create(data, made));
    (*made)->node.host.fn = function;
    return CUDA_SUCCESS;
}

CUresult cpu_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(host_action(function, data, &work));
    return stream_submit(queue, work);
}

/* The mode only says how a driver's thread waits for the function's turn. */
CUresult cpu_cuLaunchHostFunc_v2(CUstream handle, CUhostFn function, void *data, unsigned mode) {
    if (mode > CU_HOST_TASK_SPINWAIT)
        return CU_INVALID("%u is not a mode of waiting for a host function", mode);
    return cpu_cuLaunchHostFunc(handle, function, data);
}

CUresult cpu_cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data, unsigned flags) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_REQUIRE(callback);
    CU_REQUIRE_ZERO(flags);
    CU_TRY(create(data, &work));
    work->runs_after_fault = true;
    ((host_call *)work)->callback = callback;
    ((host_call *)work)->stream = handle;
    WORK_LOCKED;
    return stream_run(queue, work, false);
}
