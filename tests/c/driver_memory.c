/* Allocation, pointer attributes, copies and fills. */
#include "driver_support.h"

#include <errno.h>
#include <unistd.h>

static CUcontext context;

static uint64_t attribute(CUpointer_attribute which, CUdeviceptr address) {
    uint64_t single = 0, plural = 0;
    CHECK_OK(call_cuPointerGetAttribute(&single, which, address));
    CHECK_OK(call_cuPointerGetAttributes(1, &which, ARGUMENTS(&plural), address));
    CHECK_EQUAL(single, plural);
    return single;
}

static void test_allocation(void) {
    size_t free_bytes, total, size;
    CUdeviceptr address, base;
    CHECK_OK(call_cuMemGetInfo(&free_bytes, &total));
    CHECK(free_bytes > 0 && free_bytes <= total);
    CHECK_RESULT(call_cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemAlloc(&address, 2 * total), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_OK(call_cuMemAlloc(&address, 1000));
    CHECK_EQUAL(address % 256, 0);
    CHECK_OK(call_cuMemGetAddressRange(&base, &size, address + 999));
    CHECK(base == address && size == 1000);
    CHECK_RESULT(call_cuMemGetAddressRange(&base, &size, (uintptr_t)&base), CUDA_ERROR_NOT_FOUND);

    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_CONTEXT, address + 9), (uintptr_t)context);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address + 9), CU_MEMORYTYPE_DEVICE);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address + 9), address + 9);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, address + 9), 0);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address + 9), 0);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address + 9), address);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address + 9), 1000);
    CHECK_RESULT(call_cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_HOST_POINTER, address),
                 CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_CONTEXT, (uintptr_t)&base),
                 CUDA_ERROR_INVALID_VALUE);

    CHECK_RESULT(call_cuMemFree(address + 16), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuMemFree(address));
    CHECK_OK(call_cuMemFree(0));
}

static void test_host_cannot_reach_device_memory(void) {
    int ends[2];
    CUdeviceptr address = upload(NULL, 100);
    CHECK_EQUAL(pipe(ends), 0);
    CHECK(write(ends[1], (void *)(uintptr_t)address, 1) == -1 && errno == EFAULT);
    close(ends[0]);
    close(ends[1]);
    CHECK_OK(call_cuMemFree(address));
}

static void test_stream_ordered_allocation(CUstream stream) {
    CUdeviceptr address;
    unsigned words[3] = {0};
    CHECK_OK(call_cuMemAllocAsync(&address, sizeof words, stream));
    CHECK_OK(call_cuMemsetD32Async(address, 0xabcdef12, 3, stream));
    CHECK_OK(call_cuMemcpyDtoHAsync(words, address, sizeof words, stream));
    CHECK_OK(call_cuStreamSynchronize(stream));
    CHECK(words[0] == 0xabcdef12 && words[2] == 0xabcdef12);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_CONTEXT, address), 0);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address), CU_MEMORYTYPE_DEVICE);
    CHECK_OK(call_cuMemFreeAsync(address, stream));
}

static void test_host_memory(void) {
    void *pinned, *portable;
    CHECK_OK(call_cuMemAllocHost(&pinned, 5000));
    CHECK_OK(call_cuMemHostAlloc(&portable, 5000, CU_MEMHOSTALLOC_PORTABLE));
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)pinned), CU_MEMORYTYPE_HOST);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, (uintptr_t)portable + 7),
                (uintptr_t)portable + 7);
    CHECK_OK(call_cuMemFreeHost(pinned));
    CHECK_OK(call_cuMemFreeHost(portable));
    CHECK_RESULT(call_cuMemHostAlloc(&pinned, 5000, 0x100), CUDA_ERROR_INVALID_VALUE);

    static _Alignas(65536) char plain[65536];
    CHECK_RESULT(call_cuMemFreeHost(plain), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemHostUnregister(plain), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    CHECK_RESULT(call_cuMemHostRegister(plain, 0, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuMemHostRegister(plain, sizeof plain, 0));
    CHECK_RESULT(call_cuMemHostRegister(plain + 4096, 4096, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    CHECK_EQUAL(attribute(CU_POINTER_ATTRIBUTE_CONTEXT, (uintptr_t)plain), (uintptr_t)context);
    CHECK_OK(call_cuMemHostUnregister(plain));
}

static void test_copies(CUstream stream) {
    char text[16] = "";
    CUdeviceptr first = upload("abcdefghijklmno", 16), second = upload(NULL, 16);
    CHECK_OK(call_cuMemcpyDtoD(second, first + 4, 4));
    CHECK_OK(call_cuMemcpy(second + 4, (uintptr_t) "12", 2));
    CHECK_OK(call_cuMemcpyHtoDAsync(first, "XYZ", 3, stream));
    CHECK_OK(call_cuMemcpyDtoDAsync(second + 6, first + 1, 3, stream));
    CHECK_OK(call_cuMemcpyAsync((uintptr_t)text, second, 16, stream));
    CHECK_OK(call_cuStreamSynchronize(stream));
    CHECK(strcmp(text, "efgh12YZd") == 0);

    static char large[4 << 20];
    CHECK_OK(call_cuMemcpyHtoD(first, text, 0));
    CHECK_RESULT(call_cuMemcpyHtoD(first, large, sizeof large), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemcpyDtoH(text, first + 8, 9), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemcpyHtoD(0, text, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemcpyHtoD(first, NULL, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuMemFree(first));
    CHECK_OK(call_cuMemFree(second));
}

static void test_fills(CUstream stream) {
    char text[32];
    CUdeviceptr address = upload(NULL, sizeof text);
    CHECK_OK(call_cuMemsetD8(address, '.', 27));
    CHECK_OK(call_cuMemsetD16(address + 2, 'b' << 8 | 'a', 3));
    CHECK_OK(call_cuMemsetD32(address + 12, 0x34333231, 2));
    CHECK_OK(call_cuMemsetD8Async(address + 9, '-', 2, stream));
    CHECK_OK(call_cuMemsetD16Async(address + 22, 'y' << 8 | 'x', 1, stream));
    CHECK_RESULT(call_cuMemsetD32(address + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_RESULT(call_cuMemsetD8(address, 0, 4 << 20), CUDA_ERROR_INVALID_VALUE);
    download_and_free(text, address, sizeof text);
    CHECK(strcmp(text, "..ababab.--.12341234..xy...") == 0);
}

int main(void) {
    context = start_device();
    CUstream stream;
    CHECK_OK(call_cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    test_allocation();
    test_host_cannot_reach_device_memory();
    test_stream_ordered_allocation(stream);
    test_host_memory();
    test_copies(stream);
    test_fills(stream);
    CHECK_OK(call_cuStreamDestroy(stream));
    return 0;
}
