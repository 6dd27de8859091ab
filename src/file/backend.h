/* How pieces cross the bus. A carrier lends each thread a lane: two pinned slots, so that the file fills or
 * drains one while the other is being copied. lane.c copies with the driver, and relay.c with a kernel. */
#ifndef CUPRIC_FILE_BACKEND_H
#define CUPRIC_FILE_BACKEND_H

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
    size_t thread_limit; /* the most lanes that it can lend to one transfer */
    /* A transfer's first lane is acquired before its others, and released after them. When every lane is busy
     * this waits for a first one, and gives null for another. */
    cupric_status (*acquire)(struct carrier *, bool is_first, lane **acquired);
    cupric_status (*start)(lane *, lane_copy copy);
    cupric_status (*wait)(lane *, size_t slot);
    /* Gives the lane back, also on failure. Once the first has been released, every copy has ended. */
    cupric_status (*release)(lane *);
} carrier;

#endif
