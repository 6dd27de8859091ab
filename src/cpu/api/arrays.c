/* Creating, describing and destroying arrays. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/array.h"
#include "cpu/work/task.h"

CUresult cpu_cuArray3DCreate(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *described) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(capture_check_unsafe_call());
    CU_REQUIRE(handle);
    CU_REQUIRE(described);
    return array_create(current, described, handle);
}

CUresult cpu_cuArrayCreate(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *flat) {
    CU_REQUIRE(flat);
    return cpu_cuArray3DCreate(
        handle, &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0});
}

CUresult cpu_cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *described, CUarray handle) {
    HELD array *named = NULL;
    CU_TRY(array_acquire(handle, &named));
    CU_REQUIRE(described);
    *described = named->described;
    return CUDA_SUCCESS;
}

CUresult cpu_cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR *flat, CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR full;
    CU_TRY(cpu_cuArray3DGetDescriptor(&full, handle));
    CU_REQUIRE(flat);
    *flat = (CUDA_ARRAY_DESCRIPTOR){full.Width, full.Height, full.Format, full.NumChannels};
    return CUDA_SUCCESS;
}

CUresult cpu_cuArrayDestroy(CUarray handle) {
    HELD array *named = NULL;
    CU_TRY(array_acquire(handle, &named));
    CU_TRY(capture_check_unsafe_call());
    tasks_drain(named->base.owner);
    return array_destroy(handle);
}
