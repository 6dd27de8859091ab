#include "runtime/arrays.h"

#include "base/util.h"
#include "runtime/entry.h"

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

cudaChannelFormatDesc runtime_cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return (cudaChannelFormatDesc){x, y, z, w, kind};
}

static cudaError_t create_array(cudaArray_t *made, const cudaChannelFormatDesc *channels, cudaExtent extent,
                                unsigned flags) {
    RT_REQUIRE(channels);
    if (channels->f > cudaChannelFormatKindNone)
        return RT_FAIL(cudaErrorNotSupported, "%s's arrays hold plain numbers, not kind %d", driver_name(),
                       (int)channels->f);
    int bits = channels->x;
    unsigned count = channels->z || channels->w ? 4 : channels->y ? 2 : 1;
    bool is_uniform =
        (count < 2 || channels->y == bits) && (count < 4 || (channels->z == bits && channels->w == bits));
    for (size_t i = 0; is_uniform && i < COUNT_OF(formats); i++)
        if (formats[i].kind == channels->f && formats[i].bits == bits)
            return driver_cuArray3DCreate(
                (CUarray *)made, &(CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth,
                                                            formats[i].format, count, flags});
    return RT_FAIL(cudaErrorInvalidChannelDescriptor,
                   "an element has 1, 2 or 4 channels, all of 8, 16 or 32 bits");
}

static cudaError_t describe_array(cudaChannelFormatDesc *channels, cudaExtent *extent, unsigned *flags,
                                  CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR described;
    RT_TRY(driver_cuArray3DGetDescriptor(&described, handle));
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
    return cudaSuccess;
}

cudaError_t array_element_bytes(cudaArray_t handle, size_t *bytes) {
    *bytes = 1;
    if (!handle)
        return cudaSuccess;
    cudaChannelFormatDesc channels = {0};
    RT_TRY(describe_array(&channels, NULL, NULL, (CUarray)handle));
    if (!channels.x)
        return RT_FAIL(cudaErrorNotSupported, "the runtime copies only arrays that hold plain numbers");
    *bytes = (channels.x + channels.y + channels.z + channels.w) / 8;
    return cudaSuccess;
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
CONTEXT_CALL(cudaFreeArray, (cudaArray_t handle),
             handle ? driver_cuArrayDestroy((CUarray)handle) : cudaSuccess)
