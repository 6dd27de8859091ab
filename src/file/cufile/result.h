/* Results of the cuFile calls. Every failure also fills the error record, which says more than a cuFile code
 * can, and goes to the log if there is one. */
#ifndef CUPRIC_FILE_CUFILE_RESULT_H
#define CUPRIC_FILE_CUFILE_RESULT_H

#include "file/cufile.h"
#include "file/cufile/log.h"

#define SUCCESS ((CUfileError_t){CU_FILE_SUCCESS, CUDA_SUCCESS})

/* Each records and logs a failure. FAULT gives `code` as a number, and REFUSE as a CUfileError_t. PASS_ON is
 * REFUSE with the message that is already in the error record. */
#define FAULT(code, ...) (error_record(code, __VA_ARGS__), log_failure(code), (code))
#define REFUSE(code, ...) ((CUfileError_t){FAULT(code, __VA_ARGS__), CUDA_SUCCESS})
#define PASS_ON(code) REFUSE(code, "%s", cupric_error_message())

#define REFUSE_NULL(argument) REFUSE(CU_FILE_INVALID_VALUE, "%s is null", #argument)

static inline bool succeeded(CUfileError_t result) {
    return result.err == CU_FILE_SUCCESS;
}

/* Returns from the enclosing function if `call` fails. */
#define TRY_CUFILE(call)               \
    do {                               \
        CUfileError_t tried_ = (call); \
        if (!succeeded(tried_))        \
            return tried_;             \
    } while (0)

/* Translates a status that comes from the driver, or from a lack of memory. */
static inline CUfileError_t result_of(cupric_status status) {
    if (status == CUPRIC_OK)
        return SUCCESS;
    if (status == CUPRIC_OUT_OF_MEMORY || status == CUPRIC_SYSTEM_ERROR)
        return PASS_ON(CU_FILE_NOMEM_ERROR);
    CUresult cause = status == CUPRIC_DRIVER_ERROR ? (CUresult)cupric_error_code() : CUDA_ERROR_NOT_FOUND;
    return (CUfileError_t){PASS_ON(CU_FILE_CUDA_DRIVER_ERROR).err, cause};
}

#endif
