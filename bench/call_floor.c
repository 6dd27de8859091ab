/* What the driver's calls cost from C, in nanoseconds, as JSON. probes/calls.py makes the same from Python.
 */
#include "bench.h"
#include "loader/calls.h"

#include <cupric/cupric.h>

enum { BATCHES = 200, CALLS = 200 };

static const char kernels[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                              ".visible .entry idle() { ret; }\n"
                              ".visible .entry axpy(.param .f32 a, .param .u64 x, .param .u64 y,"
                              " .param .u64 z, .param .u64 n) { ret; }\n";

static any_function address_of(symbol_id symbol) {
    any_function function;
    check(cupric__resolve(symbol, &function));
    return function;
}

/* The driver's own entry point, so that nothing of ours is timed. */
#define RESOLVE(name) PFN_##name raw_##name = (PFN_##name)address_of(SYMBOL_##name)

/* The quickest batch, each from an empty queue. */
#define MEASURE(row, calls)                                                    \
    do {                                                                       \
        double best = 1;                                                       \
        for (int batch = 0; batch < BATCHES; batch++) {                        \
            check(call_cuStreamSynchronize(stream));                           \
            double start = now();                                              \
            for (int i = 0; i < CALLS; i++)                                    \
                need(!(calls), "a call failed: " row);                         \
            double taken = now() - start;                                      \
            best = taken < best ? taken : best;                                \
        }                                                                      \
        printf("%c\"" row "\": %.1f", rows++ ? ',' : '{', best / CALLS * 1e9); \
    } while (0)

int main(void) {
    cupric_device *device;
    CUcontext context;
    CUstream stream;
    CUevent event, brief;
    CUmodule module;
    CUfunction idle, axpy;
    CUdeviceptr memory, pooled;
    int number, rows = 0;
    void *arguments[] = {&(float){2}, &memory, &memory, &memory, &(size_t){0}};
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    check(call_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(call_cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    check(call_cuModuleLoadData(&module, kernels));
    check(call_cuModuleGetFunction(&idle, module, "idle"));
    check(call_cuModuleGetFunction(&axpy, module, "axpy"));
    check(call_cuMemAlloc(&memory, 1024));
    RESOLVE(cuCtxGetCurrent);
    RESOLVE(cuDeviceGetAttribute);
    RESOLVE(cuPointerGetAttribute);
    RESOLVE(cuStreamQuery);
    RESOLVE(cuEventCreate);
    RESOLVE(cuEventRecord);
    RESOLVE(cuEventDestroy);
    RESOLVE(cuLaunchKernel);
    RESOLVE(cuMemAllocAsync);
    RESOLVE(cuMemFreeAsync);

    MEASURE("cuCtxGetCurrent", raw_cuCtxGetCurrent(&context));
    MEASURE("cuDeviceGetAttribute",
            raw_cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    MEASURE("cuPointerGetAttribute",
            raw_cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    MEASURE("cuStreamQuery", raw_cuStreamQuery(stream));
    MEASURE("cuEventRecord", raw_cuEventRecord(event, stream));
    MEASURE("no arguments", raw_cuLaunchKernel(idle, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    MEASURE("five arguments", raw_cuLaunchKernel(axpy, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    MEASURE("allocate and close",
            raw_cuMemAllocAsync(&pooled, 1024, stream) || raw_cuMemFreeAsync(pooled, stream));
    MEASURE("Stream.record", raw_cuEventCreate(&brief, CU_EVENT_DISABLE_TIMING) ||
                                 raw_cuEventRecord(brief, stream) || raw_cuEventDestroy(brief));
    puts("}");
    return 0;
}
