/* Kernels: whether a launch suits one, and running it. */
#ifndef CUPRIC_CPU_FUNCTION_H
#define CUPRIC_CPU_FUNCTION_H

#include "cpu/module.h"

typedef struct {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros if the launch names none */
    uint32_t shared_bytes;
    bool cooperative;
} launch_shape;

CUresult function_check_shape(const function *self, const launch_shape *shape);

/* Returns when the grid has finished. `parameters` is only read. The kernel gives up once `*abandoned` is
 * set. */
CUresult function_run(const function *self, const launch_shape *shape, unsigned char *parameters,
                      const atomic_bool *abandoned);

#endif
