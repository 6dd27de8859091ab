/* Allocating, registering and asking about memory. */
#include "cpu/device.h"
#include "cpu/entry.h"
#include "cpu/region.h"
#include "cpu/stream.h"

#include <sys/mman.h>
#include <unistd.h>

#define KIND(kind) (1u << (kind))

CUresult cpu_cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    if (free_bytes)
        *free_bytes = region_free_device_bytes();
    if (total_bytes)
        *total_bytes = device_total_memory();
    return CUDA_SUCCESS;
}

/* No bytes get the address 0. */
static CUresult allocate(region_kind kind, size_t size, context *owner, CUdeviceptr *address) {
    HELD region *made = NULL;
    if (size)
        CU_TRY(region_allocate(kind, size, false, owner, &made));
    *address = made ? made->address : 0;
    return CUDA_SUCCESS;
}

/* Withdraws the region that starts at `address`, if it is of one of `kinds`. */
static CUresult withdraw(CUdeviceptr address, unsigned kinds, const char *makers) {
    HELD region *found = region_find(address);
    if (found && !(KIND(found->kind) & kinds))
        return CU_INVALID("the memory at 0x%llx did not come from %s", address, makers);
    if (found && found->address != address)
        return CU_INVALID("0x%llx is %llu bytes past the start of its allocation", address,
                          address - found->address);
    if (found && object_withdraw(found))
        return CUDA_SUCCESS;
    char reason[160];
    region_describe(address, reason, sizeof reason);
    return CU_FAIL(kinds == KIND(REGION_REGISTERED) ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED
                                                    : CUDA_ERROR_INVALID_VALUE,
                   "cannot release 0x%llx, which is %s", address, reason);
}

CUresult cpu_cuMemAlloc(CUdeviceptr *address, size_t size) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(address);
    return size ? allocate(REGION_DEVICE, size, current, address) : CU_INVALID("cannot allocate 0 bytes");
}

CUresult cpu_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    CU_TRY(cpu_cuStreamQuery(stream));
    CU_REQUIRE(address);
    return allocate(REGION_POOLED, size, NULL, address);
}

CUresult cpu_cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    CU_TRY(cpu_cuStreamSynchronize(stream));
    unsigned kinds = KIND(REGION_DEVICE) | KIND(REGION_POOLED);
    return address ? withdraw(address, kinds, "cuMemAlloc or cuMemAllocAsync") : CUDA_SUCCESS;
}

CUresult cpu_cuMemFree(CUdeviceptr address) {
    return cpu_cuMemFreeAsync(address, CU_STREAM_LEGACY);
}

CUresult cpu_cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(pointer);
    if (flags &
        ~(unsigned)(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED))
        return CU_INVALID("unknown allocation flags 0x%x", flags);
    CUdeviceptr address;
    CU_TRY(allocate(REGION_PINNED, size, current, &address));
    *pointer = (void *)(uintptr_t)address;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemAllocHost(void **pointer, size_t size) {
    return cpu_cuMemHostAlloc(pointer, size, 0);
}

CUresult cpu_cuMemFreeHost(void *pointer) {
    CU_TRY(cpu_cuCtxSynchronize());
    return pointer ? withdraw((uintptr_t)pointer, KIND(REGION_PINNED), "cuMemHostAlloc") : CUDA_SUCCESS;
}

/* Faults the pages in, as pinning would. Kernels before Linux 5.14 can only tell whether they are mapped. */
static bool is_accessible(uintptr_t address, size_t size, bool read_only) {
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* older C libraries lack the MADV_ names */
    size_t lead = address % (size_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)(address - lead);
    int advice = read_only ? POPULATE_READ : POPULATE_WRITE;
    if (size > UINTPTR_MAX - address || region_is_device_address(address) ||
        region_is_device_address(address + size - 1))
        return false;
    /* An empty range tests for the advice, unless the kernel then takes any advice at all. */
    bool can_populate = madvise(page, 0, advice) == 0 && madvise(page, 0, -1) != 0;
    return (can_populate ? madvise(page, lead + size, advice) : msync(page, lead + size, MS_ASYNC)) == 0;
}

CUresult cpu_cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(pointer);
    if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
        return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, "the CPU device cannot register I/O memory");
    if (flags & ~(unsigned)(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                            CU_MEMHOSTREGISTER_READ_ONLY))
        return CU_INVALID("unknown registration flags 0x%x", flags);
    if (!size)
        return CU_INVALID("cannot register 0 bytes");
    bool read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    if (!is_accessible((uintptr_t)pointer, size, read_only))
        return CU_INVALID("the %zu bytes at %p are not all %s host memory", size, pointer,
                          read_only ? "readable" : "writable");
    HELD region *made = NULL;
    return region_register(pointer, size, read_only, current, &made);
}

CUresult cpu_cuMemHostUnregister(void *pointer) {
    CU_TRY(cpu_cuCtxSynchronize());
    CU_REQUIRE(pointer);
    return withdraw((uintptr_t)pointer, KIND(REGION_REGISTERED), "cuMemHostRegister");
}

static CUresult unknown_pointer(CUresult code, CUdeviceptr address) {
    char reason[160];
    region_describe(address, reason, sizeof reason);
    return CU_FAIL(code, "nothing is known of 0x%llx, which is %s", address, reason);
}

CUresult cpu_cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    HELD region *found = region_find(address);
    if (!found)
        return unknown_pointer(CUDA_ERROR_NOT_FOUND, address);
    if (base)
        *base = found->address;
    if (size)
        *size = found->size;
    return CUDA_SUCCESS;
}

/* `about` is null for an unknown pointer, whose attributes are all zero. */
static CUresult read_attribute(const region *about, CUdeviceptr address, CUpointer_attribute attribute,
                               void *data) {
    CU_REQUIRE(data);
    const object *owner = about ? about->base.owner : NULL;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        owner = owner && about->kind == REGION_VARIABLE ? owner->owner : owner;
        *(CUcontext *)data = owner ? owner->handle : NULL;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)data = !about ? 0 : region_is_host(about) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)data = about ? address : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)data = about && region_is_host(about) ? (void *)(uintptr_t)address : NULL;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)data = 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)data = about ? about->address : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)data = about ? about->size : 0;
        return CUDA_SUCCESS;
    default:
#define X(name) attribute == (name) ||
        if (CUpointer_attribute_VALUES(X) false)
            return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, "the CPU device does not report pointer attribute %d",
                           (int)attribute);
#undef X
        return CU_INVALID("%d is not a pointer attribute", (int)attribute);
    }
}

CUresult cpu_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    CU_TRY(device_check_initialised());
    HELD region *found = region_find(address);
    if (!found)
        return unknown_pointer(CUDA_ERROR_INVALID_VALUE, address);
    if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !region_is_host(found))
        return CU_INVALID("0x%llx is device memory, which has no host pointer", address);
    return read_attribute(found, address, attribute, data);
}

CUresult cpu_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                    CUdeviceptr address) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(attributes);
    CU_REQUIRE(data);
    HELD region *found = region_find(address);
    for (unsigned i = 0; i < count; i++)
        CU_TRY(read_attribute(found, address, attributes[i], data[i]));
    return CUDA_SUCCESS;
}
