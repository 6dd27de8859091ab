/* What a context remembers for the program. Only the size of the heap changes how work runs. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"
#include "ptx/ptx.h"

#define CONTEXT_GETTER(name, parameters, handle, value)      \
    CUresult cpu_##name parameters {                         \
        HELD context *named = NULL;                          \
        CUresult result = context_acquire(handle, &named);   \
        if (!named) /* one that has faulted still answers */ \
            return result;                                   \
        CU_REQUIRE(answer);                                  \
        *answer = (value);                                   \
        return CUDA_SUCCESS;                                 \
    }
enum { API_VERSION = 3020 };
CONTEXT_GETTER(cuCtxGetDevice, (CUdevice * answer), NULL, 0)
CONTEXT_GETTER(cuCtxGetDevice_v2, (CUdevice * answer, CUcontext handle), handle, 0)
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
    CU_TRY(capture_guard_unsafe_call());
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

static const size_t default_limits[] = {[CU_LIMIT_STACK_SIZE] = KIB,
                                        [CU_LIMIT_PRINTF_FIFO_SIZE] = 8 * MIB,
                                        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * MIB};

static CUresult check_limit(CUlimit limit) {
    if ((unsigned)limit >= CU_LIMIT_MAX)
        return CU_INVALID("%d is not a limit", (int)limit);
    if (limit >= COUNT_OF(default_limits))
        return CU_FAIL(CUDA_ERROR_UNSUPPORTED_LIMIT, "the CPU device has no limit %d", (int)limit);
    return CUDA_SUCCESS;
}

size_t context_limit(const context *self, CUlimit limit) {
    size_t stored = self->limits[limit];
    return stored ? stored - 1 : default_limits[limit];
}

CUresult cpu_cuCtxGetLimit(size_t *value, CUlimit limit) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(value);
    CU_TRY(check_limit(limit));
    *value = context_limit(current, limit);
    return CUDA_SUCCESS;
}

CUresult cpu_cuCtxSetLimit(CUlimit limit, size_t value) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_guard_unsafe_call());
    CU_TRY(check_limit(limit));
    if (value > (limit == CU_LIMIT_STACK_SIZE ? PTX_MAX_LOCAL_BYTES : device_total_memory()))
        return CU_INVALID("%zu is too large for limit %d", value, (int)limit);
    current->limits[limit] = value + 1;
    return CUDA_SUCCESS;
}

/* These mark a stretch for a profiler, and as on a GPU they succeed when none is listening. */
CUresult cpu_cuProfilerStart(void) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    return capture_guard_unsafe_call();
}

CUresult cpu_cuProfilerStop(void) {
    return cpu_cuProfilerStart();
}
