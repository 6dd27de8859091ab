#include "cpu/work/task.h"

#include "base/clock.h"
#include "base/runner.h"
#include "base/thread.h"
#include "cpu/process/exiting.h"
#include "cpu/work/wait_monitor.h"

#include <pthread.h>
#include <stdlib.h>

enum { DEFAULT_DELAY_MS = 20, MAX_DELAY_MS = 3600000, RETRY_NANOSECONDS = 50000 };

/* A device gets more runners than these only when none has taken a task for STALL_MS. */
enum { USUAL_RUNNERS = 128, STALL_MS = 50 };

enum { WAIT_POLL_MS = 10 };

/* A dependency of `after` on `before`. It is stored in `after`, and linked into a list in `before`. */
typedef struct edge {
    task *before, *after; /* `before` becomes null when it finishes */
    struct edge *next;
} edge;

/* The scheduler has a reference until the task finishes, so edges and chains need none. */
struct task {
    object base;
    context *ctx;
    action *work;
    uint64_t serial;
    int64_t submitted_at, finished_at;
    edge *incoming, *outgoing;
    size_t edges;
    size_t blockers; /* its unfinished dependencies, and one more while it is deferred */
    bool deferred, flushed, awaited, cancelled, done;
    chain_link in_context, in_queue; /* the queue is its device's `deferred` or `ready` */
    task *next_to_visit;
};

#define TASK_OF(link, member) CHAIN_ITEM(link, task, member)

/* Each device has its own queues and threads. What is here, all of them share. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished;
static uint64_t last_serial, finished_count;
static _Atomic int64_t delay;
static _Atomic uint64_t last_stopped_serial; /* tasks up to this one are to stop */
static _Atomic(const char *) reason_for_stop;

static _Thread_local const task *current_task;

bool work_lock(void) {
    return pthread_mutex_lock(&lock) == 0;
}

