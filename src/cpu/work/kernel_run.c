#include "cpu/work/kernel_run.h"

#include "cpu/code/ptx_result.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/heap.h"
#include "cpu/process/interrupt.h"
#include "cpu/work/task.h"

#include <string.h>

typedef struct {
    const context *ctx;
    const task *running;
    interrupt_watch interrupts;
} watcher;

static const char *reason_to_stop(void *argument) {
    watcher *self = argument;
    if (self->ctx->faulted)
        return "because its context has failed";
    return interrupt_poll(&self->interrupts) ? INTERRUPT_REASON : task_reason_to_stop(self->running);
}

CUresult kernel_run(const function *self, const launch_shape *shape, unsigned char *parameters,
                    const context *ctx) {
    watcher watch = {.ctx = ctx, .running = task_current()};
    ptx_launch launch = {.program = self->program,
                         .kernel = self->code,
                         .cooperative = shape->cooperative,
                         .dynamic_shared_bytes = shape->shared_bytes,
                         .parameters = parameters,
                         .variable_addresses = self->variable_addresses,
                         .memory = &address_space_for_kernels,
                         .heap = context_heap(function_context(self)),
                         .host_threads = ctx->device->cores,
                         .poll = reason_to_stop,
                         .watcher = &watch};
    memcpy(launch.grid, shape->grid, sizeof launch.grid);
    memcpy(launch.block, shape->block, sizeof launch.block);
    /* The function's attributes may have changed since the launch was checked. If they no longer suit it, the
     * launch keeps the cluster that it named. */
    if (function_check_cluster(self, shape, launch.cluster) != CUDA_SUCCESS)
        memcpy(launch.cluster, shape->cluster, sizeof launch.cluster);
    CUresult result = result_from_ptx(ptx_run(&launch));
    interrupt_end(&watch.interrupts);
    return result;
}
