/* A context's settings and limits. Of these, only the size of the heap changes how work runs. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/device/limits.h"
#include "cpu/graph/capture.h"

#define CONTEXT_GETTER(name, parameters, handle, value)    \
    CUresult cpu_##name parameters {                       \
        HELD context *named = NULL;                        \
        CUresult result = context_acquire(handle, &named); \
        if (!named) /* a faulted context still answers */  \
            return result;                                 \
        CU_REQUIRE(answer);                                \
        *answer = (value);                                 \
        return CUDA_SUCCESS;                               \
    }
enum { API_VERSION = 3020 };
CONTEXT_GETTER(cuCtxGetDevice, (CUdevice * answer), NULL, named->device->ordinal)
CONTEXT_GETTER(cuCtxGetDevice_v2, (CUdevice * answer, CUcontext handle), handle, named->device->ordinal)
CONTEXT_GETTER(cuCtxGetFlags, (unsigned *answer), NULL, named->flags)
CONTEXT_GETTER(cuCtxGetId, (CUcontext handle, unsigned long long *answer), handle, named->id)
CONTEXT_GETTER(cuCtxGetApiVersion, (CUcontext handle, unsigned *answer), handle, API_VERSION)
CONTEXT_GETTER(cuCtxGetCacheConfig, (CUfunc_cache * answer), NULL, (CUfunc_cache)named->cache_config)

CUresult cpu_cuCtxSetFlags(unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(context_check_flags(flags));
    current->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSetCacheConfig(CUfunc_cache config) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_check_unsafe_call());
    if ((unsigned)config > CU_FUNC_CACHE_PREFER_EQUAL)
        return CU_INVALID("%d is not a cache preference", (int)config);
    current->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    if (least)
        *least = LEAST_PRIORITY;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxGetLimit(size_t *value, CUlimit limit) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(value);
    CU_TRY(context_check_limit(limit));
    *value = context_limit(current, limit);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSetLimit(CUlimit limit, size_t value) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_check_unsafe_call());
    return context_set_limit(current, limit, value);
}

/* As on a GPU, these succeed when no profiler is attached. */
CUresult cpu_cuProfilerStart(void) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    return capture_check_unsafe_call();
}

CUresult cpu_cuProfilerStop(void) {
    return cpu_cuProfilerStart();
}
