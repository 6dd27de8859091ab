/* The copy back end of blocking transfers, which uses the driver's asynchronous copies. Pairs of staging
 * buffers are made on demand and kept for reuse. Each pair has a stream, but all of a transfer's copies go on
 * the stream of its first pair, because the driver is slower when it alternates among streams. */
#ifndef CUPRIC_FILE_BLOCKING_DRIVER_BACKEND_H
#define CUPRIC_FILE_BLOCKING_DRIVER_BACKEND_H

#include "base/util.h"
#include "file/backend.h"
#include "file/memory.h"

/* In `make bench`, both half and twice this size are slower. */
#define DRIVER_BUFFER_SIZE (2 * MIB)

typedef struct {
    copy_backend base;
    CUcontext context;
    bool is_mixed;       /* as in memory_info */
    size_t pinned_limit; /* for all of the context's pairs, though one is always allowed */
    struct driver_pair *first;
    /* Their copies may still be running, so they become idle only when `first` is released. */
    struct driver_pair *_Atomic released_pairs;
} driver_backend;

driver_backend driver_backend_for(const memory_info *info, size_t pinned_limit);

/* Frees the idle pairs' memory, streams and events, in the contexts where pinned_destroy can. */
void driver_backend_trim(void);

#endif