void work_unlock(const bool *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void work_reset_lock(void) {
    pthread_mutex_init(&lock, NULL);
}

CUresult tasks_read_delay(void) {
    const char *text = getenv("CUPRIC_CPU_DELAY_MS");
    char *end = NULL;
    long milliseconds = text && *text ? strtol(text, &end, 10) : DEFAULT_DELAY_MS;
    if ((end && *end) || milliseconds < 0 || milliseconds > MAX_DELAY_MS)
        return CU_INVALID("CUPRIC_CPU_DELAY_MS is \"%s\"; it must be a whole number from 0 to %d", text,
                          MAX_DELAY_MS);
    delay = milliseconds * MILLISECOND;
    return CUDA_SUCCESS;
}

void tasks_configure(void) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&finished, &monotonic);
    for (CUdevice ordinal = 0; ordinal < device_count(); ordinal++)
        pthread_cond_init(&device_at(ordinal)->tasks.timer_is_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* Moving tasks from deferred to ready to finished */

static task_queues *queues_of(const context *ctx) {
    return &ctx->device->tasks;
}

static void run_ready_tasks(void *queues);

/* The runner must not spin afterwards: when all cores are busy, that adds about a millisecond to each wait.
 */
static cupric_status add_runner(task_queues *queues) {
    TRY(runner_start_without_spinning(run_ready_tasks, queues));
    queues->runners++;
    queues->idle_runners++;
    return CUPRIC_OK;
}

static bool lacks_runners(const task_queues *queues) {
    return queues->ready_count > queues->idle_runners;
}

static void wake_timer_by(task_queues *queues, int64_t due) {
    if (due >= queues->timer_due)
        return;
    queues->timer_due = due;
    pthread_cond_signal(&queues->timer_is_needed);
}

static void watch_for_stall(task_queues *queues) {
    if (!lacks_runners(queues) || queues->stalled_since)
        return;
    queues->stalled_since = clock_now();
    wake_timer_by(queues, queues->stalled_since + STALL_MS * MILLISECOND);
}

/* Any task may block, so each that is ready gets a thread. If none can be started, that counts as a stall,
 * and the timer tries again. */
static void make_ready(task *self) {
    task_queues *queues = queues_of(self->ctx);
    chain_append(&queues->ready, &self->in_queue);
    queues->ready_count++;
    if (lacks_runners(queues) && queues->runners < USUAL_RUNNERS)
        (void)add_runner(queues);
    watch_for_stall(queues);
}

static void push(task **stack, task *added) {
    added->next_to_visit = *stack;
    *stack = added;
}

static chain *context_chain(context *ctx, task_order order) {
    return order == ORDER_NONE ? &ctx->non_blocking_tasks : &ctx->blocking_tasks;
}

/* Also finishes the dependents that have nothing to run. */
static void finish(task *first) {
    first->next_to_visit = NULL;
    for (task *stack = first; stack;) {
        task *self = stack;
        stack = self->next_to_visit;
        self->done = true;
        finished_count++;
        self->finished_at = clock_now();
        for (edge *out = self->outgoing; out; out = out->next) {
            out->before = NULL;
            if (--out->after->blockers)
                continue;
            if (out->after->work)
                make_ready(out->after);
            else
                push(&stack, out->after);
        }
        chain_remove(&self->in_context);
        if (self->ctx->last_legacy_task == &self->in_context)
            self->ctx->last_legacy_task = NULL;
        if (self->awaited)
            pthread_cond_broadcast(&finished);
        object_release(self->ctx);
        object_release(self);
    }
}

static void stop_deferring(task *self) {
    if (!self->deferred)
        return;
    self->deferred = false;
    chain_remove(&self->in_queue);
    if (--self->blockers == 0)
        make_ready(self);
}

/* Stops deferring a task, and all that it depends on. */
static void flush(task *first) {
    if (first->flushed)
        return;
    first->flushed = true;
    first->next_to_visit = NULL;
    for (task *stack = first; stack;) {
        task *self = stack;
        stack = self->next_to_visit;
        stop_deferring(self);
        for (size_t i = 0; i < self->edges; i++) {
            task *before = self->incoming[i].before;
            if (before && !before->flushed) {
                before->flushed = true;
                push(&stack, before);
            }
        }
    }
}

static void stop_deferring_all(void) {
    for (CUdevice ordinal = 0; ordinal < device_count(); ordinal++) {
        const chain *waiting = &device_at(ordinal)->tasks.deferred;
        while (waiting->first)
            stop_deferring(TASK_OF(waiting->first, in_queue));
    }
}

/* Threads */

const task *task_current(void) {
    return current_task;
}

const char *task_reason_to_stop(const task *self) {
    return self->serial <= last_stopped_serial ? reason_for_stop : NULL;
}

/* False if the task is to run again. The action is released before the task finishes, so that a waiter never
 * sees memory that only the action still holds. */
static bool run(task *self) {
    const action *work = self->work;
    const char *reason = task_reason_to_stop(self);
    if (reason) {
        error_record(CUDA_ERROR_LAUNCH_FAILED, "the work that was queued was stopped %s", reason);
        context_fault(self->ctx);
    }
    current_task = self;
    bool skipped = self->cancelled || (self->ctx->faulted && !work->runs_after_fault);
    CUresult result = skipped ? CUDA_SUCCESS : work->run(work, self->ctx);
    if (result == CUDA_ERROR_NOT_READY) {
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NANOSECONDS}, NULL);
        return false;
    }
    if (result != CUDA_SUCCESS)
        context_fault(self->ctx);
    object_release(self->work);
    return true;
}

/* A runner stays for as long as there are ready tasks, so the tasks of one stream need no change of thread.
 */
static void run_ready_tasks(void *argument) {
    task_queues *queues = argument;
    WORK_LOCKED;
    while (queues->ready.first) {
        task *self = TASK_OF(queues->ready.first, in_queue);
        chain_remove(&self->in_queue);
        queues->ready_count--;
        queues->idle_runners--;
        queues->stalled_since = 0;
        watch_for_stall(queues);
        pthread_mutex_unlock(&lock);
        bool ended = run(self);
        pthread_mutex_lock(&lock);
        queues->idle_runners++;
        if (ended) {
            finish(self);
        } else {
            /* It is waiting for a value in memory, which any deferred task might write. */
            stop_deferring_all();
            make_ready(self);
        }
    }
    queues->runners--;
    queues->idle_runners--;
}

