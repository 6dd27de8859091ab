/* The engine: it cuts one transfer into chunks, and moves them between a file and any kind of memory on one
 * thread or several. */
#ifndef CUPRIC_FILE_ENGINE_H
#define CUPRIC_FILE_ENGINE_H

#include "base/util.h"
#include "file/backend.h"
#include "file/interruption.h"
#include "file/memory.h"
#include "file/posix/descriptor.h"

typedef struct {
    size_t threads;          /* for one request; there are never more than the usable cores */
    size_t bytes_per_thread; /* a request gets one thread for each so many bytes */
    size_t chunk_limit;      /* the most that one system call moves */
    size_t pinned_limit;     /* for the staging buffers of blocking transfers, in each context */
} engine_limits;

#define ENGINE_THREADS 16
#define ENGINE_BYTES_PER_THREAD (256 * KIB)
#define ENGINE_CHUNK_LIMIT (16 * MIB)
#define ENGINE_PINNED_LIMIT (128 * MIB)

typedef struct {
    file_ref file;
    bool is_write;
    uintptr_t base; /* the bytes at base + base_offset must be in the same allocation as this */
    size_t base_offset, size;
    off_t offset;
    engine_limits limits;       /* all zero for the defaults above */
    interruption *interruption; /* checked between chunks; may be null */
} transfer;

/* Asks the driver about the request's memory, for a blocking transfer. */
void engine_locate(const transfer *request, memory_info *memory);

/* The request's own limits, or else the defaults. */
const engine_limits *engine_limits_of(const transfer *request);

/* The most threads that the request can use. */
unsigned engine_threads_for(const transfer *request);

bool engine_takes_one_chunk(const transfer *request);

/* An upper bound on the chunks of any request of this size or less, at any offset, when one thread moves them
 * all through a back end with this `chunk_limit`. */
size_t engine_most_chunks(const transfer *request, size_t chunk_limit);

/* Checks the request's offset and size, and that it lies inside its memory. engine_run begins with this. */
cupric_status engine_check(const transfer *request, const memory_info *memory);

/* Blocks until the bytes have arrived; it is not ordered against any stream. `memory` describes the request's
 * memory. Device memory goes through `backend`, and host memory does not. The engine itself makes no driver
 * call here.
 *
 * `*done` counts the leading bytes that are known to have moved, also on failure. Success with fewer than
 * asked means end of file. */
cupric_status engine_run(const transfer *request, const memory_info *memory, copy_backend *backend,
                         size_t *done);

#endif
