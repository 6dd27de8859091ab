/* The program's own functions, run in stream order. */
#ifndef CUPRIC_CPU_WORK_HOST_ACTION_H
#define CUPRIC_CPU_WORK_HOST_ACTION_H

#include "cpu/work/action.h"

CUresult host_action(CUhostFn host_function, void *data, action **made);

/* Unlike a host function, a callback runs even after a fault, and is told of it. */
CUresult callback_action(CUstreamCallback callback, CUstream handle, void *data, action **made);

#endif
