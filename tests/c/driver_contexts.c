/* Start-up, the device, and the lives of contexts. */
#include "driver_support.h"

#include <pthread.h>

static CUcontext current(void) {
    CUcontext context;
    CHECK_OK(call_cuCtxGetCurrent(&context));
    return context;
}

static int attribute(CUdevice_attribute which) {
    int value;
    CHECK_OK(call_cuDeviceGetAttribute(&value, which, 0));
    return value;
}

static unsigned memory_type(CUdeviceptr address) {
    unsigned type = 99;
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    CHECK_OK(call_cuPointerGetAttributes(1, &which, ARGUMENTS(&type), address));
    return type;
}

static bool primary_is_active(void) {
    unsigned flags;
    int active;
    CHECK_OK(call_cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

static void test_version_and_error_words(void) {
    int version;
    const char *text;
    CHECK_OK(call_cuDriverGetVersion(&version));
    CHECK(version >= 13000);
    CHECK_RESULT(call_cuInit(99), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuGetErrorName(CUDA_ERROR_NOT_READY, &text));
    CHECK(strcmp(text, "CUDA_ERROR_NOT_READY") == 0);
    CHECK_OK(call_cuGetErrorString(CUDA_ERROR_NOT_READY, &text));
    CHECK(strlen(text) > 0);
    CHECK_RESULT(call_cuGetErrorName((CUresult)998, &text), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuGetErrorString((CUresult)998, &text), CUDA_ERROR_INVALID_VALUE);
    CHECK(!text);
}

static void test_device(void) {
    int count, value;
    CUdevice device;
    CHECK_OK(call_cuDeviceGetCount(&count));
    CHECK_OK(call_cuDeviceGet(&device, count - 1));
    CHECK_RESULT(call_cuDeviceGet(&device, count), CUDA_ERROR_INVALID_DEVICE);
    CHECK_RESULT(call_cuDeviceGetCount(NULL), CUDA_ERROR_INVALID_VALUE);
    char name[256];
    CHECK_OK(call_cuDeviceGetName(name, sizeof name, 0));
    CHECK(strlen(name) > 4);
    CUuuid uuid, zeros = {{0}};
    CHECK_OK(call_cuDeviceGetUuid(&uuid, 0));
    CHECK(memcmp(&uuid, &zeros, sizeof uuid) != 0);
    size_t total;
    CHECK_OK(call_cuDeviceTotalMem(&total, 0));
    CHECK(total > 64 * MIB);
    CHECK_EQUAL(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
    CHECK_EQUAL(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 1024);
    CHECK_EQUAL(attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y), 65535);
    CHECK_EQUAL(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK), 49152);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) >= 1);
    CHECK_RESULT(call_cuDeviceGetAttribute(&value, (CUdevice_attribute)255, 0), CUDA_ERROR_INVALID_VALUE);
}

static void *test_without_context(void *unused) {
    CUdeviceptr address;
    CUdevice device;
    CUcontext popped;
    CHECK(!current());
    CHECK_RESULT(call_cuMemAlloc(&address, 16), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_RESULT(call_cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_RESULT(call_cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_RESULT(call_cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
    return unused;
}

static void test_stack(void) {
    CUcontext first, second, popped;
    CUdevice device = -1;
    CHECK_OK(call_cuCtxCreate(&first, NULL, 0, 0));
    CHECK_OK(call_cuCtxCreate(&second, NULL, CU_CTX_SCHED_BLOCKING_SYNC, 0));
    CHECK(current() == second && first != second);
    CHECK_OK(call_cuCtxGetDevice(&device));
    CHECK_EQUAL(device, 0);

    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, test_without_context, NULL), 0);
    pthread_join(thread, NULL);

    CHECK_OK(call_cuCtxPushCurrent(first));
    CHECK_OK(call_cuCtxPopCurrent(&popped));
    CHECK(popped == first && current() == second);
    CHECK_OK(call_cuCtxSetCurrent(first));
    CHECK_OK(call_cuCtxSetCurrent(NULL));
    CHECK(current() == first);
    CHECK_OK(call_cuCtxDestroy(second));
    CHECK(current() == first);
    CHECK_OK(call_cuCtxDestroy(first));
    CHECK(!current());
}

static void test_primary_is_counted(void) {
    CUcontext first, second;
    CHECK(!primary_is_active());
    CHECK_OK(call_cuDevicePrimaryCtxRetain(&first, 0));
    CHECK_OK(call_cuDevicePrimaryCtxRetain(&second, 0));
    CHECK(first == second && !current());
    CHECK_OK(call_cuDevicePrimaryCtxRelease(0));
    CHECK(primary_is_active());
    CHECK_OK(call_cuDevicePrimaryCtxRelease(0));
    CHECK(!primary_is_active());
    CHECK_RESULT(call_cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

static void test_memory_ends_with_its_context(bool primary) {
    static _Alignas(65536) char host[65536];
    CUcontext context;
    if (primary)
        context = start_device();
    else
        CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
    CUdeviceptr address = upload(NULL, 100);
    CHECK_OK(call_cuMemHostRegister(host, sizeof host, CU_MEMHOSTREGISTER_PORTABLE));
    CHECK_EQUAL(memory_type(address), CU_MEMORYTYPE_DEVICE);
    CHECK_EQUAL(memory_type((uintptr_t)host), CU_MEMORYTYPE_HOST);
    CHECK_OK(primary ? call_cuDevicePrimaryCtxReset(0) : call_cuCtxDestroy(context));
    CHECK_EQUAL(memory_type(address), 0);
    CHECK_EQUAL(memory_type((uintptr_t)host), 0);
    if (!primary)
        return;
    CHECK(!primary_is_active());
    CHECK(start_device() == context);
    CHECK_OK(call_cuMemFree(upload(NULL, 100)));
}

int main(void) {
    CHECK_OK(call_cuInit(0));
    test_version_and_error_words();
    test_device();
    test_stack();
    test_primary_is_counted();
    test_memory_ends_with_its_context(false);
    test_memory_ends_with_its_context(true);
    return 0;
}
