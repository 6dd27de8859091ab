#include "cpu/work/task.h"

#include "base/clock.h"
#include "base/thread.h"
#include "cpu/process/exiting.h"
#include "cpu/work/wait_monitor.h"

#include <stdlib.h>

enum { DEFAULT_DELAY_MS = 20, MAX_DELAY_MS = 3600000, RETRY_NANOSECONDS = 50000 };

/* More runners than these start only when all have been held up for a while. */
enum { USUAL_RUNNERS = 128, STALL_MS = 50 };

enum { WAIT_POLL_MS = 10 };

typedef struct edge {
    task *before, *after; /* `before` becomes null when it finishes */
    struct edge *next;    /* out of `before` */
} edge;

/* The scheduler has a reference until the task finishes, so links need none. */
struct task {
    object base;
    context *where;
    action *work;
    uint64_t serial;
    int64_t nanoseconds; /* when it was submitted, and then when it finished */
    edge *incoming, *outgoing;
    size_t edges, obstacles; /* being held is an obstacle too */
    bool held, hastened, awaited, cancelled, done;
    chain_link in_context, in_line; /* the line is `held_tasks` or `ready_tasks` */
    task *next_to_visit;
};

#define TASK_OF(link, member) CHAIN_ITEM(link, task, member)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t became_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t timer_is_needed, finished; /* on the monotonic clock */
static chain held_tasks, ready_tasks;
static size_t ready_count, runners, idle_runners;
static bool has_timer;
static int64_t timer_due;     /* when it wakes by itself */
static int64_t stalled_since; /* 0, or since when a ready task has lacked a runner and none has been taken */
static uint64_t last_serial, finished_count;
static _Atomic int64_t delay;
static _Atomic uint64_t last_stopped_serial;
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

CUresult tasks_configure(void) {
    const char *text = getenv("CUPRIC_CPU_DELAY_MS");
    char *end = NULL;
    long milliseconds = text && *text ? strtol(text, &end, 10) : DEFAULT_DELAY_MS;
    if ((end && *end) || milliseconds < 0 || milliseconds > MAX_DELAY_MS)
        return CU_INVALID("CUPRIC_CPU_DELAY_MS is \"%s\"; it must be a whole number from 0 to %d", text,
                          MAX_DELAY_MS);
    delay = milliseconds * MILLISECOND;
    return CUDA_SUCCESS;
}

/* Moving tasks along */

static void *run_tasks(void *unused);

static bool start_thread(const char *name, void *(*run)(void *)) {
    pthread_t thread;
    return thread_start(name, run, NULL, &thread) == CUPRIC_OK && pthread_detach(thread) == 0;
}

static void start_runner(void) {
    if (start_thread("cupric-stream", run_tasks))
        runners++, idle_runners++;
}

static void wake_timer_by(int64_t due) {
    if (due >= timer_due)
        return;
    timer_due = due;
    pthread_cond_signal(&timer_is_needed);
}

static void watch_for_stall(void) {
    if (ready_count <= idle_runners || stalled_since)
        return;
    stalled_since = clock_now();
    wake_timer_by(stalled_since + STALL_MS * MILLISECOND);
}

/* Any task may block, so each that is ready gets a thread. */
static void make_ready(task *self) {
    chain_append(&ready_tasks, &self->in_line);
    if (++ready_count > idle_runners && runners < USUAL_RUNNERS)
        start_runner();
    watch_for_stall();
    pthread_cond_signal(&became_ready);
}

static void push(task **stack, task *added) {
    added->next_to_visit = *stack;
    *stack = added;
}

static chain *context_chain(context *where, task_order order) {
    return order == ORDER_NONE ? &where->free_tasks : &where->blocking_tasks;
}

/* Also finishes the followers that have nothing to run. */
static void finish(task *first) {
    first->next_to_visit = NULL;
    for (task *stack = first; stack;) {
        task *self = stack;
        stack = self->next_to_visit;
        self->done = true;
        finished_count++;
        self->nanoseconds = clock_now();
        for (edge *out = self->outgoing; out; out = out->next) {
            out->before = NULL;
            if (--out->after->obstacles)
                continue;
            if (out->after->work)
                make_ready(out->after);
            else
                push(&stack, out->after);
        }
        chain_remove(&self->in_context);
        if (self->where->legacy_task == self)
            self->where->legacy_task = NULL;
        if (self->awaited)
            pthread_cond_broadcast(&finished);
        object_release(self->where);
        object_release(self);
    }
}

static void stop_holding(task *self) {
    if (!self->held)
        return;
    self->held = false;
    chain_remove(&self->in_line);
    if (--self->obstacles == 0)
        make_ready(self);
}

