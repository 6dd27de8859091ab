/* A copy back end for a series of small reads on one thread, such as a batch's. They share one staging buffer
 * and one wait, and those that are adjacent in device memory share one copy. Their bytes are not known to be
 * on the device until gather_end. */
#ifndef CUPRIC_FILE_BLOCKING_GATHER_H
#define CUPRIC_FILE_BLOCKING_GATHER_H

#include "file/blocking/driver_backend.h"
#include "file/engine.h"

typedef struct {
    copy_backend base;
    staging_pair rest; /* lent to the engine: the unused part of `whole`'s first buffer */
    driver_backend driver;
    staging_pair *whole;
    staged_copy pending; /* not started yet, since the next read may extend it */
    uintptr_t allocation_end;
    cupric_status status;
} gatherer;

#define GATHER_ROOM DRIVER_BUFFER_SIZE

/* How much of GATHER_ROOM the request needs; 0 if it cannot be gathered. */
size_t gather_room_for(const transfer *request, const memory_info *memory);

/* For requests that have this one's context. Pair with gather_end, unless it fails. */
cupric_status gather_begin(gatherer *self, const transfer *request, const memory_info *memory);

/* The back end to run the next request with. */
copy_backend *gather_next(gatherer *self, const transfer *request, const memory_info *memory);

/* Waits for the copies. If this fails, every one of the reads has failed. */
cupric_status gather_end(gatherer *self);

#endif
