/* Runs host work at its place in a stream, with a copy back end that makes no driver call. */
#ifndef CUPRIC_FILE_STREAM_WORK_H
#define CUPRIC_FILE_STREAM_WORK_H

#include "file/stream/copy_kernel.h"

typedef struct {
    /* Runs on a thread of its own once earlier work in the stream is done, and later work waits for it. It
     * may block. It is skipped if the stream fails first. Neither it nor `finish` may call the driver. */
    void (*run)(void *argument, copy_backend *backend);
    /* Runs last, before later work in the stream starts. If `status` is a failure, the error record describes
     * it. */
    void (*finish)(void *argument, cupric_status status);
    void *argument;
    unsigned threads;   /* the most that will use the back end at once */
    size_t most_copies; /* the most copies that `run` starts if it uses one thread */
} stream_work;

/* In both, `context` is what memory_context_of gives for the stream. */

/* Does a context's one-time set-up now, so that it does not delay the first stream_work_queue. */
cupric_status stream_work_prepare(CUcontext context);

/* The stream's own context must be current. Does not wait for the stream. After a failure, neither of the
 * work's functions is called any more. */
cupric_status stream_work_queue(CUcontext context, CUstream stream, const stream_work *work);

#endif
