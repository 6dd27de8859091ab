/* Moves bytes between a file and any kind of memory. */
#ifndef CUPRIC_FILE_ENGINE_H
#define CUPRIC_FILE_ENGINE_H

#include "base/util.h"
#include "file/backend.h"
#include "file/interruption.h"
#include "file/memory.h"
#include "file/posix/descriptor.h"

typedef struct {
    size_t threads;      /* for one request; there are never more than the usable cores */
    size_t thread_share; /* a request gets one thread for each so many bytes */
    size_t piece_limit;  /* the most that one system call moves */
    size_t pinned_limit; /* for the lanes of blocking transfers, in each context */
} engine_limits;

#define ENGINE_THREADS 16
#define ENGINE_THREAD_SHARE (256 * KIB)
#define ENGINE_PIECE_LIMIT (16 * MIB)
#define ENGINE_PINNED_LIMIT (128 * MIB)

typedef struct {
    file_ref file;
    bool is_write;
    uintptr_t base; /* the transfer must lie in the allocation that this does */
    size_t base_offset, size;
    off_t offset;
    engine_limits limits;       /* all zero for those above */
    interruption *interruption; /* checked between pieces; may be null */
} transfer;

/* Describes the request's memory, for the driver's copies. */
void engine_locate(const transfer *request, memory_place *place);

/* The most threads that the request can use. */
unsigned engine_threads_for(const transfer *request);

bool engine_takes_one_piece(const transfer *request);

/* The most pieces of a request of this size or less, at any offset, with a carrier that takes one thread. */
size_t engine_most_pieces(const transfer *request, size_t piece_limit);

/* Blocks until the bytes have arrived; it is not ordered against any stream. `place` describes the request's
 * memory. With a `carrier` this makes no driver call; with null, device memory is copied by the driver.
 *
 * `*done` counts the leading bytes that are known to have moved, also on failure. Success with fewer than
 * asked means end of file. */
cupric_status engine_run(const transfer *request, const memory_place *place, carrier *carrier, size_t *done);

#endif
