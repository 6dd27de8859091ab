/* Events. Streams complete their work at submission, so an event is never pending. */
#include "cpu/entry.h"
#include "cpu/stream.h"

#include <time.h>

typedef struct {
    object base;
    unsigned flags;
    _Atomic int64_t nanoseconds; /* 0 until recorded */
} event;

static const object_type event_type = {"event", sizeof(event), CUDA_ERROR_INVALID_HANDLE, NULL, NULL};

static CUresult acquire(CUevent handle, event **named) {
    CU_TRY(object_acquire(&event_type, handle, named));
    return context_check((*named)->base.owner);
}

CUresult cpu_cuEventCreate(CUevent *handle, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    if (flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
        return CU_INVALID("unknown event flags 0x%x", flags);
    if (flags & CU_EVENT_INTERPROCESS)
        return flags & CU_EVENT_DISABLE_TIMING
                   ? CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, "the CPU device has no events between processes")
                   : CU_INVALID("CU_EVENT_INTERPROCESS needs CU_EVENT_DISABLE_TIMING");
    HELD event *created = object_create(&event_type);
    if (!created)
        return CU_NO_MEMORY();
    created->flags = flags;
    CU_TRY(object_publish(created, current));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuEventDestroy(CUevent handle) {
    return object_destroy(&event_type, handle);
}

static CUresult stamp(void *argument) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ((event *)argument)->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return CUDA_SUCCESS;
}

CUresult cpu_cuEventRecord(CUevent handle, CUstream stream) {
    HELD event *named = NULL;
    HELD context *owner = NULL;
    CU_TRY(acquire(handle, &named));
    CU_TRY(stream_acquire_context(stream, &owner));
    if (named->base.owner != owner)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    return stream_submit(stream, stamp, named);
}

CUresult cpu_cuEventQuery(CUevent handle) {
    HELD event *named = NULL;
    return acquire(handle, &named);
}

CUresult cpu_cuEventSynchronize(CUevent handle) {
    return cpu_cuEventQuery(handle);
}

CUresult cpu_cuStreamWaitEvent(CUstream stream, CUevent handle, unsigned flags) {
    CU_TRY(cpu_cuStreamQuery(stream));
    if (flags == CU_EVENT_WAIT_EXTERNAL)
        return CU_FAIL(CUDA_ERROR_ILLEGAL_STATE, "CU_EVENT_WAIT_EXTERNAL needs a stream that is capturing");
    if (flags)
        return CU_INVALID("unknown wait flags 0x%x", flags);
    return cpu_cuEventSynchronize(handle);
}

static CUresult recorded_time(CUevent handle, int64_t *nanoseconds) {
    HELD event *named = NULL;
    CU_TRY(acquire(handle, &named));
    if (named->flags & CU_EVENT_DISABLE_TIMING)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event was created with timing disabled");
    *nanoseconds = named->nanoseconds;
    return *nanoseconds ? CUDA_SUCCESS
                        : CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the event has not been recorded");
}

CUresult cpu_cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    int64_t from, to;
    CU_TRY(recorded_time(start, &from));
    CU_TRY(recorded_time(end, &to));
    CU_REQUIRE(milliseconds);
    *milliseconds = (float)((double)(to - from) / 1e6);
    return CUDA_SUCCESS;
}
