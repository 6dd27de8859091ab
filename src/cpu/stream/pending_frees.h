/* Frees that are queued and have not run. As on a GPU, their memory is available from the call on, to work
 * that follows them. Here that work gets other pages, so it follows them only to keep the pages in use within
 * the device's size. Everything here needs the work lock. */
#ifndef CUPRIC_CPU_STREAM_PENDING_FREES_H
#define CUPRIC_CPU_STREAM_PENDING_FREES_H

#include "cpu/memory/address_space.h"
#include "cpu/stream/stream.h"

CUresult backlog_queue_free(stream *queue, region *memory);

/* For device memory that work already in the stream frees by itself, as a graph does. */
CUresult backlog_add(stream *queue, size_t device_bytes);

/* Before device memory is allocated. Makes the stream wait for as many frees as that needs, or with no
 * stream, the caller. */
CUresult backlog_make_room(stream *queue, size_t device_bytes);

/* Waits for one free, the stream's own if it has any. False if there is none at all. */
bool backlog_wait(const stream *queue);

/* Of every kind of memory. */
size_t backlog_bytes(void);

#endif
