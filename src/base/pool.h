/* Parallel loops, on worker threads that are started on demand and then kept. Idle workers sleep. Survives
 * fork. For work that may block, use runner.h. */
#ifndef CUPRIC_BASE_POOL_H
#define CUPRIC_BASE_POOL_H

#include <stdbool.h>

/* `is_caller` is true on the thread that called pool_run. */
typedef void pool_task(void *argument, bool is_caller);

/* Runs `task` on the calling thread and on up to `threads - 1` workers, and returns when all have finished.
 * Workers may be busy or impossible to start, so each run of `task` must take work from a shared cursor until
 * none is left. Any number of threads may call this at once. */
void pool_run(unsigned threads, pool_task *task, void *argument);

#endif