static void wait_until(pthread_cond_t *condition, int64_t due) {
    if (due == INT64_MAX)
        pthread_cond_wait(condition, &lock);
    else
        pthread_cond_timedwait(condition, &lock, &(struct timespec){due / SECOND, due % SECOND});
}

/* Every runner may be blocked in a task that waits for one of the ready ones, so this adds a quarter more. */
static void end_stall(task_queues *queues) {
    for (size_t left = queues->runners / 4 + 1; left && lacks_runners(queues); left--)
        (void)add_runner(queues);
    queues->stalled_since = 0;
    watch_for_stall(queues);
}

/* Ends each task's delay, and each stall. */
static void *run_timer(void *argument) {
    task_queues *queues = argument;
    WORK_LOCKED;
    for (;;) {
        task *oldest = TASK_OF(queues->deferred.first, in_queue);
        int64_t delay_ends = oldest ? oldest->submitted_at + delay : INT64_MAX;
        int64_t stall_ends =
            queues->stalled_since ? queues->stalled_since + STALL_MS * MILLISECOND : INT64_MAX;
        queues->timer_due = delay_ends < stall_ends ? delay_ends : stall_ends;
        if (queues->timer_due > clock_now())
            wait_until(&queues->timer_is_needed, queues->timer_due);
        else if (oldest && queues->timer_due == delay_ends)
            stop_deferring(oldest);
        else
            end_stall(queues);
    }
    return NULL;
}

/* The first runner is started before any task needs it, so that a process that cannot start threads gets an
 * error from the call and not a hang. Its thread is then kept. */
static cupric_status start_threads(task_queues *queues) {
    if (!queues->has_timer) {
        pthread_t timer;
        TRY(thread_start("cupric-timer", run_timer, queues, &timer));
        pthread_detach(timer);
        queues->has_timer = true;
    }
    if (!queues->has_had_runner) {
        TRY(add_runner(queues));
        queues->has_had_runner = true;
    }
    return CUPRIC_OK;
}

static CUresult prepare_to_run(task_queues *queues) {
    exiting_watch_thread();
    cupric_status status = start_threads(queues);
    if (status == CUPRIC_OUT_OF_MEMORY)
        return CU_NO_MEMORY();
    return status == CUPRIC_OK ? CUDA_SUCCESS
                               : CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "%s", cupric_error_message());
}

/* Submitting */

static void clear_task(void *self) {
    free(((task *)self)->incoming);
}

static const object_type task_type = {.name = "task", .size = sizeof(task), .clear = clear_task};

/* Until `incoming` is allocated, this only counts the edges. */
static void add_dependency(task *self, task *before) {
    if (!before || before->done)
        return;
    if (self->incoming) {
        self->incoming[self->edges] = (edge){before, self, before->outgoing};
        before->outgoing = &self->incoming[self->edges];
    }
    self->edges++;
}

static void add_dependencies(task *self, task_order order, task *const *after, size_t count) {
    task *legacy = TASK_OF(self->ctx->last_legacy_task, in_context);
    self->edges = 0;
    for (size_t i = 0; i < count; i++)
        add_dependency(self, after[i]);
    if (order != ORDER_NONE)
        add_dependency(self, legacy);
    if (order != ORDER_LEGACY)
        return;
    for (chain_link *link = legacy ? legacy->in_context.next : self->ctx->blocking_tasks.first; link;
         link = link->next)
        add_dependency(self, TASK_OF(link, in_context));
}

