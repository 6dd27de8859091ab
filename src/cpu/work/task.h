/* The scheduler. A task is one run of an action, after the tasks that it depends on. Streams, events and
 * graph launches are all made of tasks.
 *
 * A task is deferred until a thread waits for it or polls it, or a delay has passed. So a program that
 * forgets to wait reads stale bytes every time, not once in a thousand runs. */
#ifndef CUPRIC_CPU_WORK_TASK_H
#define CUPRIC_CPU_WORK_TASK_H

#include "base/list.h"
#include "cpu/work/action.h"

typedef struct task task;
typedef LIST_OF(task *) task_list;

/* For cuInit. The first reads CUPRIC_CPU_DELAY_MS. The second is called once, when the devices exist. */
CUresult tasks_read_delay(void);
void tasks_configure(void);

/* For an action that runs long. The first gives the calling thread's task. The second gives null, or text to
 * follow "stopped". */
const task *task_current(void);
const char *task_reason_to_stop(const task *self);

/* Waits for the work that the context has been given, as a call that frees something does. Unlike other
 * waits, this one may stop the work when the program is exiting. The caller must not hold the work lock. */
void tasks_drain(context *ctx);

/* The work lock guards tasks, and what changes in streams, events, captures and graphs. There is one for all
 * devices, since a stream may wait for an event of any context. This holds it until the end of the scope. */
#define WORK_LOCKED __attribute__((cleanup(work_unlock), unused)) const bool work_locked = work_lock()
bool work_lock(void);
void work_unlock(const bool *unused);

/* For a forked child. Another thread may have held the lock at the fork, and some calls take it before they
 * find out that they must fail. */
void work_reset_lock(void);

/* Everything below needs the work lock. */

/* How a task is ordered against its context's legacy stream: not at all, as work of a blocking stream, or as
 * work of the legacy stream itself. */
typedef enum { ORDER_NONE, ORDER_BLOCKING, ORDER_LEGACY } task_order;

/* `work` and any of `after` may be null. Gives a reference. */
CUresult task_submit(context *ctx, action *work, task_order order, task *const *after, size_t count,
                     task **made);

/* Makes the context's later tasks do nothing. They must all still be deferred: the caller has held the lock,
 * and polled nothing, since `last_kept` was submitted. */
void tasks_cancel_after(context *ctx, const task *last_kept);

/* Whether a task, which may be null, has finished. If not, it and its dependencies are no longer deferred. */
bool task_poll(task *self);

/* Releases the lock while it waits. In the cases that wait_monitor.h describes, it stops all the work that
 * has been submitted, which faults the contexts of that work. */
void task_wait(task *self);

/* The same two for all that a context has been given so far, or only what its legacy stream would wait for.
 */
bool tasks_poll(context *ctx, bool blocking_only);
void tasks_wait(context *ctx, bool blocking_only);

/* When a task finished, on the monotonic clock. */
int64_t task_finish_time(const task *self);

#endif
