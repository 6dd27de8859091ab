/* The carrier of blocking transfers. Lanes are made on demand and kept for reuse. Each has a stream, and
 * the driver makes all of a transfer's copies on that of its first lane, since it is slower to take turns
 * among streams. */
#ifndef CUPRIC_FILE_BLOCKING_DRIVER_BACKEND_H
#define CUPRIC_FILE_BLOCKING_DRIVER_BACKEND_H

#include "base/util.h"
#include "file/backend.h"
#include "file/memory.h"

/* Half and twice this were both slower in make bench. */
#define LANE_SLOT (2 * MIB)

typedef struct {
    carrier base;
    CUcontext context;
    bool is_mixed;       /* as its memory_place says */
    size_t pinned_limit; /* for the context's lanes together, though one is always allowed */
    struct stream_lane *first;
    struct stream_lane *_Atomic parked; /* released, but perhaps still being copied */
} lane_carrier;

lane_carrier lane_carrier_for(const memory_place *place, size_t pinned_limit);

/* Gives the idle lanes' memory, streams and events back, where pinned_destroy can. */
void lane_trim(void);

#endif