/* Stops holding a task, and all that it follows. */
static void hasten(task *first) {
    if (first->hastened)
        return;
    first->hastened = true;
    first->next_to_visit = NULL;
    for (task *stack = first; stack;) {
        task *self = stack;
        stack = self->next_to_visit;
        stop_holding(self);
        for (size_t i = 0; i < self->edges; i++) {
            task *before = self->incoming[i].before;
            if (before && !before->hastened) {
                before->hastened = true;
                push(&stack, before);
            }
        }
    }
}

/* Threads */

const task *task_current(void) {
    return current_task;
}

const char *task_reason_to_stop(const task *self) {
    return self->serial <= last_stopped_serial ? reason_for_stop : NULL;
}

/* False if the task is to run again. What the action holds goes before any waiter can look. */
static bool run(task *self) {
    const action *work = self->work;
    const char *reason = task_reason_to_stop(self);
    if (reason) {
        error_record(CUDA_ERROR_LAUNCH_FAILED, "the work that was queued was stopped %s", reason);
        context_fault(self->where);
    }
    current_task = self;
    bool skipped = self->cancelled || (self->where->faulted && !work->runs_after_fault);
    CUresult result = skipped ? CUDA_SUCCESS : work->run(work, self->where);
    if (result == CUDA_ERROR_NOT_READY) {
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NANOSECONDS}, NULL);
        return false;
    }
    if (result != CUDA_SUCCESS)
        context_fault(self->where);
    object_release(self->work);
    return true;
}

static void *run_tasks(void *unused) {
    WORK_LOCKED;
    while (ready_tasks.first || runners <= USUAL_RUNNERS) {
        if (!ready_tasks.first) {
            pthread_cond_wait(&became_ready, &lock);
            continue;
        }
        task *self = TASK_OF(ready_tasks.first, in_line);
        chain_remove(&self->in_line);
        ready_count--, idle_runners--;
        stalled_since = 0;
        watch_for_stall();
        pthread_mutex_unlock(&lock);
        bool ended = run(self);
        pthread_mutex_lock(&lock);
        idle_runners++;
        if (ended) {
            finish(self);
            continue;
        }
        /* Nothing says which task it is waiting for. */
        while (held_tasks.first)
            stop_holding(TASK_OF(held_tasks.first, in_line));
        make_ready(self);
    }
    runners--, idle_runners--;
    return unused;
}

static void wait_until(pthread_cond_t *condition, int64_t due) {
    if (due == INT64_MAX)
        pthread_cond_wait(condition, &lock);
    else
        pthread_cond_timedwait(condition, &lock, &(struct timespec){due / SECOND, due % SECOND});
}

/* The runners may all be blocked by tasks that wait for one of the ready ones. */
static void end_stall(void) {
    for (size_t left = runners / 4 + 1; left && ready_count > idle_runners; left--)
        start_runner();
    stalled_since = 0;
    watch_for_stall();
}

static void *run_timer(void *unused) {
    WORK_LOCKED;
    for (;;) {
        task *oldest = TASK_OF(held_tasks.first, in_line);
        int64_t delay_ends = oldest ? oldest->nanoseconds + delay : INT64_MAX;
        int64_t stall_ends = stalled_since ? stalled_since + STALL_MS * MILLISECOND : INT64_MAX;
        timer_due = delay_ends < stall_ends ? delay_ends : stall_ends;
        if (timer_due > clock_now())
            wait_until(&timer_is_needed, timer_due);
        else if (oldest && timer_due == delay_ends)
            stop_holding(oldest);
        else
            end_stall();
    }
    return unused;
}

static CUresult start_threads(void) {
    if (!has_timer) {
        pthread_condattr_t monotonic;
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&timer_is_needed, &monotonic);
        pthread_cond_init(&finished, &monotonic);
        pthread_condattr_destroy(&monotonic);
        has_timer = start_thread("cupric-timer", run_timer);
    }
    exiting_watch_thread();
    if (has_timer && !runners)
        start_runner();
    return runners ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "%s", cupric_error_message());
}

/* Submitting */

static void clear_task(void *self) {
    free(((task *)self)->incoming);
}

static const object_type task_type = {.name = "task", .size = sizeof(task), .clear = clear_task};

/* Before `incoming` exists, this only counts. */
static void follow(task *self, task *before) {
    if (!before || before->done)
        return;
    if (self->incoming) {
        self->incoming[self->edges] = (edge){before, self, before->outgoing};
        before->outgoing = &self->incoming[self->edges];
    }
    self->edges++;
}

