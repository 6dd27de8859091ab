#include "cpu/memory/array.h"

#include "cpu/device/limits.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/region.h"

enum { MAX_LAYERS = 2048, CUBE_FACES = 6 };

static const object_type array_type = {
    .name = "array", .size = sizeof(array), .unknown = CUDA_ERROR_INVALID_HANDLE};

CUresult array_acquire(CUarray handle, array **named) {
    return object_acquire(&array_type, handle, named);
}

static CUresult measure_channel(CUarray_format format, size_t *bytes) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        *bytes = 1;
        return CUDA_SUCCESS;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        *bytes = 2;
        return CUDA_SUCCESS;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        *bytes = 4;
        return CUDA_SUCCESS;
    default:
#define X(name) format == (name) ||
        if (CUarray_format_VALUES(X) false)
            return CU_UNSUPPORTED("the CPU device's arrays hold plain numbers, not format 0x%x", format);
#undef X
        return CU_INVALID("0x%x is not an array format", format);
    }
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    enum { LAYOUTS = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP };
    unsigned flags = shape->Flags;
    if (flags >= 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE)
        return CU_INVALID("unknown array flags 0x%x", flags);
    if (flags & ~(unsigned)(LAYOUTS | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_TEXTURE_GATHER))
        return CU_UNSUPPORTED("the CPU device has no sparse, deferred, graphics or video arrays");
    if (shape->NumChannels != 1 && shape->NumChannels != 2 && shape->NumChannels != 4)
        return CU_INVALID("an array has 1, 2 or 4 channels, not %u", shape->NumChannels);
    bool layered = flags & CUDA_ARRAY3D_LAYERED, is_3d = shape->Depth && !(flags & LAYOUTS);
    bool fits = shape->Width && shape->Width <= (is_3d ? MAX_ARRAY_3D_EXTENT : MAX_ARRAY_WIDTH) &&
                shape->Height <= (is_3d ? MAX_ARRAY_3D_EXTENT : MAX_ARRAY_HEIGHT) &&
                shape->Depth <= (is_3d ? MAX_ARRAY_3D_EXTENT : MAX_LAYERS * CUBE_FACES);
    if (flags & CUDA_ARRAY3D_CUBEMAP)
        fits = fits && shape->Width == shape->Height && shape->Depth &&
               (layered ? shape->Depth % CUBE_FACES == 0 : shape->Depth == CUBE_FACES);
    else if (layered)
        fits = fits && shape->Depth && shape->Depth <= MAX_LAYERS;
    else if (is_3d)
        fits = fits && shape->Height;
    if (!fits)
        return CU_INVALID("no array with flags 0x%x can be %zu by %zu by %zu", flags, shape->Width,
                          shape->Height, shape->Depth);
    return CUDA_SUCCESS;
}

CUresult array_create(context *ctx, const CUDA_ARRAY3D_DESCRIPTOR *described, CUarray *handle) {
    size_t channel_bytes;
    CU_TRY(check_shape(described));
    CU_TRY(measure_channel(described->Format, &channel_bytes));
    HELD array *created = object_create(&array_type);
    if (!created)
        return CU_NO_MEMORY();
    created->described = *described;
    created->element_bytes = channel_bytes * described->NumChannels;
    created->row_bytes = created->element_bytes * described->Width;
    created->rows = max_size(described->Height, 1);
    created->layers = max_size(described->Depth, 1);
    CU_TRY(object_publish(created, ctx));
    HELD region *memory = NULL;
    size_t size = created->row_bytes * created->rows * created->layers;
    CUresult result = address_space_allocate(ctx->device, REGION_VARIABLE, size, false, created, &memory);
    if (result != CUDA_SUCCESS) {
        object_withdraw(created);
        return result;
    }
    created->address = memory->address;
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult array_destroy(CUarray handle) {
    return object_destroy(&array_type, handle);
}
