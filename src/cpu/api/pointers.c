/* What is known about an address. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/pool.h"
#include "cpu/memory/region.h"
#include "cpu/process/state.h"

#include <string.h>

static CUresult acquire(CUdeviceptr address, CUresult unknown, region **found) {
    CU_TRY(process_check_initialised());
    *found = address_space_find(address);
    return *found ? CUDA_SUCCESS : address_unknown(unknown, "nothing is known of", address);
}

CUresult cpu_cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    HELD context *current = NULL;
    HELD region *found = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(acquire(address, CUDA_ERROR_NOT_FOUND, &found));
    if (base)
        *base = found->address;
    if (size)
        *size = found->size;
    return CUDA_SUCCESS;
}

static CUresult acquire_pinned(void *pointer, region **found) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(acquire((uintptr_t)pointer, CUDA_ERROR_INVALID_VALUE, found));
    return region_is_host(*found) ? CUDA_SUCCESS : CU_INVALID("%p is device memory", pointer);
}

CUresult cpu_cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags) {
    HELD region *found = NULL;
    CU_TRY(acquire_pinned(pointer, &found));
    CU_REQUIRE(address);
    CU_REQUIRE_ZERO(flags);
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

CUresult cpu_cuMemHostGetFlags(unsigned *flags, void *pointer) {
    HELD region *found = NULL;
    CU_TRY(acquire_pinned(pointer, &found));
    CU_REQUIRE(flags);
    *flags = found->host_flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

static uintptr_t context_of(const region *self) {
    const object *root = self->base.owner;
    while (root && root->owner)
        root = root->owner;
    return root ? (uintptr_t)root->handle : 0;
}

/* X(attribute, the type of its value, the value for the region `about`) */
#define ATTRIBUTES(X)                                                                                        \
    X(CONTEXT, uintptr_t, context_of(about))                                                                 \
    X(MEMORY_TYPE, unsigned, about->kind >= REGION_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE)       \
    X(DEVICE_POINTER, CUdeviceptr, address)                                                                  \
    X(HOST_POINTER, uintptr_t, region_is_host(about) ? address : 0)                                          \
    X(SYNC_MEMOPS, bool, about->syncs_copies)                                                                \
    X(BUFFER_ID, uint64_t, (uintptr_t)about->base.handle)                                                    \
    X(IS_MANAGED, unsigned, about->kind == REGION_MANAGED)                                                   \
    X(DEVICE_ORDINAL, int, about->device->ordinal)                                                           \
    X(IS_LEGACY_CUDA_IPC_CAPABLE, bool, false)                                                               \
    X(RANGE_START_ADDR, CUdeviceptr, about->address)                                                         \
    X(RANGE_SIZE, size_t, about->size)                                                                       \
    X(MAPPED, bool, true)                                                                                    \
    X(ALLOWED_HANDLE_TYPES, unsigned, 0)                                                                     \
    X(IS_GPU_DIRECT_RDMA_CAPABLE, bool, false)                                                               \
    X(ACCESS_FLAGS, unsigned,                                                                                \
      about->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE) \
    X(MEMPOOL_HANDLE, uintptr_t, about->pool ? (uintptr_t)pool_handle(about->pool) : 0)                      \
    X(MAPPING_SIZE, size_t, about->size)                                                                     \
    X(MAPPING_BASE_ADDR, CUdeviceptr, about->address)                                                        \
    X(MEMORY_BLOCK_ID, uint64_t, (uintptr_t)about->base.handle)                                              \
    X(IS_HW_DECOMPRESS_CAPABLE, bool, false)

/* `about` is null for an unknown pointer. */
static CUresult read_attribute(const region *about, CUdeviceptr address, CUpointer_attribute attribute,
                               void *data) {
    CU_REQUIRE(data);
    if (!about && attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
        *(int *)data = CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    }
    switch (attribute) {
#define X(name, type, value)                                      \
    case CU_POINTER_ATTRIBUTE_##name:                             \
        memcpy(data, &(type){about ? (value) : 0}, sizeof(type)); \
        return CUDA_SUCCESS;
        ATTRIBUTES(X) /* NOLINT(bugprone-branch-clone): some attributes have the same value */
#undef X
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
        return CU_UNSUPPORTED("the CPU device has no peers to give tokens to");
    default:
        return CU_INVALID("%d is not a pointer attribute", (int)attribute);
    }
}

CUresult cpu_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    HELD region *found = NULL;
    CU_TRY(acquire(address, CUDA_ERROR_INVALID_VALUE, &found));
    if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !region_is_host(found))
        return CU_INVALID("0x%llx is device memory, which has no host pointer", address);
    return read_attribute(found, address, attribute, data);
}

CUresult cpu_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                    CUdeviceptr address) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(attributes);
    CU_REQUIRE(data);
    if (!count)
        return CU_INVALID("no attribute is asked for");
    HELD region *found = address_space_find(address);
    for (unsigned i = 0; i < count; i++)
        CU_TRY(read_attribute(found, address, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

CUresult cpu_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    HELD region *found = NULL;
    CU_TRY(acquire(address, CUDA_ERROR_INVALID_VALUE, &found));
    CU_TRY(capture_check_unsafe_call());
    CU_REQUIRE(value);
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CU_INVALID("pointer attribute %d cannot be set", (int)attribute);
    found->syncs_copies = *(const unsigned char *)value; /* programs pass a bool or an unsigned */
    return CUDA_SUCCESS;
}
