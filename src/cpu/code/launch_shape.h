/* The dimensions of a launch, and whether they suit a kernel. */
#ifndef CUPRIC_CPU_CODE_LAUNCH_SHAPE_H
#define CUPRIC_CPU_CODE_LAUNCH_SHAPE_H

#include "cpu/code/function.h"

typedef struct {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros if the launch names none */
    uint32_t shared_bytes;
    bool cooperative;
    bool is_node; /* of a graph, which may be given its cluster later */
} launch_shape;

/* Each takes a CUfunction, and gives the cluster that the launch has, which may be the kernel's own. The
 * second checks only that. */
CUresult function_check_shape(const function *self, const launch_shape *shape, uint32_t cluster[3]);
CUresult function_check_cluster(const function *self, const launch_shape *shape, uint32_t cluster[3]);

#endif
