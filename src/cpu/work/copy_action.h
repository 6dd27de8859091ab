/* Copies. Every form becomes the three-dimensional one. */
#ifndef CUPRIC_CPU_WORK_COPY_ACTION_H
#define CUPRIC_CPU_WORK_COPY_ACTION_H

#include "cpu/result.h"

/* `synchronous` is for the calls that take no stream. Whether the caller waits depends on the memory too. */
CUresult copy_submit(const CUDA_MEMCPY3D *described, CUstream handle, bool synchronous);

#endif
