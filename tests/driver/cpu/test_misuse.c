/* Mistakes that NVIDIA's driver need not survive, and what is particular to the CPU device. */
// DEVICE: cpu
#include "../helpers.h"

#include <dlfcn.h>
#include <sys/mman.h>

static const char empty_kernel[] = PTX_HEADER ".entry k() { ret; }";

static cupric_status launch(void *function, CUstream stream) {
    return call_cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

static void test_identity(void) {
    char name[100];
    int version;
    CHECK_OK(call_cuDeviceGetName(name, sizeof name, 0));
    CHECK(strcmp(name, "Cupric CPU device") == 0);
    CHECK_OK(call_cuDeviceGetName(name, 7, 0));
    CHECK(strcmp(name, "Cupric") == 0);
    CHECK_OK(call_cuDriverGetVersion(&version));
    CHECK_EQUAL(version, 13050);
}

static void test_lookup(void) {
    CUresult (*lookup)(const char *, void **, int, cuuint64_t, CUdriverProcAddressQueryResult *);
    void *library = dlopen("libcupric_cpu.so.0", RTLD_NOW | RTLD_NOLOAD), *function;
    CHECK(library && !dlsym(library, "cupric_error_message") && !dlsym(library, "cpu_cuInit"));
    *(void **)&lookup = dlsym(library, "cupric_cpu_get_proc_address");
    CUdriverProcAddressQueryResult found;
    CHECK(!lookup("cuMemAlloc", &function, 13000, 0, &found) && function &&
          found == CU_GET_PROC_ADDRESS_SUCCESS);
    CHECK(!lookup("cuMemAlloc_v2", &function, 13000, 0, &found) && !function &&
          found == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    CHECK(!lookup("cuCtxCreate", &function, 12000, 0, &found) && !function &&
          found == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    CHECK(!lookup("cuStreamGetCtx", &function, 12050, 0, NULL) && function);
    CHECK_EQUAL(lookup("cuInit", &function, 14000, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(lookup(NULL, &function, 13000, 0, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void test_error_text(void) {
    const char *detailed, *general;
    CHECK_RESULT(call_cuMemFree(0x1234), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &detailed));
    CHECK_RESULT(call_cuStreamQuery((CUstream)0x5678), CUDA_ERROR_INVALID_HANDLE);
    CHECK_OK(call_cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &general));
    CHECK_CONTAINS(detailed, "0x1234");
    CHECK(!strstr(general, "0x"));
}

static void test_bad_handles(void) {
    CUstream stream;
    CUevent event;
    CHECK_OK(call_cuStreamCreate(&stream, 0));
    CHECK_OK(call_cuEventCreate(&event, 0));
    CHECK_EXPLAINED(call_cuEventQuery((CUevent)stream), CUDA_ERROR_INVALID_HANDLE, "names no event");
    CHECK_OK(call_cuStreamDestroy(stream));
    CHECK_RESULT(call_cuStreamDestroy(stream), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(call_cuStreamDestroy(CU_STREAM_LEGACY), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EXPLAINED(call_cuEventRecord(event, stream), CUDA_ERROR_INVALID_HANDLE, "names no stream");
    CHECK_OK(call_cuEventDestroy(event));
    CHECK_RESULT(call_cuStreamWaitEvent(NULL, event, 0), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(call_cuCtxPushCurrent((CUcontext)&event), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_RESULT(launch(NULL, NULL), CUDA_ERROR_INVALID_HANDLE);
}

static void test_unloaded_code(void) {
    CUmodule module = load(empty_kernel);
    CUfunction function = function_in(module, "k");
    CHECK_OK(call_cuModuleUnload(module));
    CHECK_RESULT(call_cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(launch(function, NULL), CUDA_ERROR_INVALID_HANDLE);
    CUlibrary library;
    CUkernel kernel;
    CHECK_OK(call_cuLibraryLoadData(&library, empty_kernel, NULL, NULL, 0, NULL, NULL, 0));
    CHECK_OK(call_cuLibraryGetKernel(&kernel, library, "k"));
    CHECK_OK(call_cuKernelGetFunction(&function, kernel));
    CHECK_OK(call_cuLibraryUnload(library));
    CHECK_RESULT(launch(kernel, NULL), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(launch(function, NULL), CUDA_ERROR_INVALID_HANDLE);
}

static size_t free_bytes(void) {
    size_t available, total;
    CHECK_OK(call_cuMemGetInfo(&available, &total));
    return available;
}

static void test_context_takes_its_objects(CUcontext primary) {
    CUcontext context;
    CUstream stream;
    CUevent event;
    CUdeviceptr pooled;
    size_t before = free_bytes();
    CUfunction foreign = function_in(load(empty_kernel), "k");
    CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
    CHECK_OK(call_cuStreamCreate(&stream, 0));
    CHECK_OK(call_cuEventCreate(&event, 0));
    CHECK_OK(call_cuMemAllocAsync(&pooled, 10, stream));
    CUmodule module = load(empty_kernel);
    upload(NULL, 1000);
    CHECK_EQUAL(free_bytes(), before - 1010);
    CHECK_EXPLAINED(launch(foreign, stream), CUDA_ERROR_INVALID_HANDLE, "different contexts");
    CHECK_OK(call_cuCtxDestroy(context));
    CHECK_EQUAL(free_bytes(), before - 10);
    CHECK_OK(call_cuMemFree(pooled));
    CHECK_RESULT(call_cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(call_cuEventQuery(event), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(call_cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
    CHECK_RESULT(call_cuCtxDestroy(context), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_RESULT(call_cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT);
}

static void test_bad_memory(void) {
    CUdeviceptr address;
    unsigned char bytes[8];
    CHECK_RESULT(call_cuMemAlloc(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_OK(call_cuMemAlloc(&address, sizeof bytes));
    CHECK_OK(call_cuMemcpyDtoH(bytes, address, sizeof bytes));
    CHECK(bytes[0] != 0 && bytes[7] != 0);
    void *as_pointer = (void *)(uintptr_t)address;
    CHECK_EXPLAINED(call_cuMemcpyHtoD(address + 1, bytes, SIZE_MAX), CUDA_ERROR_INVALID_VALUE,
                    "out of bounds");
    CHECK_RESULT(call_cuMemsetD32(address, 0, SIZE_MAX / 4 + 2), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemcpyDtoD(address, (uintptr_t)bytes, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_EXPLAINED(call_cuMemFreeHost(as_pointer), CUDA_ERROR_INVALID_VALUE,
                    "did not come from cuMemHostAlloc");
    CHECK_RESULT(call_cuMemHostRegister(as_pointer, 8, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuMemFree(address));
    CHECK_EXPLAINED(call_cuMemFree(address), CUDA_ERROR_INVALID_VALUE, "was freed");
    CHECK_EXPLAINED(call_cuMemcpy((uintptr_t)bytes, address, 1), CUDA_ERROR_INVALID_VALUE, "was freed");

    char *pages = mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && munmap(pages + MIB, MIB) == 0);
    CHECK_EXPLAINED(call_cuMemHostRegister(pages, 2 * MIB, 0), CUDA_ERROR_INVALID_VALUE, "not all writable");
}

int main(void) {
    CUcontext primary = start_device();
    test_identity();
    test_lookup();
    test_error_text();
    test_bad_handles();
    test_unloaded_code();
    test_context_takes_its_objects(primary);
    test_bad_memory();
    return 0;
}
