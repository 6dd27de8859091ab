/* Memsets. Every form of memset becomes the two-dimensional one. */
#ifndef CUPRIC_CPU_WORK_MEMSET_ACTION_H
#define CUPRIC_CPU_WORK_MEMSET_ACTION_H

#include "cpu/work/action.h"

CUresult memset_action(const CUDA_MEMSET_NODE_PARAMS_v2 *described, action **made);

/* Whether a call that takes no stream waits for the memset. As on a GPU, it does only for memory that the
 * host can access, or that has CU_POINTER_ATTRIBUTE_SYNC_MEMOPS. */
bool memset_makes_caller_wait(const action *self);

#endif
