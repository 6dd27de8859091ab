/* Streams. All their work goes through stream_submit, which completes it before it returns. */
#ifndef CUPRIC_CPU_STREAM_H
#define CUPRIC_CPU_STREAM_H

#include "cpu/context.h"

/* A reference to the stream's context, which for a default stream is the current one. Fails, too, if that
 * has faulted. */
CUresult stream_acquire_context(CUstream handle, context **owner);

typedef CUresult stream_work(void *argument);

/* Fails only if the stream cannot take work. As on a GPU, a failure of the work itself becomes the context's
 * fault, which later calls report. */
CUresult stream_submit(CUstream handle, stream_work *work, void *argument);

#endif
