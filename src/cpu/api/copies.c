/* The driver's many ways to ask for a copy. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/stream/stream.h"
#include "cpu/work/copy_action.h"
#include "cpu/work/task.h"

/* `synchronous` is for the calls that take no stream. Whether the caller waits depends on the memory too. */
static CUresult submit(const CUDA_MEMCPY3D *described, CUstream handle, bool synchronous) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    CU_REQUIRE(described);
    if (copy_is_empty(described))
        return CUDA_SUCCESS;
    CU_TRY(copy_action(described, &work));
    WORK_LOCKED;
    if (queue->captured.into && !synchronous)
        return capture_add(&queue->captured, work);
    return stream_run(queue, work, copy_prepare_for_stream(work, synchronous));
}

/* Members of a CUDA_MEMCPY3D for one end, which is `src` or `dst`. */
#define HOST(end, pointer) .end##MemoryType = CU_MEMORYTYPE_HOST, .end##Host = (pointer)
#define DEVICE(end, address) .end##MemoryType = CU_MEMORYTYPE_DEVICE, .end##Device = (address)
#define UNIFIED(end, address) .end##MemoryType = CU_MEMORYTYPE_UNIFIED, .end##Device = (address)
#define ARRAY(end, handle, offset) \
    .end##MemoryType = CU_MEMORYTYPE_ARRAY, .end##Array = (handle), .end##XInBytes = (offset)

#define ROW(...) (&(CUDA_MEMCPY3D){__VA_ARGS__, .WidthInBytes = size, .Height = 1, .Depth = 1})

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` brings its own. */
#define UNWRAP(...) __VA_ARGS__
#define SYNCHRONOUS(name, parameters, described) \
    CUresult cpu_##name parameters {             \
        return submit(described, NULL, true);    \
    }
#define BOTH(name, parameters, described)                            \
    SYNCHRONOUS(name, parameters, described)                         \
    CUresult cpu_##name##Async(UNWRAP parameters, CUstream handle) { \
        return submit(described, handle, false);                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

BOTH(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t size), ROW(UNIFIED(dst, to), UNIFIED(src, from)))
BOTH(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t size), ROW(DEVICE(dst, to), HOST(src, from)))
BOTH(cuMemcpyDtoH, (void *to, CUdeviceptr from, size_t size), ROW(HOST(dst, to), DEVICE(src, from)))
BOTH(cuMemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t size), ROW(DEVICE(dst, to), DEVICE(src, from)))
BOTH(cuMemcpyHtoA, (CUarray to, size_t at, const void *from, size_t size),
     ROW(ARRAY(dst, to, at), HOST(src, from)))
BOTH(cuMemcpyAtoH, (void *to, CUarray from, size_t at, size_t size), ROW(HOST(dst, to), ARRAY(src, from, at)))
SYNCHRONOUS(cuMemcpyDtoA, (CUarray to, size_t at, CUdeviceptr from, size_t size),
            ROW(ARRAY(dst, to, at), DEVICE(src, from)))
SYNCHRONOUS(cuMemcpyAtoD, (CUdeviceptr to, CUarray from, size_t at, size_t size),
            ROW(DEVICE(dst, to), ARRAY(src, from, at)))
SYNCHRONOUS(cuMemcpyAtoA, (CUarray to, size_t to_at, CUarray from, size_t from_at, size_t size),
            ROW(ARRAY(dst, to, to_at), ARRAY(src, from, from_at)))

#define SAME(member) .member = given->member
#define SAME_END(end)                                                                             \
    SAME(end##XInBytes), SAME(end##Y), SAME(end##MemoryType), SAME(end##Host), SAME(end##Device), \
        SAME(end##Array), SAME(end##Pitch)
#define PLANE SAME_END(src), SAME_END(dst), SAME(WidthInBytes), SAME(Height)
#define FROM_2D (given ? &(CUDA_MEMCPY3D){PLANE, .Depth = 1} : NULL)
#define FROM_PEER                                                                                     \
    (given ? &(CUDA_MEMCPY3D){PLANE, SAME(Depth), SAME(srcZ), SAME(dstZ), SAME(srcLOD), SAME(dstLOD), \
                              SAME(srcHeight), SAME(dstHeight)}                                       \
           : NULL)

BOTH(cuMemcpy2D, (const CUDA_MEMCPY2D *given), FROM_2D)
SYNCHRONOUS(cuMemcpy2DUnaligned, (const CUDA_MEMCPY2D *given), FROM_2D)
BOTH(cuMemcpy3D, (const CUDA_MEMCPY3D *given), given)
BOTH(cuMemcpy3DPeer, (const CUDA_MEMCPY3D_PEER *given), FROM_PEER)

/* Addresses are unified, so the contexts need only exist. */
static CUresult check_contexts(CUcontext to, CUcontext from) {
    HELD context *destination = NULL;
    HELD context *source = NULL;
    CU_TRY(context_acquire(to, &destination));
    return context_acquire(from, &source);
}

CUresult cpu_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                          size_t size) {
    CU_TRY(check_contexts(to_context, from_context));
    return cpu_cuMemcpyDtoD(to, from, size);
}

CUresult cpu_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                               size_t size, CUstream handle) {
    CU_TRY(check_contexts(to_context, from_context));
    return cpu_cuMemcpyDtoDAsync(to, from, size, handle);
}
