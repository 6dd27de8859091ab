/* Creating streams, asking about them and waiting for them; writing and awaiting values in them. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/device/limits.h"
#include "cpu/graph/capture.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"
#include "cpu/work/value_action.h"

CUresult cpu_cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return CU_INVALID("unknown stream flags 0x%x", flags);
    HELD stream *created = NULL;
    CU_TRY(stream_create(current, flags ? ORDER_NONE : ORDER_BLOCKING, clamp_priority(priority), &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamCreate(CUstream *handle, unsigned flags) {
    return cpu_cuStreamCreateWithPriority(handle, flags, LEAST_PRIORITY);
}

/* Work that is already in the stream still runs. */
CUresult cpu_cuStreamDestroy(CUstream handle) {
    return object_destroy(&stream_type, handle);
}

/* On a GPU, some queries invalidate a capture. */
static CUresult check_query(stream *self, bool is_safe_in_capture) {
    WORK_LOCKED;
    return is_safe_in_capture || !self->captured.into ? CUDA_SUCCESS : stream_check_not_capturing(self);
}

#define STREAM_GETTER(name, is_safe_in_capture, type, value)         \
    CUresult cpu_##name(CUstream handle, __typeof__(type) *answer) { \
        HELD stream *named = NULL;                                   \
        CU_TRY(stream_acquire(handle, &named));                      \
        CU_REQUIRE(answer);                                          \
        CU_TRY(check_query(named, is_safe_in_capture));              \
        *answer = (value);                                           \
        return CUDA_SUCCESS;                                         \
    }
STREAM_GETTER(cuStreamGetFlags, false, unsigned, named->order == ORDER_NONE ? CU_STREAM_NON_BLOCKING : 0)
STREAM_GETTER(cuStreamGetPriority, true, int, named->priority)
STREAM_GETTER(cuStreamGetId, false, unsigned long long, (uintptr_t)named->base.handle)
STREAM_GETTER(cuStreamGetDevice, false, CUdevice, stream_context(named)->device->ordinal)
STREAM_GETTER(cuStreamGetCtx, true, CUcontext, stream_context(named)->base.handle)

CUresult cpu_cuStreamGetCtx_v2(CUstream handle, CUcontext *owner, CUgreenCtx *green) {
    CUcontext found;
    CU_TRY(cpu_cuStreamGetCtx(handle, &found));
    if (owner)
        *owner = found;
    if (green)
        *green = NULL;
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamQuery(CUstream handle) {
    HELD stream *named = NULL;
    CU_TRY(stream_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(stream_check_not_capturing(named));
    CU_TRY(capture_check_unsafe_call_locked());
    bool done =
        named->order == ORDER_LEGACY ? tasks_poll(stream_context(named), true) : task_poll(named->tail);
    return done ? context_check(stream_context(named)) : CUDA_ERROR_NOT_READY;
}

CUresult cpu_cuStreamSynchronize(CUstream handle) {
    HELD stream *named = NULL;
    CU_TRY(stream_acquire(handle, &named));
    WORK_LOCKED;
    CU_TRY(stream_check_not_capturing(named));
    CU_TRY(capture_check_unsafe_call_locked());
    if (named->order == ORDER_LEGACY)
        tasks_wait(stream_context(named), true);
    else
        task_wait(named->tail);
    return context_check(stream_context(named));
}

static CUresult submit_value(CUstream handle, value_operation operation, CUdeviceptr address, size_t width,
                             uint64_t value, unsigned flags) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(value_action(operation, address, width, value, flags, &work));
    return stream_submit(queue, work);
}

CUresult cpu_cuStreamWriteValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    return submit_value(handle, VALUE_WRITE, address, sizeof value, value, flags);
}

CUresult cpu_cuStreamWriteValue64(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    return submit_value(handle, VALUE_WRITE, address, sizeof value, value, flags);
}

CUresult cpu_cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    return submit_value(handle, VALUE_WAIT, address, sizeof value, value, flags);
}

CUresult cpu_cuStreamWaitValue64(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    return submit_value(handle, VALUE_WAIT, address, sizeof value, value, flags);
}
