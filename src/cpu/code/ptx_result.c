#include "cpu/code/ptx_result.h"

#include "ptx/ptx.h"

static const CUresult fault_results[] = {
    [PTX_FAULT_FAILED] = CUDA_ERROR_LAUNCH_FAILED,
    [PTX_FAULT_ASSERT] = CUDA_ERROR_ASSERT,
    [PTX_FAULT_ILLEGAL_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
    [PTX_FAULT_MISALIGNED_ADDRESS] = CUDA_ERROR_MISALIGNED_ADDRESS,
    [PTX_FAULT_INVALID_ADDRESS_SPACE] = CUDA_ERROR_INVALID_ADDRESS_SPACE,
    [PTX_FAULT_ILLEGAL_INSTRUCTION] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
    [PTX_FAULT_INVALID_PC] = CUDA_ERROR_INVALID_PC,
    [PTX_FAULT_NOT_SUPPORTED] = CUDA_ERROR_NOT_SUPPORTED,
    [PTX_FAULT_OUT_OF_RESOURCES] = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
};

static CUresult with_same_message(CUresult result) {
    return CU_FAIL(result, "%s", cupric_error_message());
}

CUresult result_from_ptx(cupric_status status) {
    switch (status) {
    case CUPRIC_OK:
        return CUDA_SUCCESS;
    case CUPRIC_OUT_OF_MEMORY:
        return CU_NO_MEMORY();
    case CUPRIC_UNSUPPORTED:
        return with_same_message(CUDA_ERROR_NOT_SUPPORTED);
    case CUPRIC_SYMBOL_NOT_FOUND:
        return with_same_message(CUDA_ERROR_NOT_FOUND);
    case CUPRIC_INVALID_STATE:
        return with_same_message(fault_results[cupric_error_code()]);
    default:
        return with_same_message(CUDA_ERROR_INVALID_PTX);
    }
}
