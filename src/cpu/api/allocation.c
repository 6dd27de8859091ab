/* Allocating, registering and freeing, outside any stream. */
#include "base/host_memory.h"
#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/memory/pool.h"
#include "cpu/stream/pending_frees.h"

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

/* No bytes of host memory get the address 0. */
static CUresult allocate(region_kind kind, size_t size, unsigned host_flags, CUdeviceptr *address) {
    HELD context *current = NULL;
    HELD region *made = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_guard_unsafe_call());
    CU_REQUIRE(address);
    *address = 0;
    if (!size)
        return kind == REGION_PINNED ? CUDA_SUCCESS : CU_INVALID("cannot allocate 0 bytes");
    if (kind == REGION_DEVICE) {
        WORK_LOCKED;
        CU_TRY(backlog_make_room(NULL, size));
    }
    CU_TRY(region_allocate(kind, size, false, current, &made));
    made->host_flags = host_flags;
    made->claimed = true;
    made->syncs_copies = kind == REGION_MANAGED;
    *address = made->address;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemAlloc(CUdeviceptr *address, size_t size) {
    return allocate(REGION_DEVICE, size, 0, address);
}

CUresult cpu_cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                             unsigned element_size) {
    CU_REQUIRE(pitch);
    if (element_size != 4 && element_size != 8 && element_size != 16)
        return CU_INVALID("the element size is %u, and must be 4, 8 or 16", element_size);
    size_t padded = round_up(min_size(width, SIZE_MAX / 2), REGION_ALIGNMENT), size;
    CU_TRY(cpu_cuMemAlloc(address, __builtin_mul_overflow(padded, height, &size) ? SIZE_MAX : size));
    *pitch = padded;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CU_INVALID("the flags are 0x%x, and must be CU_MEM_ATTACH_GLOBAL or CU_MEM_ATTACH_HOST",
                          flags);
    return allocate(REGION_MANAGED, size, 0, address);
}

CUresult cpu_cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    CU_REQUIRE(pointer);
    if (flags &
        ~(unsigned)(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED))
        return CU_INVALID("unknown allocation flags 0x%x", flags);
    CUdeviceptr address;
    CU_TRY(allocate(REGION_PINNED, size, flags, &address));
    *pointer = (void *)(uintptr_t)address;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemAllocHost(void **pointer, size_t size) {
    return cpu_cuMemHostAlloc(pointer, size, 0);
}

static bool can_be_pinned(uintptr_t address, size_t size, bool read_only) {
    return size <= UINTPTR_MAX - address && !region_is_device_address(address) &&
           !region_is_device_address(address + size - 1) && host_populate(address, size, read_only);
}

CUresult cpu_cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_guard_unsafe_call());
    CU_REQUIRE(pointer);
    if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
        return CU_UNSUPPORTED("the CPU device cannot register I/O memory");
    if (flags & ~(unsigned)(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                            CU_MEMHOSTREGISTER_READ_ONLY))
        return CU_INVALID("unknown registration flags 0x%x", flags);
    if (!size)
        return CU_INVALID("cannot register 0 bytes");
    bool read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    if (!can_be_pinned((uintptr_t)pointer, size, read_only))
        return CU_INVALID("the %zu bytes at %p are not all %s host memory", size, pointer,
                          read_only ? "readable" : "writable");
    HELD region *made = NULL;
    return region_register(pointer, size, read_only, current, &made);
}

/* Frees the region that starts at `address`, if it is of one of `kinds`. Only pooled memory goes at once. */
static CUresult release(CUdeviceptr address, unsigned kinds, const char *makers) {
    CU_TRY(device_check_initialised());
    CU_TRY(capture_guard_unsafe_call());
    if (!address)
        return CUDA_SUCCESS;
    HELD region *found = region_find(address);
    CUresult unknown =
        kinds == KIND(REGION_REGISTERED) ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    if (!found)
        return region_unknown(unknown, "cannot release", address);
    if (found->pool && kinds & KIND(REGION_DEVICE))
        return pool_free_now(found, address);
    object *owner = found->base.owner;
    if (!(KIND(found->kind) & kinds) || !owner || owner->owner)
        return CU_INVALID("the memory at 0x%llx did not come from %s", address, makers);
    CU_TRY(region_check_start(found, address));
    CU_TRY(context_check((context *)owner));
    if (found->kind == REGION_DEVICE)
        CU_TRY(pool_give_up(found)); /* it may be queued for freeing */
    context_drain((context *)owner);
    return object_withdraw(found) ? CUDA_SUCCESS : region_unknown(unknown, "cannot release", address);
}

CUresult cpu_cuMemFree(CUdeviceptr address) {
    return release(address, KIND(REGION_DEVICE) | KIND(REGION_MANAGED), "a call that cuMemFree undoes");
}

CUresult cpu_cuMemFreeHost(void *pointer) {
    return release((uintptr_t)pointer, KIND(REGION_PINNED), "cuMemHostAlloc");
}

CUresult cpu_cuMemHostUnregister(void *pointer) {
    CU_REQUIRE(pointer);
    return release((uintptr_t)pointer, KIND(REGION_REGISTERED), "cuMemHostRegister");
}
