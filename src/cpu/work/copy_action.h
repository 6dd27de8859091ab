/* Copies. Every form of copy becomes the three-dimensional one. */
#ifndef CUPRIC_CPU_WORK_COPY_ACTION_H
#define CUPRIC_CPU_WORK_COPY_ACTION_H

#include "cpu/work/action.h"

bool copy_is_empty(const CUDA_MEMCPY3D *described);

CUresult copy_action(const CUDA_MEMCPY3D *described, action **made);

/* For a copy that goes into a stream, to run once. Gives whether the caller must wait for it, as on a GPU. A
 * small pageable source is copied to a staging buffer now, so that the caller need not. `synchronous` is for
 * the calls that take no stream. */
bool copy_prepare_for_stream(action *self, bool synchronous);

#endif
