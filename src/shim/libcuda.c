/* libcuda.so.1: NVIDIA's names for the CPU device, for programs that link to the driver. */
#include "cpu/api/exports.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* The lookup knows cuFoo_v2 as cuFoo, at the version that brought it. */
static void *resolve(_Atomic(void *) *slot, const char *name, int version, cuuint64_t flags) {
    void *function = *slot;
    if (!function) {
        char stem[128];
        snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "_"), name);
        cupric_cpu_get_proc_address(stem, &function, version, flags, NULL);
        *slot = function;
    }
    return function;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define EXPORT(symbol, name, version, parameters, arguments, flags)                \
    CUPRIC_API CUresult symbol parameters {                                        \
        static _Atomic(void *) slot_;                                              \
        PFN_##name function_ = (PFN_##name)resolve(&slot_, #name, version, flags); \
        return function_ ? function_ arguments : CUDA_ERROR_NOT_SUPPORTED;         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define LEGACY(...) EXPORT(__VA_ARGS__, CU_GET_PROC_ADDRESS_LEGACY_STREAM)
#define PER_THREAD(...) EXPORT(__VA_ARGS__, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
DRIVER_SYMBOLS(LEGACY, PER_THREAD)

/* The everyday symbols that a program built with CUDA 12's headers asks for instead. */

CUPRIC_API CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate_v4(context, NULL, flags, device);
}

CUPRIC_API CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    return cuDeviceGetUuid_v2(uuid, device);
}

CUPRIC_API CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return cuEventElapsedTime_v2(milliseconds, start, end);
}

static CUmemLocation location_of(CUdevice device) {
    return (CUmemLocation){.type = device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                                           : CU_MEM_LOCATION_TYPE_DEVICE,
                           .id = device};
}

CUPRIC_API CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
    return cuMemAdvise_v2(address, size, advice, location_of(device));
}

CUPRIC_API CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
    return cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}
