/* Allocating and freeing in a stream's order. In a stream that is capturing, each adds a node instead. Both
 * need the work lock. */
#ifndef CUPRIC_CPU_STREAM_ORDERED_MEMORY_H
#define CUPRIC_CPU_STREAM_ORDERED_MEMORY_H

#include "cpu/memory/pool.h"
#include "cpu/stream/stream.h"

/* `size` is not 0. */
CUresult stream_allocate(stream *queue, pool *source, size_t size, CUdeviceptr *address);

CUresult stream_free(stream *queue, CUdeviceptr address);

#endif
