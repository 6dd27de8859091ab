/* Allocating and freeing memory, and asking about it. */
#include "base/util.h"
#include "runtime/entry.h"

/* Sets `pointer` to what `call` leaves in `address`. */
#define ALLOCATOR(name, parameters, call)      \
    static cudaError_t name parameters {       \
        CUdeviceptr address = 0;               \
        RT_REQUIRE(pointer);                   \
        RT_TRY(call);                          \
        *pointer = (void *)(uintptr_t)address; \
        return cudaSuccess;                    \
    }
ALLOCATOR(allocate, (void **pointer, size_t size), size ? driver_cuMemAlloc(&address, size) : cudaSuccess)
ALLOCATOR(allocate_managed, (void **pointer, size_t size, unsigned flags),
          size ? driver_cuMemAllocManaged(&address, size, flags) : cudaSuccess)
ALLOCATOR(allocate_2d, (void **pointer, size_t *pitch, size_t width, size_t height),
          width &&height ? driver_cuMemAllocPitch(&address, pitch, width, height, 4) : cudaSuccess)
ALLOCATOR(allocate_in_order, (void **pointer, size_t size, CUstream stream),
          driver_cuMemAllocAsync(&address, size, stream))
ALLOCATOR(allocate_from, (void **pointer, size_t size, CUmemoryPool pool, CUstream stream),
          driver_cuMemAllocFromPoolAsync(&address, size, pool, stream))
ALLOCATOR(map_host, (void **pointer, void *host, unsigned flags),
          driver_cuMemHostGetDevicePointer(&address, host, flags))

static cudaError_t allocate_3d(cudaPitchedPtr *made, cudaExtent extent) {
    RT_REQUIRE(made);
    size_t rows;
    *made = (cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return allocate_2d(&made->ptr, &made->pitch, extent.width,
                       __builtin_mul_overflow(extent.height, extent.depth, &rows) ? SIZE_MAX : rows);
}

static cudaError_t describe_pointer(cudaPointerAttributes *attributes, const void *pointer) {
    RT_REQUIRE(attributes);
    unsigned type = 0, is_managed = 0;
    int device = 0;
    void *on_device = NULL, *on_host = NULL;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                    CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *values[] = {&type, &is_managed, &device, &on_device, &on_host};
    RT_TRY(driver_cuPointerGetAttributes(COUNT_OF(wanted), wanted, values, ADDRESS(pointer)));
    if (!type) { /* the driver does not know the address */
        *attributes = (cudaPointerAttributes){.device = CU_DEVICE_INVALID, .hostPointer = (void *)pointer};
        return cudaSuccess;
    }
    *attributes =
        (cudaPointerAttributes){.device = device, .devicePointer = on_device, .hostPointer = on_host};
    if (is_managed)
        attributes->type = cudaMemoryTypeManaged;
    else
        attributes->type = type == CU_MEMORYTYPE_HOST ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    return cudaSuccess;
}

CONTEXT_CALL(cudaMemGetInfo, (size_t * free_bytes, size_t *total), driver_cuMemGetInfo(free_bytes, total))
CONTEXT_CALL(cudaMalloc, (void **pointer, size_t size), allocate(pointer, size))
CONTEXT_CALL(cudaMallocManaged, (void **pointer, size_t size, unsigned flags),
             allocate_managed(pointer, size, flags))
CONTEXT_CALL(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height),
             allocate_2d(pointer, pitch, width, height))
CONTEXT_CALL(cudaMalloc3D, (cudaPitchedPtr * made, cudaExtent extent), allocate_3d(made, extent))
CONTEXT_CALL(cudaFree, (void *pointer), driver_cuMemFree(ADDRESS(pointer)))
CONTEXT_CALL(cudaMallocHost, (void **pointer, size_t size), driver_cuMemAllocHost(pointer, size))
CONTEXT_CALL(cudaHostAlloc, (void **pointer, size_t size, unsigned flags),
             driver_cuMemHostAlloc(pointer, size, flags))
CONTEXT_CALL(cudaFreeHost, (void *pointer), driver_cuMemFreeHost(pointer))
CONTEXT_CALL(cudaHostRegister, (void *pointer, size_t size, unsigned flags),
             driver_cuMemHostRegister(pointer, size, flags))
