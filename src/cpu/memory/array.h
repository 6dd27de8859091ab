/* Arrays, as storage that copies can reach. Rows and layers lie one after another with no gaps. */
#ifndef CUPRIC_CPU_MEMORY_ARRAY_H
#define CUPRIC_CPU_MEMORY_ARRAY_H

#include "cpu/device/context.h"

/* Constant once its handle is given out. */
typedef struct {
    object base;
    CUDA_ARRAY3D_DESCRIPTOR described;
    size_t element_bytes, row_bytes, rows, layers;
    uint64_t address;
} array;

CUresult array_create(context *ctx, const CUDA_ARRAY3D_DESCRIPTOR *described, CUarray *handle);
CUresult array_acquire(CUarray handle, array **named);
CUresult array_destroy(CUarray handle);

#endif
