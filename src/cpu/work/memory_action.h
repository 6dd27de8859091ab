/* What a graph's nodes do to allocate and free memory. */
#ifndef CUPRIC_CPU_WORK_MEMORY_ACTION_H
#define CUPRIC_CPU_WORK_MEMORY_ACTION_H

#include "cpu/memory/region.h"
#include "cpu/work/action.h"

typedef struct {
    action base;
    region *memory; /* a reference, which also keeps its addresses reserved */
} memory_action;

/* Reserves the addresses, and fills in `dptr`. */
CUresult graph_allocate_action(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *described, action **made);

CUresult graph_free_action(CUdeviceptr address, action **made);

/* Finds the memory that a stream or a graph is asked to free. Gives a reference even after a failure. */
CUresult find_memory_to_free(CUdeviceptr address, region **found);

#endif
