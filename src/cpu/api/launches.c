/* Launching kernels and host functions. */
#include "cpu/api/entry.h"
#include "cpu/stream/stream.h"
#include "cpu/work/host_action.h"
#include "cpu/work/kernel_action.h"
#include "cpu/work/task.h"

CUresult cpu_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                              void **extra) {
    CU_REQUIRE(config);
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(config->hStream, &queue));
    CU_TRY(kernel_launch_action(config, stream_context(queue), queue->priority, handle, arguments, extra,
                                &work));
    return stream_submit(queue, work);
}

CUresult cpu_cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            CUstream queue, void **arguments, void **extra) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, queue, NULL, 0};
    return cpu_cuLaunchKernelEx(&config, handle, arguments, extra);
}

CUresult cpu_cuLaunchCooperativeKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                       unsigned block_x, unsigned block_y, unsigned block_z,
                                       unsigned shared_bytes, CUstream queue, void **arguments) {
    CUlaunchAttribute together = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,   block_y,
                             block_z, shared_bytes, queue,  &together, 1};
    return cpu_cuLaunchKernelEx(&config, handle, arguments, NULL);
}

CUresult cpu_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(host_action(function, data, &work));
    return stream_submit(queue, work);
}

/* The mode only chooses how NVIDIA's driver waits until the function can run, so it changes nothing here. */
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
    CU_TRY(callback_action(callback, handle, data, &work));
    WORK_LOCKED;
    return stream_run(queue, work, false);
}
