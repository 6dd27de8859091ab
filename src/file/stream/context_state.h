/* What one context needs for stream-ordered transfers: the relay kernel, its channels and pinned slots. All
 * of it is made before a transfer is queued, because nothing may call the driver once the stream waits for
 * us. */
#ifndef CUPRIC_FILE_STREAM_CONTEXT_STATE_H
#define CUPRIC_FILE_STREAM_CONTEXT_STATE_H

#include "base/util.h"
#include "file/pinned.h"
#include "file/posix/descriptor.h"
#include "file/stream/copy_kernel.h"

#include <pthread.h>

#define STATION_SLOT (RELAY_PIECE + DIRECT_BLOCK)
#define STATION_WIDTH 16

typedef struct station station;

/* Channels side by side, for the blocks of one launch. */
typedef struct {
    relay_channel *first;
    unsigned count;
} channel_row;

/* The first call for a context pins memory, and needs the kernel. */
cupric_status station_retain(CUcontext context, station **retained);
void station_retain_again(station *station);
void station_release(station *station);

/* Destroys those that nobody holds, where pinned_destroy can. */
void station_trim(void);

/* Whether the GPU ends a kernel that runs for more than a few seconds. */
bool station_has_watchdog(const station *station);

/* A lane's slots, which such a station keeps for each stream that has transfers queued. */
typedef struct stream_slots {
    struct stream_slots *next;
    pinned staging;
    unsigned long long stream_id;
    atomic_size_t users;      /* to give them back, subtract one */
    pthread_mutex_t queueing; /* so that the entries of two threads' transfers do not alternate */
} stream_slots;

cupric_status station_reserve_slots(station *station, CUstream stream, stream_slots **reserved);

/* The rest make no driver call. */

CUfunction station_kernel(const station *station);

/* Where the channels and the shared slots are. */
const pinned *station_memory(const station *station);

/* Zeroed channels: as many as wanted, or else one. Waits if queued transfers hold them all. */
channel_row station_take_channels(station *station, unsigned wanted);
void station_return_channels(station *station, channel_row row);

/* A lane's shared slots, side by side. When all are busy this waits, or with `may_wait` false gives null. */
char *station_take_slots(station *station, bool may_wait);
void station_return_slots(station *station, char *slots);

/* The error that has ended all work in the context, once a callback has seen one. */
void station_set_fault(station *station, CUresult fault);
CUresult station_fault(const station *station);

#endif
