/* An executable graph is a private copy of a graph. Needs the work lock, as graphs do. */
#ifndef CUPRIC_CPU_GRAPH_EXECUTABLE_H
#define CUPRIC_CPU_GRAPH_EXECUTABLE_H

#include "cpu/graph/graph.h"

typedef struct {
    object base;
    graph *copy; /* which it owns */
    unsigned long long flags;
    task *last_launch;
} executable;

CUresult executable_find(CUgraphExec handle, executable **found);

#endif
