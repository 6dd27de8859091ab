/* Copies and fills. The forms with no stream use the legacy one. */
#include "cpu/entry.h"
#include "cpu/region.h"
#include "cpu/stream.h"

#include <string.h>

/* What the caller says that one end of a transfer is. */
typedef enum { SIDE_HOST, SIDE_DEVICE, SIDE_EITHER } side;

typedef struct {
    unsigned char *to;
    unsigned char *from;
    size_t size;
} copy;

typedef struct {
    unsigned char *to;
    size_t size;
    uint32_t pattern; /* repeated to fill the word */
} fill;

/* Finds the bytes behind a range, and holds their region if they have one. */
static CUresult resolve(uint64_t address, size_t size, side claimed, bool written, region **held,
                        unsigned char **bytes) {
    const char *role = written ? "destination" : "source";
    void *pointer = (void *)(uintptr_t)address;
    const region *found = *held = region_find(address);
    if (!address)
        return CU_INVALID("the %s is null", role);
    if (!found && (claimed == SIDE_DEVICE || region_is_device_address(address))) {
        char reason[160];
        region_describe(address, reason, sizeof reason);
        return CU_INVALID("the %s is %p, which is %s", role, pointer, reason);
    }
    *bytes = pointer;
    if (!found)
        return CUDA_SUCCESS;
    size_t offset = address - found->address;
    if (size > found->size - offset)
        return CU_INVALID("the %s is out of bounds: %zu bytes at offset %zu in %zu bytes", role, size, offset,
                          found->size);
    if (claimed == SIDE_HOST && !region_is_host(found))
        return CU_INVALID("the %s, %p, is device memory and not host memory", role, pointer);
    if (written && found->read_only && region_is_host(found))
        return CU_INVALID("the destination, %p, is registered as read-only", pointer);
    *bytes = found->bytes + offset;
    return CUDA_SUCCESS;
}

/* A transfer needs a current context even when it names a stream. */
static CUresult check_stream(CUstream stream) {
    HELD context *current = NULL;
    HELD context *owner = NULL;
    CU_TRY(context_acquire_current(&current));
    return stream_acquire_context(stream, &owner);
}

static CUresult run_copy(void *argument) {
    const copy *job = argument;
    memmove(job->to, job->from, job->size);
    return CUDA_SUCCESS;
}

static CUresult submit_copy(uint64_t to, side to_side, uint64_t from, side from_side, size_t size,
                            CUstream stream) {
    CU_TRY(check_stream(stream));
    if (!size)
        return CUDA_SUCCESS;
    HELD region *destination = NULL;
    HELD region *source = NULL;
    copy job = {.size = size};
    CU_TRY(resolve(to, size, to_side, true, &destination, &job.to));
    CU_TRY(resolve(from, size, from_side, false, &source, &job.from));
    return stream_submit(stream, run_copy, &job);
}

static CUresult run_fill(void *argument) {
    const fill job = *(const fill *)argument;
    size_t done = 0;
    for (; job.size - done >= sizeof job.pattern; done += sizeof job.pattern)
        memcpy(job.to + done, &job.pattern, sizeof job.pattern);
    memcpy(job.to + done, &job.pattern, job.size - done);
    return CUDA_SUCCESS;
}

static CUresult submit_fill(CUdeviceptr to, uint32_t pattern, size_t width, size_t count, CUstream stream) {
    CU_TRY(check_stream(stream));
    if (!count)
        return CUDA_SUCCESS;
    if (to % width)
        return CU_INVALID("the destination, 0x%llx, is not aligned to %zu bytes", to, width);
    if (count > SIZE_MAX / width)
        return CU_INVALID("%zu elements of %zu bytes fit in no allocation", count, width);
    HELD region *destination = NULL;
    fill job = {.size = count * width, .pattern = pattern};
    CU_TRY(resolve(to, job.size, SIDE_DEVICE, true, &destination, &job.to));
    return stream_submit(stream, run_fill, &job);
}

CUresult cpu_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy(to, SIDE_EITHER, from, SIDE_EITHER, size, stream);
}

CUresult cpu_cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return submit_copy(to, SIDE_DEVICE, (uintptr_t)from, SIDE_HOST, size, stream);
}

CUresult cpu_cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy((uintptr_t)to, SIDE_HOST, from, SIDE_DEVICE, size, stream);
}

CUresult cpu_cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy(to, SIDE_DEVICE, from, SIDE_DEVICE, size, stream);
}

CUresult cpu_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return submit_fill(to, value * 0x01010101u, sizeof value, count, stream);
}

CUresult cpu_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return submit_fill(to, value * 0x00010001u, sizeof value, count, stream);
}

CUresult cpu_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return submit_fill(to, value, sizeof value, count, stream);
}

#define SYNCHRONOUS(name, to_type, from_type)                         \
    CUresult cpu_##name(to_type to, from_type from, size_t count) {   \
        CU_TRY(cpu_##name##Async(to, from, count, CU_STREAM_LEGACY)); \
        return cpu_cuStreamSynchronize(CU_STREAM_LEGACY);             \
    }
SYNCHRONOUS(cuMemcpy, CUdeviceptr, CUdeviceptr)
SYNCHRONOUS(cuMemcpyHtoD, CUdeviceptr, const void *)
SYNCHRONOUS(cuMemcpyDtoH, void *, CUdeviceptr)
SYNCHRONOUS(cuMemcpyDtoD, CUdeviceptr, CUdeviceptr)
SYNCHRONOUS(cuMemsetD8, CUdeviceptr, unsigned char)
SYNCHRONOUS(cuMemsetD16, CUdeviceptr, unsigned short)
SYNCHRONOUS(cuMemsetD32, CUdeviceptr, unsigned)
