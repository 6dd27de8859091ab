/* Running a kernel on the PTX engine. */
#ifndef CUPRIC_CPU_WORK_KERNEL_RUN_H
#define CUPRIC_CPU_WORK_KERNEL_RUN_H

#include "cpu/code/launch_shape.h"

/* For the action of a task. Returns when the grid has finished. `parameters` is only read. The kernel stops
 * early once `ctx` has faulted, after Ctrl-C, or when its task is told to stop. */
CUresult kernel_run(const function *self, const launch_shape *shape, unsigned char *parameters,
                    const context *ctx);

#endif
