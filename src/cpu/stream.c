#include "cpu/stream.h"

#include "cpu/device.h"
#include "cpu/entry.h"

typedef struct {
    object base;
    unsigned flags;
    int priority;
} stream;

static const object_type stream_type = {"stream", sizeof(stream), CUDA_ERROR_INVALID_HANDLE, NULL, NULL};

static bool is_default(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

/* Leaves `*named` null for a default stream. */
static CUresult acquire(CUstream handle, stream **named, context **owner) {
    if (is_default(handle))
        return context_acquire_current(owner);
    CU_TRY(object_acquire(&stream_type, handle, named));
    *owner = object_retain((*named)->base.owner);
    return context_check(*owner);
}

CUresult stream_acquire_context(CUstream handle, context **owner) {
    HELD stream *named = NULL;
    return acquire(handle, &named, owner);
}

CUresult stream_submit(CUstream handle, stream_work *work, void *argument) {
    HELD context *owner = NULL;
    CU_TRY(stream_acquire_context(handle, &owner));
    if (work(argument) != CUDA_SUCCESS)
        context_fault(owner);
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return CU_INVALID("unknown stream flags 0x%x", flags);
    HELD stream *created = object_create(&stream_type);
    if (!created)
        return CU_NO_MEMORY();
    created->flags = flags;
    created->priority = priority > LEAST_PRIORITY      ? LEAST_PRIORITY
                        : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY
                                                       : priority;
    CU_TRY(object_publish(created, current));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamCreate(CUstream *handle, unsigned flags) {
    return cpu_cuStreamCreateWithPriority(handle, flags, LEAST_PRIORITY);
}

CUresult cpu_cuStreamDestroy(CUstream handle) {
    return object_destroy(&stream_type, handle);
}

CUresult cpu_cuStreamQuery(CUstream handle) {
    HELD context *owner = NULL;
    return stream_acquire_context(handle, &owner);
}

CUresult cpu_cuStreamSynchronize(CUstream handle) {
    return cpu_cuStreamQuery(handle);
}

CUresult cpu_cuStreamGetFlags(CUstream handle, unsigned *flags) {
    HELD stream *named = NULL;
    HELD context *owner = NULL;
    CU_TRY(acquire(handle, &named, &owner));
    CU_REQUIRE(flags);
    *flags = named ? named->flags : CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamGetPriority(CUstream handle, int *priority) {
    HELD stream *named = NULL;
    HELD context *owner = NULL;
    CU_TRY(acquire(handle, &named, &owner));
    CU_REQUIRE(priority);
    *priority = named ? named->priority : LEAST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cpu_cuStreamGetCtx(CUstream handle, CUcontext *context_handle) {
    HELD context *owner = NULL;
    CU_TRY(stream_acquire_context(handle, &owner));
    CU_REQUIRE(context_handle);
    *context_handle = owner->base.handle;
    return CUDA_SUCCESS;
}
