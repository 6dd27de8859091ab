/* Allocating and freeing in a stream's order or a graph's. */
#ifndef CUPRIC_CPU_STREAM_ORDERED_MEMORY_H
#define CUPRIC_CPU_STREAM_ORDERED_MEMORY_H

#include "cpu/memory/pool.h"
#include "cpu/work/action.h"

typedef struct {
    action base;
    region *memory; /* a graph's, of which this is a keeper */
} memory_action;

/* For graphs. Each gives a reference even after a failure. The first fills in `dptr`. */
CUresult allocate_action(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *described, action **made);
CUresult free_action(CUdeviceptr address, action **made);

#endif
