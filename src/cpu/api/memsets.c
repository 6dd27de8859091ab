/* The driver's many ways to ask for a memset. */
#include "cpu/api/entry.h"
#include "cpu/stream/stream.h"
#include "cpu/work/memset_action.h"
#include "cpu/work/task.h"

/* `synchronous` is for the calls that take no stream. */
static CUresult submit(const CUDA_MEMSET_NODE_PARAMS_v2 *described, CUstream handle, bool synchronous) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (!described->width || !described->height)
        return CUDA_SUCCESS;
    CU_TRY(memset_action(described, &work));
    if (!synchronous)
        return stream_submit(queue, work);
    WORK_LOCKED;
    return stream_run(queue, work, memset_makes_caller_wait(work));
}

#define DESCRIBE(pitch, height) \
    (&(CUDA_MEMSET_NODE_PARAMS_v2){to, pitch, value, sizeof value, width, height, NULL})
#define MEMSETS(bits, type)                                                                                 \
    CUresult cpu_cuMemsetD##bits(CUdeviceptr to, type value, size_t width) {                                \
        return submit(DESCRIBE(0, 1), NULL, true);                                                          \
    }                                                                                                       \
    CUresult cpu_cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t width, CUstream handle) {        \
        return submit(DESCRIBE(0, 1), handle, false);                                                       \
    }                                                                                                       \
    CUresult cpu_cuMemsetD2D##bits(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height) { \
        return submit(DESCRIBE(pitch, height), NULL, true);                                                 \
    }                                                                                                       \
    CUresult cpu_cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,           \
                                          size_t height, CUstream handle) {                                 \
        return submit(DESCRIBE(pitch, height), handle, false);                                              \
    }
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