CONTEXT_CALL(cudaHostUnregister, (void *pointer), driver_cuMemHostUnregister(pointer))
CONTEXT_CALL(cudaHostGetDevicePointer, (void **pointer, void *host, unsigned flags),
             map_host(pointer, host, flags))
CONTEXT_CALL(cudaHostGetFlags, (unsigned *flags, void *host), driver_cuMemHostGetFlags(flags, host))
CONTEXT_CALL(cudaPointerGetAttributes, (cudaPointerAttributes * attributes, const void *pointer),
             describe_pointer(attributes, pointer))

CONTEXT_CALL(cudaMemAdvise,
             (const void *pointer, size_t size, cudaMemoryAdvise advice, cudaMemLocation location),
             driver_cuMemAdvise(ADDRESS(pointer), size, (CUmem_advise)advice, LOCATION(location)))
CONTEXT_CALL(cudaMemPrefetchAsync,
             (const void *pointer, size_t size, cudaMemLocation location, unsigned flags, CUstream stream),
             driver_cuMemPrefetchAsync(ADDRESS(pointer), size, LOCATION(location), flags, stream))
CONTEXT_CALL(cudaMemRangeGetAttribute,
             (void *data, size_t data_size, cudaMemRangeAttribute attribute, const void *pointer,
              size_t size),
             driver_cuMemRangeGetAttribute(data, data_size, (CUmem_range_attribute)attribute,
                                           ADDRESS(pointer), size))
CONTEXT_CALL(cudaMemRangeGetAttributes,
             (void **data, size_t *data_sizes, cudaMemRangeAttribute *attributes, size_t count,
              const void *pointer, size_t size),
             driver_cuMemRangeGetAttributes(data, data_sizes, (CUmem_range_attribute *)attributes, count,
                                            ADDRESS(pointer), size))
CONTEXT_CALL(cudaStreamAttachMemAsync, (CUstream stream, void *pointer, size_t size, unsigned flags),
             driver_cuStreamAttachMemAsync(stream, ADDRESS(pointer), size, flags))

/* Pools */

static cudaError_t create_pool(CUmemoryPool *pool, const cudaMemPoolProps *given) {
    RT_REQUIRE(given);
    CUmemPoolProps properties = {.allocType = (CUmemAllocationType)given->allocType,
                                 .handleTypes = (CUmemAllocationHandleType)given->handleTypes,
                                 .location = LOCATION(given->location),
                                 .maxSize = given->maxSize,
                                 .usage = given->usage};
    return driver_cuMemPoolCreate(pool, &properties);
}

CONTEXT_CALL(cudaMallocAsync, (void **pointer, size_t size, CUstream stream),
             allocate_in_order(pointer, size, stream))
CONTEXT_CALL(cudaMallocFromPoolAsync, (void **pointer, size_t size, CUmemoryPool pool, CUstream stream),
             allocate_from(pointer, size, pool, stream))
CONTEXT_CALL(cudaFreeAsync, (void *pointer, CUstream stream), driver_cuMemFreeAsync(ADDRESS(pointer), stream))
CONTEXT_CALL(cudaDeviceGetDefaultMemPool, (CUmemoryPool * pool, int device),
             driver_cuDeviceGetDefaultMemPool(pool, device))
CONTEXT_CALL(cudaDeviceGetMemPool, (CUmemoryPool * pool, int device), driver_cuDeviceGetMemPool(pool, device))
CONTEXT_CALL(cudaDeviceSetMemPool, (int device, CUmemoryPool pool), driver_cuDeviceSetMemPool(device, pool))
CONTEXT_CALL(cudaMemPoolCreate, (CUmemoryPool * pool, const cudaMemPoolProps *properties),
             create_pool(pool, properties))
CONTEXT_CALL(cudaMemPoolDestroy, (CUmemoryPool pool), driver_cuMemPoolDestroy(pool))
CONTEXT_CALL(cudaMemPoolTrimTo, (CUmemoryPool pool, size_t kept), driver_cuMemPoolTrimTo(pool, kept))
CONTEXT_CALL(cudaMemPoolGetAttribute, (CUmemoryPool pool, cudaMemPoolAttr attribute, void *value),
             driver_cuMemPoolGetAttribute(pool, (CUmemPool_attribute)attribute, value))
CONTEXT_CALL(cudaMemPoolSetAttribute, (CUmemoryPool pool, cudaMemPoolAttr attribute, void *value),
             driver_cuMemPoolSetAttribute(pool, (CUmemPool_attribute)attribute, value))