CUresult task_submit(context *ctx, action *work, task_order order, task *const *after, size_t count,
                     task **made) {
    bool runs = work && work->run;
    if (runs)
        CU_TRY(prepare_to_run(queues_of(ctx)));
    HELD task *self = object_create(&task_type);
    if (!self)
        return CU_NO_MEMORY();
    self->ctx = ctx;
    add_dependencies(self, order, after, count);
    if (self->edges && !(self->incoming = calloc(self->edges, sizeof *self->incoming)))
        return CU_NO_MEMORY();
    add_dependencies(self, order, after, count);

    object_retain(ctx);
    object_retain(self);
    *made = object_retain(self);
    self->serial = ++last_serial;
    self->submitted_at = clock_now();
    self->work = runs ? object_retain(work) : NULL;
    self->deferred = runs;
    self->blockers = self->edges + self->deferred;
    chain_append(context_chain(ctx, order), &self->in_context);
    if (order == ORDER_LEGACY)
        ctx->last_legacy_task = &self->in_context;
    if (self->deferred) {
        chain_append(&queues_of(ctx)->deferred, &self->in_queue);
        wake_timer_by(queues_of(ctx), self->submitted_at + delay);
    } else if (!self->blockers) {
        finish(self);
    }
    return CUDA_SUCCESS;
}

void tasks_cancel_after(context *ctx, const task *last_kept) {
    for (task *each = TASK_OF(queues_of(ctx)->deferred.last, in_queue);
         each && each->serial > last_kept->serial; each = TASK_OF(each->in_queue.previous, in_queue))
        each->cancelled = true;
}

/* Waiting */

bool task_poll(task *self) {
    if (self && !self->done)
        flush(self);
    return !self || self->done;
}

static void consult_monitor(wait_monitor *self, const task *awaited) {
    size_t unfinished = last_serial - finished_count;
    pthread_mutex_unlock(&lock);
    const char *reason = wait_monitor_poll(self, unfinished);
    pthread_mutex_lock(&lock);
    if (reason && !awaited->done && awaited->serial > last_stopped_serial) {
        reason_for_stop = reason;
        last_stopped_serial = last_serial;
    }
}

/* Even after stopping the work, this waits until the task has finished, so that nothing is still running when
 * the caller returns. */
static void wait_for_task(wait_monitor *self, task *awaited) {
    if (task_poll(awaited))
        return;
    HELD task *kept = object_retain(awaited);
    kept->awaited = true;
    for (int64_t next_poll = clock_now() + WAIT_POLL_MS * MILLISECOND; !kept->done;) {
        wait_until(&finished, next_poll);
        if (!kept->done && clock_now() >= next_poll) {
            consult_monitor(self, kept);
            next_poll = clock_now() + WAIT_POLL_MS * MILLISECOND;
        }
    }
}

void task_wait(task *self) {
    wait_monitor waiting = {0};
    wait_for_task(&waiting, self);
    wait_monitor_end(&waiting);
}

int64_t task_finish_time(const task *self) {
    return self->finished_at;
}

static bool poll_chain(const chain *tasks) {
    for (chain_link *link = tasks->first; link; link = link->next)
        flush(TASK_OF(link, in_context));
    return !tasks->first;
}

bool tasks_poll(context *ctx, bool blocking_only) {
    bool others_done = blocking_only || poll_chain(&ctx->non_blocking_tasks);
    return poll_chain(&ctx->blocking_tasks) && others_done;
}

/* Waits for the newest first, which spares a wake-up for each. */
static void wait_for_chain(wait_monitor *self, const chain *tasks, uint64_t last) {
    for (chain_link *link = tasks->last; link;) {
        if (TASK_OF(link, in_context)->serial > last) {
            link = link->previous;
        } else {
            wait_for_task(self, TASK_OF(link, in_context));
            link = tasks->last;
        }
    }
}

static void wait_for_context(wait_monitor *self, context *ctx, bool blocking_only) {
    uint64_t last = last_serial;
    if (tasks_poll(ctx, blocking_only))
        return;
    wait_for_chain(self, &ctx->blocking_tasks, last);
    if (!blocking_only)
        wait_for_chain(self, &ctx->non_blocking_tasks, last);
    wait_monitor_end(self);
}

void tasks_wait(context *ctx, bool blocking_only) {
    wait_for_context(&(wait_monitor){0}, ctx, blocking_only);
}

void tasks_drain(context *ctx) {
    WORK_LOCKED;
    wait_for_context(&(wait_monitor){.is_for_freeing = true}, ctx, false);
}
