/* The scheduler. A task is one run of an action, after the tasks that it follows. Streams, events and graph
 * launches are all made of tasks.
 *
 * A task is held back until a thread waits for it, or a delay has passed. So a program that forgets to wait
 * reads stale bytes every time, not once in a thousand runs. */
#ifndef CUPRIC_CPU_WORK_TASK_H
#define CUPRIC_CPU_WORK_TASK_H

#include "base/list.h"
#include "cpu/result.h"
#include "cpu/work/action.h"

typedef struct task task;
typedef LIST_OF(task *) task_list;

/* One lock guards tasks, and what changes in streams, events, captures and graphs. This holds it until the
 * end of the scope. Everything below needs it. */
#define WORK_LOCKED __attribute__((cleanup(work_unlock), unused)) const bool work_locked = work_lock()
bool work_lock(void);
void work_unlock(const bool *unused);

/* For a forked child, whose calls take the lock before they fail. */
void work_reset_lock(void);

/* How a task is ordered against its context's legacy stream. */
typedef enum { ORDER_NONE, ORDER_BLOCKING, ORDER_LEGACY } task_order;

/* `work` and any of `after` may be null. Gives a reference. */
CUresult task_submit(context *where, action *work, task_order order, task *const *after, size_t count,
                     task **made);

/* Makes all later tasks do nothing. The lock has been held, and nothing polled, since this one was submitted.
 */
void tasks_cancel_after(const task *last_kept);

/* Whether a task, which may be null, has finished. If not, it is held back no longer. */
bool task_poll(task *self);

/* Lets go of the lock while it waits. A wait that gives up, as patience.h says when, stops all the work that
 * has been submitted, which faults its contexts. */
void task_wait(task *self);

/* Of a finished task, on the monotonic clock. */
int64_t task_nanoseconds(const task *self);

/* The same for all that a context has been given so far, or only what its legacy stream would wait for. */
bool tasks_poll(context *where, bool blocking_only);
void tasks_wait(context *where, bool blocking_only);

/* The wait of a call that frees something. In the program's exit handlers, this one gives up too. */
void tasks_drain(context *where);

/* For an action that runs long. The first gives the calling thread's task. The second gives null, or words to
 * follow "stopped". Neither needs the lock. */
const task *task_current(void);
const char *task_reason_to_stop(const task *self);

/* Reads CUPRIC_CPU_DELAY_MS. Needs no lock. */
CUresult tasks_configure(void);

#endif
