/* The stand-in for the driver serves the symbols that CUDA 12's headers ask for. */
// DEVICE: cpu
#include "../../core/helpers.h"
#include "loader/calls.h"

#include <dlfcn.h>

static void *stand_in;

static void *find(const char *name) {
    void *function = dlsym(stand_in, name);
    CHECK(function);
    return function;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `parameters` brings its own. */
#define CALL(name, parameters, ...) \
    CHECK_EQUAL(((CUresult(*) parameters)find(name))(__VA_ARGS__), CUDA_SUCCESS)

static int range_attribute(CUdeviceptr memory, CUmem_range_attribute attribute) {
    int value;
    CHECK_OK(call_cuMemRangeGetAttribute(&value, sizeof value, attribute, memory, 4096));
    return value;
}

int main(void) {
    const char *device;
    char path[4096];
    CHECK_OK(cupric_library_path(CUPRIC_LIBRARY_DRIVER, &device));
    snprintf(path, sizeof path, "%.*scupric-cpu/libcuda.so.1", (int)(basename(device) - device), device);
    CHECK((stand_in = dlopen(path, RTLD_NOW)));
    CHECK_OK(call_cuInit(0));

    CUcontext made, current;
    CALL("cuCtxCreate_v2", (CUcontext *, unsigned, CUdevice), &made, 0, 0);
    CHECK_OK(call_cuCtxGetCurrent(&current));
    CHECK(made && made == current);

    CUuuid older = {0}, newer;
    CALL("cuDeviceGetUuid", (CUuuid *, CUdevice), &older, 0);
    CHECK_OK(call_cuDeviceGetUuid(&newer, 0));
    CHECK(memcmp(&older, &newer, sizeof older) == 0);

    CUevent event;
    float milliseconds = -1;
    CHECK_OK(call_cuEventCreate(&event, 0));
    CHECK_OK(call_cuEventRecord(event, NULL));
    CHECK_OK(call_cuEventSynchronize(event));
    CALL("cuEventElapsedTime", (float *, CUevent, CUevent), &milliseconds, event, event);
    CHECK(milliseconds == 0);

    CUdeviceptr memory;
    CHECK_OK(call_cuMemAllocManaged(&memory, 4096, CU_MEM_ATTACH_GLOBAL));
    for (CUdevice place = CU_DEVICE_CPU; place <= 0; place++) {
        CALL("cuMemAdvise", (CUdeviceptr, size_t, CUmem_advise, CUdevice), memory, 4096,
             CU_MEM_ADVISE_SET_PREFERRED_LOCATION, place);
        CALL("cuMemPrefetchAsync", (CUdeviceptr, size_t, CUdevice, CUstream), memory, 4096, place, NULL);
        CHECK_EQUAL(range_attribute(memory, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION), place);
        CHECK_EQUAL(range_attribute(memory, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION), place);
    }
    CHECK_OK(call_cuCtxDestroy(made));
}
