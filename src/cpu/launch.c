/* Checking a launch, gathering its arguments, and handing it to a stream. */
#include "cpu/device.h"
#include "cpu/entry.h"
#include "cpu/function.h"
#include "cpu/region.h"
#include "cpu/stream.h"

#include <stdlib.h>
#include <string.h>

static CUresult gather_from_pointers(const ptx_kernel *kernel, void **arguments, unsigned char *packed) {
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        if (!arguments || !arguments[i])
            return CU_INVALID("the kernel has %zu parameters, and no argument was given for index %zu",
                              kernel->parameters.count, i);
        memcpy(packed + kernel->parameters.items[i].offset, arguments[i], kernel->parameters.items[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult gather_from_buffer(const ptx_kernel *kernel, void **extra, unsigned char *packed) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CU_INVALID("%p is not a key for `extra`", extra[0]);
    }
    size_t given = buffer && size ? *size : 0;
    if (given < kernel->parameter_bytes)
        return CU_INVALID("the kernel takes %u bytes of arguments, and `extra` gives %zu",
                          kernel->parameter_bytes, given);
    if (given)
        memcpy(packed, buffer, kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

typedef struct {
    const function *code;
    launch_shape shape;
    unsigned char *parameters;
} launch_job;

static CUresult run_launch(void *argument) {
    static const atomic_bool never;
    const launch_job *job = argument;
    return function_run(job->code, &job->shape, job->parameters, &never);
}

CUresult cpu_cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            CUstream stream, void **arguments, void **extra) {
    HELD context *where = NULL;
    HELD function *named = NULL;
    CU_TRY(stream_acquire_context(stream, &where));
    CU_TRY(function_acquire(handle, where, &named));
    launch_job launch = {
        named, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {0}, shared_bytes, false}, NULL};
    CU_TRY(function_check_shape(named, &launch.shape));
    if (arguments && extra)
        return CU_INVALID("arguments are given both in `kernelParams` and in `extra`");
    launch.parameters = calloc(named->code->parameter_bytes + 1, 1);
    if (!launch.parameters)
        return CU_NO_MEMORY();
    CUresult result = extra ? gather_from_buffer(named->code, extra, launch.parameters)
                            : gather_from_pointers(named->code, arguments, launch.parameters);
    if (result == CUDA_SUCCESS)
        result = stream_submit(stream, run_launch, &launch);
    free(launch.parameters);
    return result;
}
