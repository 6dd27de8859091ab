/* The runtime's allocations, arrays and pools. */
#include "runtime/runtime.h"

#include "cpu/memory/array.h"

/* Sets `pointer` to what `call` leaves in `address`. */
#define ALLOCATOR(name, parameters, call)      \
    static CUresult name parameters {          \
        CUdeviceptr address = 0;               \
        CU_REQUIRE(pointer);                   \
        CU_TRY(call);                          \
        *pointer = (void *)(uintptr_t)address; \
        return CUDA_SUCCESS;                   \
    }
ALLOCATOR(allocate, (void **pointer, size_t size), size ? cpu_cuMemAlloc(&address, size) : CUDA_SUCCESS)
ALLOCATOR(allocate_managed, (void **pointer, size_t size, unsigned flags),
          size ? cpu_cuMemAllocManaged(&address, size, flags) : CUDA_SUCCESS)
ALLOCATOR(allocate_rows, (void **pointer, size_t *pitch, size_t width, size_t height),
          width &&height ? cpu_cuMemAllocPitch(&address, pitch, width, height, 4) : CUDA_SUCCESS)
ALLOCATOR(allocate_in_order, (void **pointer, size_t size, CUstream stream),
          cpu_cuMemAllocAsync(&address, size, stream))
ALLOCATOR(allocate_from, (void **pointer, size_t size, CUmemoryPool pool, CUstream stream),
          cpu_cuMemAllocFromPoolAsync(&address, size, pool, stream))
ALLOCATOR(map_host, (void **pointer, void *host, unsigned flags),
          cpu_cuMemHostGetDevicePointer(&address, host, flags))

static CUresult allocate_solid(cudaPitchedPtr *made, cudaExtent extent) {
    CU_REQUIRE(made);
    size_t rows;
    *made = (cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return allocate_rows(&made->ptr, &made->pitch, extent.width,
                         __builtin_mul_overflow(extent.height, extent.depth, &rows) ? SIZE_MAX : rows);
}

static CUresult describe_pointer(cudaPointerAttributes *attributes, const void *pointer) {
    CU_REQUIRE(attributes);
    HELD region *found = region_find(ADDRESS(pointer));
    *attributes = (cudaPointerAttributes){.device = CU_DEVICE_INVALID, .hostPointer = (void *)pointer};
    if (!found)
        return CUDA_SUCCESS;
    attributes->type = found->kind == REGION_MANAGED ? cudaMemoryTypeManaged
                       : region_is_host(found)       ? cudaMemoryTypeHost
                                                     : cudaMemoryTypeDevice;
    attributes->device = 0;
    attributes->devicePointer = (void *)pointer;
    attributes->hostPointer = region_is_host(found) ? (void *)pointer : NULL;
    return CUDA_SUCCESS;
}

#define LOCATION(given) ((CUmemLocation){.type = (CUmemLocationType)(given).type, .id = (given).id})

CONTEXT_CALL(cudaMemGetInfo, (size_t * free_bytes, size_t *total), cpu_cuMemGetInfo(free_bytes, total))
CONTEXT_CALL(cudaMalloc, (void **pointer, size_t size), allocate(pointer, size))
CONTEXT_CALL(cudaMallocManaged, (void **pointer, size_t size, unsigned flags),
             allocate_managed(pointer, size, flags))
CONTEXT_CALL(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height),
             allocate_rows(pointer, pitch, width, height))
CONTEXT_CALL(cudaMalloc3D, (cudaPitchedPtr * made, cudaExtent extent), allocate_solid(made, extent))
CONTEXT_CALL(cudaFree, (void *pointer), cpu_cuMemFree(ADDRESS(pointer)))
CONTEXT_CALL(cudaMallocHost, (void **pointer, size_t size), cpu_cuMemAllocHost(pointer, size))
CONTEXT_CALL(cudaHostAlloc, (void **pointer, size_t size, unsigned flags),
             cpu_cuMemHostAlloc(pointer, size, flags))
