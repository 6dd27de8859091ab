/* Drawing a graph in the DOT language. */
#ifndef CUPRIC_CPU_GRAPH_DOT_H
#define CUPRIC_CPU_GRAPH_DOT_H

#include "cpu/graph/graph.h"

#include <stdio.h>

void graph_write_dot(const graph *self, FILE *file);

#endif
