/* Runs host work at its place in a stream, and carries its bytes across the bus without a driver call. */
#ifndef CUPRIC_FILE_STREAM_WORK_H
#define CUPRIC_FILE_STREAM_WORK_H

#include "file/stream/copy_kernel.h"

typedef struct {
    /* On a thread of its own, once earlier work in the stream is done; later work waits. It may block, but
     * neither function may call the driver. It is left out if the stream fails first. */
    void (*run)(void *argument, carrier *carrier);
    /* Last, before later work in the stream starts. A failed `status` comes with the error record. */
    void (*finish)(void *argument, cupric_status status);
    void *argument;
    unsigned threads;   /* that can use the carrier at once */
    size_t most_copies; /* that it would start if it had one thread */
} relay_work;

/* In both, `context` is what memory_context_of gives for the stream. */

/* Does now the one-time work that would otherwise delay the first relay_queue. */
cupric_status relay_prepare(CUcontext context);

/* The stream's own context must be current. Does not wait for the stream. After a failure, neither of the
 * work's functions is called any more. */
cupric_status relay_queue(CUcontext context, CUstream stream, const relay_work *work);

#endif
