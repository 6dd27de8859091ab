/* Runs host work at its place in a stream, and carries its bytes across the bus without a driver call. */
#ifndef CUPRIC_FILE_RELAY_H
#define CUPRIC_FILE_RELAY_H

#include "file/carrier.h"
#include "generated/driver_api.h"

typedef struct {
    /* On a thread of its own, once earlier work in the stream is done; later work waits. It may block, but
     * neither function may call the driver. It is left out if the stream fails first. */
    void (*run)(void *argument, carrier *carrier);
    /* Last, before later work in the stream starts. A failed `status` comes with the error record. */
    void (*finish)(void *argument, cupric_status status);
    void *argument;
    unsigned threads; /* that can use the carrier at once */
} relay_work;

/* In both, `context` is the stream's and must be current. */

/* Does now the one-time work that would otherwise delay the first relay_queue. */
cupric_status relay_prepare(CUcontext context);

/* Does not wait for the stream. After a failure, neither of the work's functions is called any more. */
cupric_status relay_queue(CUcontext context, CUstream stream, const relay_work *work);

#endif
