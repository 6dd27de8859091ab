/* An executable graph is a private copy of a graph. stream/graph_launch.h launches it. */
#ifndef CUPRIC_CPU_GRAPH_EXECUTABLE_H
#define CUPRIC_CPU_GRAPH_EXECUTABLE_H

#include "cpu/graph/graph.h"

typedef struct {
    object base;
    graph *copy; /* which it owns */
    unsigned long long flags;
    task *last_launch;
} executable;

/* Reads the flags in `parameters`, which the caller has checked, and sets its `result_out`. */
CUresult executable_create(graph *source, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters, CUgraphExec *handle);

/* Launches that were made already go on. */
CUresult executable_destroy(CUgraphExec handle);

CUresult executable_find(CUgraphExec handle, executable **found);

/* The executable's copy of a node, which may be in a child graph. */
CUresult executable_find_node(CUgraphExec handle, CUgraphNode original, node **found);

#endif
