/* A carrier for a series of small reads on one thread. They share a lane and one wait, and neighbours in
 * device memory share a copy. None has arrived until gather_end. */
#ifndef CUPRIC_FILE_BLOCKING_GATHER_H
#define CUPRIC_FILE_BLOCKING_GATHER_H

#include "file/blocking/driver_backend.h"
#include "file/engine.h"

typedef struct {
    carrier base;
    lane part; /* what the engine sees: the unused rest of the first slot */
    lane_carrier lanes;
    lane *whole;
    lane_copy pending; /* not started yet, since the next read may extend it */
    uintptr_t allocation_end;
    cupric_status status;
} gatherer;

#define GATHER_ROOM LANE_SLOT

/* How much of GATHER_ROOM the request needs; 0 if it cannot be gathered. */
size_t gather_room_for(const transfer *request, const memory_place *place);

/* For requests that have this one's context. Pair with gather_end, unless it fails. */
cupric_status gather_begin(gatherer *self, const transfer *request, const memory_place *place);

/* The carrier to run the next request with. */
carrier *gather_next(gatherer *self, const transfer *request, const memory_place *place);

/* A failure is that of every read. */
cupric_status gather_end(gatherer *self);

#endif
