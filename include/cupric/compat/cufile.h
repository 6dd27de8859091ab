/* The cuFile API of release 1.17, for C and C++. Put this folder on the include path, or link to
 * cupric::cufile in CMake. docs/reference/cufile.md describes each call. */
#ifndef CUPRIC_COMPAT_CUFILE_H
#define CUPRIC_COMPAT_CUFILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <time.h>

/* Programs expect <cuda.h> to come with this header, but one that only uses host memory needs no toolkit. */
#if __has_include(<cuda.h>)
#include <cuda.h>
#else
typedef enum cudaError_enum { CUDA_SUCCESS = 0, CUDA_ERROR_UNKNOWN = 999 } CUresult;
typedef struct CUstream_st *CUstream;
#endif

#ifdef __GLIBC__
typedef __loff_t loff_t; /* which strict ISO C hides */
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "cufile_declarations.h"
#include "cufile_messages.h"

#ifdef __cplusplus
}
#endif

#define cuFileDriverClose cuFileDriverClose_v2

/* For a code, or its negation. */
#define IS_CUFILE_ERR(code) (abs((int)(code)) > CUFILEOP_BASE_ERR)
#define CUFILE_ERRSTR(code) cufileop_status_error((CUfileOpError)abs((int)(code)))

/* For a CUfileError_t. */
#define IS_CUDA_ERR(result) ((result).err == CU_FILE_CUDA_DRIVER_ERROR)
#define CU_FILE_CUDA_ERR(result) ((result).cu_err)

#endif
