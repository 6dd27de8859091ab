/* Writing a word of memory in stream order, and waiting for one. */
#ifndef CUPRIC_CPU_WORK_VALUE_ACTION_H
#define CUPRIC_CPU_WORK_VALUE_ACTION_H

#include "cpu/work/action.h"

typedef enum { VALUE_WRITE, VALUE_WAIT } value_operation;

/* `width` is 4 or 8, and `flags` are those of cuStreamWriteValue32 or cuStreamWaitValue32. */
CUresult value_action(value_operation operation, CUdeviceptr address, size_t width, uint64_t value,
                      unsigned flags, action **made);

#endif
