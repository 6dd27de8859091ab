#include "cpu/work/host_action.h"

#include "cpu/process/thread_state.h"

#include <pthread.h>

typedef struct {
    action base;
    CUstreamCallback callback; /* or else the node's function runs */
    CUstream stream;
} host_call;

static CUresult run_host_call(const action *self, context *ctx) {
    const host_call *call = (const host_call *)self;
    pthread_mutex_lock(&ctx->host_function_lock);
    this_thread.in_callback = true;
    if (call->callback)
        call->callback(call->stream, context_check(ctx), self->node.host.userData);
    else
        self->node.host.fn(self->node.host.userData);
    this_thread.in_callback = false;
    pthread_mutex_unlock(&ctx->host_function_lock);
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

CUresult callback_action(CUstreamCallback callback, CUstream handle, void *data, action **made) {
    CU_TRY(create(data, made));
    host_call *call = (host_call *)*made;
    call->base.runs_after_fault = true;
    call->callback = callback;
    call->stream = handle;
    return CUDA_SUCCESS;
}
