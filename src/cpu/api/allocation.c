/* Allocating, registering and freeing memory. */
#include "base/host_memory.h"
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/device/limits.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/pool.h"
#include "cpu/memory/region.h"
#include "cpu/process/state.h"
#include "cpu/stream/ordered_memory.h"
#include "cpu/stream/pending_frees.h"
#include "cpu/stream/stream.h"
#include "cpu/work/task.h"

#define KIND(kind) (1u << (kind))

CUresult cpu_cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    if (free_bytes)
        *free_bytes = device_free_memory(current->device);
    if (total_bytes)
        *total_bytes = current->device->total_memory;
    return CUDA_SUCCESS;
}

/* A request for 0 bytes of pinned memory succeeds, and gives the address 0. */
static CUresult allocate(region_kind kind, size_t size, unsigned host_flags, CUdeviceptr *address) {
    HELD context *current = NULL;
    HELD region *made = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_check_unsafe_call());
    CU_REQUIRE(address);
    *address = 0;
    if (!size)
        return kind == REGION_PINNED ? CUDA_SUCCESS : CU_INVALID("cannot allocate 0 bytes");
    if (kind == REGION_DEVICE) {
        WORK_LOCKED;
        pending_frees_wait_for_room(current->device, size);
    }
    CU_TRY(address_space_allocate(current->device, kind, size, false, current, &made));
    made->host_flags = host_flags;
    made->is_allocated = true;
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
    size_t padded = round_up(min_size(width, SIZE_MAX / 2), ALLOCATION_ALIGNMENT), size;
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
    return size <= UINTPTR_MAX - address && !address_is_for_device(address) &&
           !address_is_for_device(address + size - 1) && host_populate(address, size, read_only);
}

CUresult cpu_cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_check_unsafe_call());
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
    return address_space_register(current->device, pointer, size, read_only, current, &made);
}

/* Frees the region that starts at `address`, if it is of one of `kinds`. Unless it is from a pool, this first
 * waits for its context's work. `makers` names the calls that give such memory. */
static CUresult release(CUdeviceptr address, unsigned kinds, const char *makers) {
    CU_TRY(process_check_initialised());
    CU_TRY(capture_check_unsafe_call());
    if (!address)
        return CUDA_SUCCESS;
    HELD region *found = address_space_find(address);
    CUresult unknown =
        kinds == KIND(REGION_REGISTERED) ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    if (!found)
        return address_unknown(unknown, "cannot release", address);
    if (found->pool && kinds & KIND(REGION_DEVICE))
        return pool_free_now(found, address);
    object *owner = found->base.owner;
    if (!(KIND(found->kind) & kinds) || !owner || owner->type != &context_type)
        return CU_INVALID("the memory at 0x%llx did not come from %s", address, makers);
    CU_TRY(region_check_start(found, address));
    CU_TRY(context_check((context *)owner));
    if (found->kind == REGION_DEVICE)
        CU_TRY(pool_mark_freed(found)); /* fails if cuMemFreeAsync has queued its freeing */
    tasks_drain((context *)owner);
    return object_withdraw(found) ? CUDA_SUCCESS : address_unknown(unknown, "cannot release", address);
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

/* In a stream's order */

static CUresult allocate_from_pool(stream *queue, CUmemoryPool pool_named, size_t size,
                                   CUdeviceptr *address) {
    HELD pool *source = NULL;
    CU_TRY(pool_acquire(pool_named, &source));
    CU_REQUIRE(address);
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    WORK_LOCKED;
    return stream_allocate(queue, source, size, address);
}

CUresult cpu_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool_named,
                                     CUstream handle) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    return allocate_from_pool(queue, pool_named, size, address);
}

CUresult cpu_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle) {
    HELD stream *queue = NULL;
    CUmemoryPool current;
    CU_TRY(process_check_initialised());
    CU_TRY(stream_acquire(handle, &queue));
    CU_TRY(cpu_cuDeviceGetMemPool(&current, stream_context(queue)->device->ordinal));
    return allocate_from_pool(queue, current, size, address);
}

CUresult cpu_cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    HELD stream *queue = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (!address)
        return CUDA_SUCCESS;
    WORK_LOCKED;
    return stream_free(queue, address);
}
