/* How pieces cross the bus. A carrier lends each thread a lane: two pinned slots, so that the file fills or
 * drains one while the other is being copied. lane.c copies with the driver, and relay.c with a kernel. */
#ifndef CUPRIC_FILE_CARRIER_H
#define CUPRIC_FILE_CARRIER_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SLOTS_PER_LANE 2

/* The first member of each carrier's own kind of lane. */
typedef struct {
    char *slots[SLOTS_PER_LANE];
} lane;

typedef struct {
    size_t slot; /* which must be idle */
    bool is_to_device;
    bool is_awaited; /* by `wait`, and not only by `release` */
    uintptr_t device;
    char *staged; /* in the slot */
    size_t size;
} lane_copy;

typedef struct carrier {
    size_t piece_limit;
    /* A piece's place in its slot must equal its device address modulo this. Slots have room for the shift.
     */
    size_t congruence;
    /* When every lane is busy this waits, or with `may_wait` false gives null. */
    cupric_status (*acquire)(struct carrier *, bool may_wait, lane **acquired);
    cupric_status (*start)(lane *, lane_copy copy);
    cupric_status (*wait)(lane *, size_t slot);
    /* Waits for both slots first. Gives the lane back even if that fails. */
    cupric_status (*release)(lane *);
} carrier;

#endif
