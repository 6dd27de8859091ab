/* The carrier of blocking transfers. Each of its lanes has a stream of its own, on which the driver copies.
 * Lanes are made on demand and kept for reuse. */
#ifndef CUPRIC_FILE_LANE_H
#define CUPRIC_FILE_LANE_H

#include "base/util.h"
#include "file/carrier.h"
#include "generated/driver_api.h"

/* Half and twice this were both slower in make bench. */
#define LANE_SLOT (2 * MIB)

typedef struct {
    carrier base;
    CUcontext context;
    size_t pinned_limit; /* for all lanes together, though one is always allowed */
} lane_carrier;

lane_carrier lane_carrier_for(CUcontext context, size_t pinned_limit);

/* Gives the idle lanes' memory, streams and events back. */
void lane_trim(void);

#endif