CONTEXT_CALL(cudaFreeHost, (void *pointer), cpu_cuMemFreeHost(pointer))
CONTEXT_CALL(cudaHostRegister, (void *pointer, size_t size, unsigned flags),
             cpu_cuMemHostRegister(pointer, size, flags))
CONTEXT_CALL(cudaHostUnregister, (void *pointer), cpu_cuMemHostUnregister(pointer))
CONTEXT_CALL(cudaHostGetDevicePointer, (void **pointer, void *host, unsigned flags),
             map_host(pointer, host, flags))
CONTEXT_CALL(cudaHostGetFlags, (unsigned *flags, void *host), cpu_cuMemHostGetFlags(flags, host))
CONTEXT_CALL(cudaPointerGetAttributes, (cudaPointerAttributes * attributes, const void *pointer),
             describe_pointer(attributes, pointer))

CONTEXT_CALL(cudaMemAdvise,
             (const void *pointer, size_t size, cudaMemoryAdvise advice, cudaMemLocation location),
             cpu_cuMemAdvise(ADDRESS(pointer), size, (CUmem_advise)advice, LOCATION(location)))
CONTEXT_CALL(cudaMemPrefetchAsync,
             (const void *pointer, size_t size, cudaMemLocation location, unsigned flags, CUstream stream),
             cpu_cuMemPrefetchAsync(ADDRESS(pointer), size, LOCATION(location), flags, stream))
CONTEXT_CALL(cudaMemRangeGetAttribute,
             (void *data, size_t data_size, cudaMemRangeAttribute attribute, const void *pointer,
              size_t size),
             cpu_cuMemRangeGetAttribute(data, data_size, (CUmem_range_attribute)attribute, ADDRESS(pointer),
                                        size))
CONTEXT_CALL(cudaMemRangeGetAttributes,
             (void **data, size_t *data_sizes, cudaMemRangeAttribute *attributes, size_t count,
              const void *pointer, size_t size),
             cpu_cuMemRangeGetAttributes(data, data_sizes, (CUmem_range_attribute *)attributes, count,
                                         ADDRESS(pointer), size))
CONTEXT_CALL(cudaStreamAttachMemAsync, (CUstream stream, void *pointer, size_t size, unsigned flags),
             cpu_cuStreamAttachMemAsync(stream, ADDRESS(pointer), size, flags))

/* Pools */

static CUresult create_pool(CUmemoryPool *pool, const cudaMemPoolProps *given) {
    CU_REQUIRE(given);
    CUmemPoolProps properties = {.allocType = (CUmemAllocationType)given->allocType,
                                 .handleTypes = (CUmemAllocationHandleType)given->handleTypes,
                                 .location = LOCATION(given->location),
                                 .maxSize = given->maxSize,
                                 .usage = given->usage};
    return cpu_cuMemPoolCreate(pool, &properties);
}

CONTEXT_CALL(cudaMallocAsync, (void **pointer, size_t size, CUstream stream),
             allocate_in_order(pointer, size, stream))
CONTEXT_CALL(cudaMallocFromPoolAsync, (void **pointer, size_t size, CUmemoryPool pool, CUstream stream),
             allocate_from(pointer, size, pool, stream))
CONTEXT_CALL(cudaFreeAsync, (void *pointer, CUstream stream), cpu_cuMemFreeAsync(ADDRESS(pointer), stream))
CONTEXT_CALL(cudaDeviceGetDefaultMemPool, (CUmemoryPool * pool, int device),
             cpu_cuDeviceGetDefaultMemPool(pool, device))
CONTEXT_CALL(cudaDeviceGetMemPool, (CUmemoryPool * pool, int device), cpu_cuDeviceGetMemPool(pool, device))
CONTEXT_CALL(cudaDeviceSetMemPool, (int device, CUmemoryPool pool), cpu_cuDeviceSetMemPool(device, pool))
CONTEXT_CALL(cudaMemPoolCreate, (CUmemoryPool * pool, const cudaMemPoolProps *properties),
             create_pool(pool, properties))
