/* A lane is what one thread needs to move data across the bus: a stream and two pinned slots, so that the
 * file fills or drains one slot while the other is being copied. Lanes are made on demand and kept for reuse.
 */
#ifndef CUPRIC_FILE_LANE_H
#define CUPRIC_FILE_LANE_H

#include "base/util.h"
#include "generated/driver_api.h"

#include <cupric/status.h>

/* Half and twice this were both slower in bench/read.c. */
#define SLOT_SIZE (2 * MIB)
#define SLOTS_PER_LANE 2

typedef struct lane {
    struct lane *next;
    CUcontext context;
    CUstream stream;
    CUevent copied[SLOTS_PER_LANE];
    char *slots;
} lane;

/* `context` must be current. When every lane is busy this waits, or with `may_wait` false gives null. */
cupric_status lane_acquire(CUcontext context, bool may_wait, lane **acquired);

/* The lane's stream must be idle. */
void lane_release(lane *lane);

/* Gives the idle lanes' memory, streams and events back. */
void lane_trim(void);

#endif
