/* What one context needs for stream-ordered transfers: the relay kernel, its channels and pinned slots. All
 * of it is made before a transfer is queued, because nothing may call the driver once the stream waits for
 * us. */
#ifndef CUPRIC_FILE_STATION_H
#define CUPRIC_FILE_STATION_H

#include "base/util.h"
#include "file/descriptor.h"
#include "file/relay_kernel.h"
#include "generated/driver_api.h"

#define STATION_PIECE MIB
#define STATION_SLOT (STATION_PIECE + DIRECT_BLOCK)
#define STATION_WIDTH 16

typedef struct station station;

/* Channels side by side, for the blocks of one launch. */
typedef struct {
    relay_channel *first;
    unsigned count;
} channel_row;

/* `context` must be current. The first call for a context pins memory, and needs the kernel. */
cupric_status station_retain(CUcontext context, station **retained);
void station_release(station *station);

/* Destroys those that nobody holds. */
void station_trim(void);

/* The rest make no driver call. */

CUfunction station_kernel(const station *station);
CUdeviceptr station_device_address(const station *station, const void *pinned);

/* Zeroed channels: as many as wanted, or else one. Waits if queued transfers hold them all. */
channel_row station_take_channels(station *station, unsigned wanted);
void station_return_channels(station *station, channel_row row);

/* A lane's slots, side by side. When all are busy this waits, or with `may_wait` false gives null. */
char *station_take_slots(station *station, bool may_wait);
void station_return_slots(station *station, char *slots);

/* The error that has ended all work in the context, once a callback has seen one. */
void station_set_fault(station *station, CUresult fault);
CUresult station_fault(const station *station);

#endif
