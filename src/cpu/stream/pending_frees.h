/* Frees that are queued in streams and have not run yet. As on a GPU, their memory counts as available from
 * the call on, to work that runs after them. Here that work gets other pages, so it is made to wait for a
 * free only to keep the pages in use within the device's size. Everything here needs the work lock. */
#ifndef CUPRIC_CPU_STREAM_PENDING_FREES_H
#define CUPRIC_CPU_STREAM_PENDING_FREES_H

#include "cpu/memory/region.h"
#include "cpu/stream/stream.h"

/* Queues the freeing of a region. */
CUresult pending_frees_add(stream *queue, region *memory);

/* Accounts for device memory that work already in the stream frees by itself, as a graph launch does. */
CUresult pending_frees_add_bytes(stream *queue, size_t device_bytes);

/* Call one before allocating device memory. They make a stream, or the calling thread, wait for as many frees
 * as the allocation needs. */
CUresult pending_frees_make_room(device *on, stream *queue, size_t device_bytes);
void pending_frees_wait_for_room(device *on, size_t device_bytes);

/* Waits for one free, the stream's own if it has any. False if the device has none at all. */
bool pending_frees_wait_for_one(device *on, const stream *queue);

/* Of every kind of memory. */
size_t pending_frees_bytes(const device *on);

#endif
