/* Copies and memsets. Every form of copy becomes the three-dimensional one. */
#include "base/util.h"
#include "runtime/arrays.h"
#include "runtime/entry.h"

static cudaError_t check_end(cudaArray_t handle, const cudaPitchedPtr *rows, size_t width,
                             bool has_many_rows) {
    if (!handle == !rows->ptr)
        return RT_INVALID("each end of a copy is either an array or a pointer");
    if (rows->ptr && has_many_rows && rows->pitch < width)
        return RT_FAIL(cudaErrorInvalidPitchValue, "the pitch, %zu, is less than a row of %zu bytes",
                       rows->pitch, width);
    return cudaSuccess;
}

/* An end that the direction puts on the host may be memory of any kind, which the driver tells by its
 * address. */
static CUmemorytype memory_type(cudaArray_t handle, bool is_on_device) {
    if (handle)
        return CU_MEMORYTYPE_ARRAY;
    return is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
}

#define END(end, is_on_device)                                                             \
    .end##MemoryType = memory_type(given->end##Array, is_on_device),                       \
    .end##Array = (CUarray)given->end##Array, .end##Device = ADDRESS(given->end##Ptr.ptr), \
    .end##Pitch = given->end##Ptr.pitch, .end##Height = given->end##Ptr.ysize,             \
    .end##XInBytes = given->end##Pos.x, .end##Y = given->end##Pos.y, .end##Z = given->end##Pos.z

/* Every width and position is in bytes. */
static cudaError_t copy(const cudaMemcpy3DParms *given, CUstream stream, bool synchronous) {
    cudaMemcpyKind kind = given->kind;
    const cudaExtent *extent = &given->extent;
    if ((unsigned)kind > cudaMemcpyDefault)
        return RT_FAIL(cudaErrorInvalidMemcpyDirection, "%d is not a direction", (int)kind);
    if (extent->width && extent->height && extent->depth) {
        RT_TRY(check_end(given->srcArray, &given->srcPtr, extent->width, extent->height > 1));
        RT_TRY(check_end(given->dstArray, &given->dstPtr, extent->width, extent->height > 1));
    }
    CUDA_MEMCPY3D described = {END(src, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice),
                               END(dst, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice),
                               .WidthInBytes = extent->width, .Height = extent->height,
                               .Depth = extent->depth};
    return synchronous ? driver_cuMemcpy3D(&described) : driver_cuMemcpy3DAsync(&described, stream);
}

/* For an array, cudaMemcpy3D counts widths and positions in elements, not bytes. */
static cudaError_t copy_3d(const cudaMemcpy3DParms *given, CUstream stream, bool synchronous) {
    size_t source, destination;
    RT_REQUIRE(given);
    RT_TRY(array_element_bytes(given->srcArray, &source));
    RT_TRY(array_element_bytes(given->dstArray, &destination));
    cudaMemcpy3DParms in_bytes = *given;
    if (__builtin_mul_overflow(given->srcPos.x, source, &in_bytes.srcPos.x) ||
        __builtin_mul_overflow(given->dstPos.x, destination, &in_bytes.dstPos.x) ||
        __builtin_mul_overflow(given->extent.width, max_size(source, destination), &in_bytes.extent.width))
        return RT_INVALID("the copy is out of bounds: it would pass the last address");
    return copy(&in_bytes, stream, synchronous);
}

#define ROWS(end, pointer, stride) .end##Ptr = {.ptr = (void *)(pointer), .pitch = (stride)}
#define IN_ARRAY(end, handle) .end##Array = (cudaArray_t)(handle), .end##Pos = {x, y, 0}
#define PLANE(rows, ...) (&(cudaMemcpy3DParms){__VA_ARGS__, .extent = {width, rows, 1}, .kind = kind})
#define UNWRAP(...) __VA_ARGS__
#define BOTH(name, parameters, function, ...)                         \
    CONTEXT_CALL(name, parameters, function(__VA_ARGS__, NULL, true)) \
    CONTEXT_CALL(name##Async, (UNWRAP parameters, CUstream stream), function(__VA_ARGS__, stream, false))

BOTH(cudaMemcpy, (void *to, const void *from, size_t width, cudaMemcpyKind kind), copy,
     PLANE(1, ROWS(dst, to, 0), ROWS(src, from, 0)))
BOTH(cudaMemcpy2D,
     (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
      cudaMemcpyKind kind),
     copy, PLANE(height, ROWS(dst, to, to_pitch), ROWS(src, from, from_pitch)))
BOTH(cudaMemcpy2DToArray,
     (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
      cudaMemcpyKind kind),
     copy, PLANE(height, IN_ARRAY(dst, to), ROWS(src, from, pitch)))
BOTH(cudaMemcpy2DFromArray,
     (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
      cudaMemcpyKind kind),
     copy, PLANE(height, ROWS(dst, to, pitch), IN_ARRAY(src, from)))
BOTH(cudaMemcpy3D, (const cudaMemcpy3DParms *given), copy_3d, given)

static cudaError_t memset_2d(void *to, size_t pitch, int value, size_t width, size_t height, CUstream stream,
                             bool synchronous) {
    return synchronous ? driver_cuMemsetD2D8(ADDRESS(to), pitch, value, width, height)
                       : driver_cuMemsetD2D8Async(ADDRESS(to), pitch, value, width, height, stream);
}

static cudaError_t memset_3d(cudaPitchedPtr to, int value, cudaExtent extent, CUstream stream,
                             bool synchronous) {
    if (extent.depth > 1 && extent.height > to.ysize)
        return RT_INVALID("a layer has %zu rows, and the fill has %zu", to.ysize, extent.height);
    for (size_t z = 0; extent.width && extent.height && z < extent.depth; z++) {
        void *layer = (void *)((uintptr_t)to.ptr + z * to.pitch * to.ysize);
        RT_TRY(memset_2d(layer, to.pitch, value, extent.width, extent.height, stream, synchronous));
    }
    return cudaSuccess;
}

BOTH(cudaMemset, (void *to, int value, size_t size), memset_2d, to, 0, value, size, 1)
BOTH(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height), memset_2d, to, pitch,
     value, width, height)
BOTH(cudaMemset3D, (cudaPitchedPtr to, int value, cudaExtent extent), memset_3d, to, value, extent)