CONTEXT_CALL(cudaMemPoolDestroy, (CUmemoryPool pool), cpu_cuMemPoolDestroy(pool))
CONTEXT_CALL(cudaMemPoolTrimTo, (CUmemoryPool pool, size_t kept), cpu_cuMemPoolTrimTo(pool, kept))
CONTEXT_CALL(cudaMemPoolGetAttribute, (CUmemoryPool pool, cudaMemPoolAttr attribute, void *value),
             cpu_cuMemPoolGetAttribute(pool, (CUmemPool_attribute)attribute, value))
CONTEXT_CALL(cudaMemPoolSetAttribute, (CUmemoryPool pool, cudaMemPoolAttr attribute, void *value),
             cpu_cuMemPoolSetAttribute(pool, (CUmemPool_attribute)attribute, value))

/* Arrays */

static const struct {
    cudaChannelFormatKind kind;
    int bits;
    CUarray_format format;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
};

cudaChannelFormatDesc cpu_cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return (cudaChannelFormatDesc){x, y, z, w, kind};
}

static CUresult create_array(cudaArray_t *made, const cudaChannelFormatDesc *channels, cudaExtent extent,
                             unsigned flags) {
    CU_REQUIRE(channels);
    if (channels->f > cudaChannelFormatKindNone)
        return CU_UNSUPPORTED("the CPU device's arrays hold plain numbers, not kind %d", (int)channels->f);
    int bits = channels->x;
    unsigned count = channels->z || channels->w ? 4 : channels->y ? 2 : 1;
    bool is_even =
        (count < 2 || channels->y == bits) && (count < 4 || (channels->z == bits && channels->w == bits));
    for (size_t i = 0; is_even && i < COUNT_OF(formats); i++)
        if (formats[i].kind == channels->f && formats[i].bits == bits)
            return cpu_cuArray3DCreate((CUarray *)made,
                                       &(CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth,
                                                                  formats[i].format, count, flags});
    return RT_FAIL(cudaErrorInvalidChannelDescriptor,
                   "an element has 1, 2 or 4 channels, all of 8, 16 or 32 bits");
}

static CUresult describe_array(cudaChannelFormatDesc *channels, cudaExtent *extent, unsigned *flags,
                               CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR described;
    CU_TRY(cpu_cuArray3DGetDescriptor(&described, handle));
    for (size_t i = 0; channels && i < COUNT_OF(formats); i++) {
        int bits = formats[i].bits, second = described.NumChannels > 1 ? bits : 0,
            rest = described.NumChannels > 2 ? bits : 0;
        if (formats[i].format == described.Format)
            *channels = (cudaChannelFormatDesc){bits, second, rest, rest, formats[i].kind};
    }
    if (extent)
        *extent = (cudaExtent){described.Width, described.Height, described.Depth};
    if (flags)
        *flags = described.Flags;
    return CUDA_SUCCESS;
}

CONTEXT_CALL(cudaMallocArray,
             (cudaArray_t * made, const cudaChannelFormatDesc *channels, size_t width, size_t height,
              unsigned flags),
             (create_array(made, channels, (cudaExtent){width, height, 0}, flags)))
CONTEXT_CALL(cudaMalloc3DArray,
             (cudaArray_t * made, const cudaChannelFormatDesc *channels, cudaExtent extent, unsigned flags),
             create_array(made, channels, extent, flags))
CONTEXT_CALL(cudaArrayGetInfo,
             (cudaChannelFormatDesc * channels, cudaExtent *extent, unsigned *flags, cudaArray_t handle),
             describe_array(channels, extent, flags, (CUarray)handle))
CONTEXT_CALL(cudaFreeArray, (cudaArray_t handle), handle ? cpu_cuArrayDestroy((CUarray)handle) : CUDA_SUCCESS)
