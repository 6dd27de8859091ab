/* Launching an executable graph, which turns each node into a task. Both need the work lock. */
#ifndef CUPRIC_CPU_STREAM_GRAPH_LAUNCH_H
#define CUPRIC_CPU_STREAM_GRAPH_LAUNCH_H

#include "cpu/graph/executable.h"
#include "cpu/stream/stream.h"

CUresult stream_launch_graph(stream *queue, executable *launched);

/* There is nothing to upload, so this only orders the stream as a launch would. */
CUresult stream_upload_graph(stream *queue, executable *uploaded);

#endif