static void follow_all(task *self, task_order order, task *const *after, size_t count) {
    task *legacy = self->where->legacy_task;
    self->edges = 0;
    for (size_t i = 0; i < count; i++)
        follow(self, after[i]);
    if (order != ORDER_NONE)
        follow(self, legacy);
    if (order != ORDER_LEGACY)
        return;
    for (chain_link *link = legacy ? legacy->in_context.next : self->where->blocking_tasks.first; link;
         link = link->next)
        follow(self, TASK_OF(link, in_context));
}

CUresult task_submit(context *where, action *work, task_order order, task *const *after, size_t count,
                     task **made) {
    bool runs = work && work->run;
    if (runs)
        CU_TRY(start_threads());
    HELD task *self = object_create(&task_type);
    if (!self)
        return CU_NO_MEMORY();
    self->where = where;
    follow_all(self, order, after, count);
    if (self->edges && !(self->incoming = calloc(self->edges, sizeof *self->incoming)))
        return CU_NO_MEMORY();
    follow_all(self, order, after, count);

    object_retain(where);
    object_retain(self);
    *made = object_retain(self);
    self->serial = ++last_serial;
    self->nanoseconds = clock_now();
    self->work = runs ? object_retain(work) : NULL;
    self->held = runs;
    self->obstacles = self->edges + self->held;
    chain_append(context_chain(where, order), &self->in_context);
    if (order == ORDER_LEGACY)
        where->legacy_task = self;
    if (self->held) {
        chain_append(&held_tasks, &self->in_line);
        wake_timer_by(self->nanoseconds + delay);
    } else if (!self->obstacles) {
        finish(self);
    }
    return CUDA_SUCCESS;
}

void tasks_cancel_after(const task *last_kept) {
    for (task *each = TASK_OF(held_tasks.last, in_line); each && each->serial > last_kept->serial;
         each = TASK_OF(each->in_line.previous, in_line))
        each->cancelled = true;
}

/* Waiting */

bool task_poll(task *self) {
    if (self && !self->done)
        hasten(self);
    return !self || self->done;
}

static void stop_work_if_out_of_patience(patience *self, const task *awaited) {
    size_t unfinished = last_serial - finished_count;
    pthread_mutex_unlock(&lock);
    const char *reason = patience_poll(self, unfinished);
    pthread_mutex_lock(&lock);
    if (reason && !awaited->done && awaited->serial > last_stopped_serial) {
        reason_for_stop = reason;
        last_stopped_serial = last_serial;
    }
}

/* Work that is stopped still finishes, so nothing runs on after its waiter has returned. */
static void wait_for_task(patience *self, task *awaited) {
    if (task_poll(awaited))
        return;
    HELD task *kept = object_retain(awaited);
    kept->awaited = true;
    for (int64_t next_poll = clock_now() + WAIT_POLL_MS * MILLISECOND; !kept->done;) {
        wait_until(&finished, next_poll);
        if (!kept->done && clock_now() >= next_poll) {
            stop_work_if_out_of_patience(self, kept);
            next_poll = clock_now() + WAIT_POLL_MS * MILLISECOND;
        }
    }
}

void task_wait(task *self) {
    patience waiting = {0};
    wait_for_task(&waiting, self);
    patience_end(&waiting);
}

int64_t task_nanoseconds(const task *self) {
    return self->nanoseconds;
}

static bool poll_chain(const chain *tasks) {
    for (chain_link *link = tasks->first; link; link = link->next)
        hasten(TASK_OF(link, in_context));
    return !tasks->first;
}

bool tasks_poll(context *where, bool blocking_only) {
    bool free_done = blocking_only || poll_chain(&where->free_tasks);
    return poll_chain(&where->blocking_tasks) && free_done;
}

/* Waits for the newest first, which spares a wake-up for each. */
static void wait_for_chain(patience *self, const chain *tasks, uint64_t last) {
    for (chain_link *link = tasks->last; link;) {
        if (TASK_OF(link, in_context)->serial > last) {
            link = link->previous;
        } else {
            wait_for_task(self, TASK_OF(link, in_context));
            link = tasks->last;
        }
    }
}

static void wait_for_context(patience *self, context *where, bool blocking_only) {
    uint64_t last = last_serial;
    if (tasks_poll(where, blocking_only))
        return;
    wait_for_chain(self, &where->blocking_tasks, last);
    if (!blocking_only)
        wait_for_chain(self, &where->free_tasks, last);
    patience_end(self);
}

void tasks_wait(context *where, bool blocking_only) {
    wait_for_context(&(patience){0}, where, blocking_only);
}

void tasks_drain(context *where) {
    wait_for_context(&(patience){.is_for_freeing = true}, where, false);
}
