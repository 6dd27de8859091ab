/* Kernels: whether a launch suits one, and running it. */
#ifndef CUPRIC_CPU_CODE_LAUNCH_SHAPE_H
#define CUPRIC_CPU_CODE_LAUNCH_SHAPE_H

#include "cpu/code/module.h"

typedef struct {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros if the launch names none */
    uint32_t shared_bytes;
    bool cooperative;
    bool is_node; /* which may be given its cluster later */
} launch_shape;

/* Gives the cluster that the launch has, which may be the kernel's own. */
CUresult function_check_shape(const function *self, const launch_shape *shape, uint32_t cluster[3]);

/* Returns when the grid has finished. `parameters` is only read. The kernel gives up once `where` has
 * faulted, or its task is to stop. */
CUresult function_run(const function *self, const launch_shape *shape, unsigned char *parameters,
                      const context *where);

#endif
