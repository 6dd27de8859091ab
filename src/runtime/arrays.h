/* Arrays, and the formats of their elements. */
#ifndef CUPRIC_RUNTIME_ARRAYS_H
#define CUPRIC_RUNTIME_ARRAYS_H

#include "runtime/status.h"

/* Gives 1 for a null handle. */
cudaError_t array_element_bytes(cudaArray_t handle, size_t *bytes);

#endif
