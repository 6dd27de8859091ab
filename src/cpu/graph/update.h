/* Changing an executable's graph. Launches that were made already keep their actions. */
#ifndef CUPRIC_CPU_GRAPH_UPDATE_H
#define CUPRIC_CPU_GRAPH_UPDATE_H

#include "cpu/graph/graph.h"

/* Whether an update may give a node these new parameters, which are of the same type. */
bool node_may_become(const CUgraphNodeParams *old, const CUgraphNodeParams *new);

/* Gives each node of `old` the work of its counterpart in the graph `handle`, if the two graphs match. */
CUresult graph_update(graph *old, CUgraph handle, CUgraphExecUpdateResultInfo *report);

#endif
