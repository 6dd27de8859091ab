/* Work of any size is three entries in the stream: a callback that wakes a host thread, the copy kernel, and
 * a callback that finishes. The kernel holds up the stream, and makes the copies that the thread posts to its
 * mailboxes, until the thread tells it to stop.
 *
 * This cannot deadlock. The callbacks do not wait for the device. The thread makes no driver call, so it
 * needs neither a hardware queue nor a lock that a synchronising call may hold. And it takes staging buffers
 * only for a block that is already running, so whoever holds buffers can finish, whatever other streams are
 * waiting for.
 *
 * Where a watchdog limits a kernel's run time, the kernel is instead launched once for each copy that the
 * work can start, and before each launch the stream waits until that copy has been posted. The stream then
 * has staging buffers of its own, so that it waits only for the file. */
#include "file/stream/work.h"

#include "base/runner.h"
#include "file/stream/context_state.h"
#include "loader/calls.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

typedef struct stream_job stream_job;

/* One block of the kernel, with the staging buffers that it copies while a thread has it. */
typedef struct {
    staging_pair base;
    stream_job *owner;
    mailbox *mailbox;
    atomic_bool is_taken;
    uint32_t posted;                         /* commands so far */
    uint32_t last_command[BUFFERS_PER_PAIR]; /* the value of `posted` after each buffer's latest copy */
} kernel_pair;

/* Work that has been queued. It is also the copy back end that the work is given. */
struct stream_job {
    copy_backend base;
    stream_work work;
    context_state *state;
    mailbox_row mailboxes;
    stream_buffers *own_buffers; /* only under a watchdog */
    refcount references;         /* one for the first callback and its thread, one until `is_over` */

    atomic_bool is_over;  /* the kernel has ended or will never run */
    pthread_mutex_t busy; /* held by the thread while it uses `state` or `work` */
    cupric_status status; /* of starting the thread */
    saved_error error;
    kernel_pair pairs[];
};

static void release_job(stream_job *job) {
    if (refcount_release(&job->references)) {
        error_discard(job->error);
        pthread_mutex_destroy(&job->busy);
        free(job);
    }
}

/* Waiting for the kernel, which can only be polled */

static cupric_status report_fault(CUresult fault) {
    return FAIL_WITH_CODE(CUPRIC_DRIVER_ERROR, (int)fault, "the stream's context has failed with CUresult %d",
                          (int)fault);
}

/* Pauses between two polls, or fails if the kernel will never answer. It yields at first, since a copy takes
 * microseconds, and then sleeps, since a kernel can queue behind others for any length of time. */
static cupric_status back_off(const stream_job *job, unsigned attempt) {
    enum { YIELDS = 500, LONGEST_SLEEP_US = 500 };
    CUresult fault = context_state_fault(job->state);
    if (fault || job->is_over)
        return report_fault(fault ? fault : CUDA_ERROR_LAUNCH_FAILED);
    if (attempt < YIELDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, 1000 * (long)min_size(attempt - YIELDS, LONGEST_SLEEP_US)}, NULL);
    return CUPRIC_OK;
}

/* Whether the block has started, and has finished so many commands. */
static bool has_finished(const mailbox *mailbox, uint32_t commands) {
    return atomic_load_explicit(&mailbox->progress, memory_order_acquire) > commands;
}

static cupric_status wait_until_finished(const kernel_pair *pair, uint32_t count) {
    for (unsigned attempt = 0; !has_finished(pair->mailbox, count); attempt++)
        TRY(back_off(pair->owner, attempt));
    return CUPRIC_OK;
}

static cupric_status wait_for_any_block(const stream_job *job) {
    for (unsigned attempt = 0;; attempt++) {
        for (unsigned i = 0; i < job->mailboxes.count; i++)
            if (has_finished(&job->mailboxes.first[i], 0))
                return CUPRIC_OK;
        TRY(back_off(job, attempt));
    }
}

/* The copy back end */

/* Gives the pair of a block that is running and that no thread has taken, or null. */
static kernel_pair *take_running_block(stream_job *job) {
    for (kernel_pair *pair = job->pairs; pair < job->pairs + job->mailboxes.count; pair++)
        if (has_finished(pair->mailbox, 0) && !atomic_exchange(&pair->is_taken, true))
            return pair;
    return NULL;
}

static cupric_status acquire(copy_backend *base, bool is_first, staging_pair **acquired) {
    stream_job *job = (stream_job *)base;
    kernel_pair *pair;
    *acquired = NULL;
    for (unsigned attempt = 0; !(pair = take_running_block(job)); attempt++) {
        if (!is_first)
            return CUPRIC_OK;
        TRY(back_off(job, attempt));
    }
    char *buffers = job->own_buffers ? job->own_buffers->staging.memory
                                     : context_state_take_buffers(job->state, is_first);
    if (!buffers) {
        pair->is_taken = false;
        return CUPRIC_OK;
    }
    for (size_t i = 0; i < BUFFERS_PER_PAIR; i++)
        pair->base.buffers[i] = buffers + i * KERNEL_BUFFER_SIZE;
    *acquired = &pair->base;
    return CUPRIC_OK;
}

static cupric_status start(staging_pair *base, staged_copy copy) {
    kernel_pair *pair = (kernel_pair *)base;
    stream_job *job = pair->owner;
    const pinned *staging = job->own_buffers ? &job->own_buffers->staging : context_state_memory(job->state);
    CUdeviceptr host = pinned_device_address(staging, copy.staged);
    pair->mailbox->commands[pair->posted % BUFFERS_PER_PAIR] =
        copy.is_to_device ? (struct copy_command){copy.device, host, copy.size}
                          : (struct copy_command){host, copy.device, copy.size};
    pair->last_command[copy.buffer] = ++pair->posted;
    atomic_store_explicit(&pair->mailbox->posted, pair->posted, memory_order_release);
    return CUPRIC_OK;
}

static cupric_status wait_for_buffer(staging_pair *base, size_t buffer) {
    return wait_until_finished((kernel_pair *)base, ((kernel_pair *)base)->last_command[buffer]);
}

static cupric_status release(staging_pair *base) {
    kernel_pair *pair = (kernel_pair *)base;
    cupric_status status = wait_until_finished(pair, pair->posted);
    if (!pair->owner->own_buffers)
        context_state_return_buffers(pair->owner->state, base->buffers[0]);
    pair->is_taken = false;
    return status;
}

/* The stream's entries */

static void stop_kernel(const stream_job *job) {
    for (unsigned i = 0; i < job->mailboxes.count; i++)
        atomic_store_explicit(&job->mailboxes.first[i].posted, MAILBOX_STOP, memory_order_release);
}

static void run_work(void *argument) {
    stream_job *job = argument;
    pthread_mutex_lock(&job->busy);
    if (!job->is_over && wait_for_any_block(job) == CUPRIC_OK) {
        job->work.run(job->work.argument, &job->base);
        stop_kernel(job);
    }
    pthread_mutex_unlock(&job->busy);
    release_job(job);
}

/* The first callback. It hands the work to a thread, since a callback must not wait for the kernel. */
static void before_kernel(CUstream stream, CUresult fault, void *argument) {
    (void)stream;
    stream_job *job = argument;
    cupric_status status = fault ? report_fault(fault) : runner_start(run_work, job);
    if (status == CUPRIC_OK)
        return;
    pthread_mutex_lock(&job->busy);
    job->status = status;
    job->error = error_save();
    if (!job->is_over)
        stop_kernel(job);
    pthread_mutex_unlock(&job->busy);
    release_job(job);
}

static void release_resources(stream_job *job) {
    context_state_return_mailboxes(job->state, job->mailboxes);
    if (job->own_buffers)
        job->own_buffers->users--;
    context_state_release(job->state);
}

/* Waits until the thread has left the work, and keeps it from starting later. Unless something has failed, it
 * has left already. */
static void stop_thread(stream_job *job) {
    job->is_over = true;
    pthread_mutex_lock(&job->busy);
    pthread_mutex_unlock(&job->busy);
}

/* The last callback. */
static void after_kernel(CUstream stream, CUresult fault, void *argument) {
    (void)stream;
    stream_job *job = argument;
    if (fault)
        context_state_set_fault(job->state, fault);
    stop_thread(job);
    release_resources(job);
    error_restore(job->error);
    job->error = (saved_error){0};
    job->work.finish(job->work.argument, fault ? report_fault(fault) : job->status);
    release_job(job);
}

static cupric_status queue_first_callback(stream_job *job, CUstream stream) {
    refcount_retain(&job->references);
    cupric_status status = call_cuStreamAddCallback(stream, before_kernel, job, 0);
    if (status != CUPRIC_OK)
        job->references--;
    return status;
}

static cupric_status queue_kernel(const stream_job *job, CUstream stream, uint32_t first, uint32_t end) {
    CUdeviceptr mailboxes = pinned_device_address(context_state_memory(job->state), job->mailboxes.first);
    return call_cuLaunchKernel(context_state_kernel(job->state), job->mailboxes.count, 1, 1, KERNEL_THREADS,
                               1, 1, 0, stream, (void *[]){&mailboxes, &first, &end}, NULL);
}

static cupric_status queue_wait_for_commands(const stream_job *job, CUstream stream, uint32_t count) {
    CUdeviceptr posted =
        pinned_device_address(context_state_memory(job->state), &job->mailboxes.first->posted);
    return call_cuStreamWaitValue32(stream, posted, count, CU_STREAM_WAIT_VALUE_GEQ);
}

/* Sets `*may_be_polled` once it has queued something that reads the mailboxes on the device. */
static cupric_status queue_entries(stream_job *job, CUstream stream, bool *may_be_polled) {
    TRY(queue_first_callback(job, stream));
    for (uint32_t command = 0; job->own_buffers && command < job->work.most_copies; command++) {
        TRY(queue_wait_for_commands(job, stream, command + 1));
        *may_be_polled = true;
        TRY(queue_kernel(job, stream, command, command + 1));
    }
    TRY(job->own_buffers ? queue_wait_for_commands(job, stream, MAILBOX_STOP)
                         : queue_kernel(job, stream, 0, MAILBOX_STOP));
    *may_be_polled = true;
    return call_cuStreamAddCallback(stream, after_kernel, job, 0);
}

/* Undoes a job that could not be queued whole. */
static void abandon(stream_job *job, bool may_be_polled) {
    stop_thread(job);
    stop_kernel(job);
    /* With no last callback we cannot learn when the device has stopped reading the mailboxes and buffers. So
     * they are not returned, and no other stream gets them. */
    if (may_be_polled)
        context_state_release(job->state);
    else
        release_resources(job);
    release_job(job);
}

static cupric_status create(context_state *state, CUstream stream, const stream_work *work,
                            stream_job **created) {
    stream_job *made = calloc(1, sizeof *made + work->threads * sizeof *made->pairs);
    if (!made)
        return FAIL_NO_MEMORY();
    cupric_status status = context_state_has_watchdog(state)
                               ? context_state_reserve_buffers(state, stream, &made->own_buffers)
                               : CUPRIC_OK;
    if (status != CUPRIC_OK) {
        free(made);
        return status;
    }
    made->work = *work;
    made->state = state;
    made->mailboxes = context_state_take_mailboxes(state, made->own_buffers ? 1 : work->threads);
    made->base = (copy_backend){.chunk_limit = KERNEL_CHUNK,
                                .copy_alignment = KERNEL_VECTOR,
                                .thread_limit = made->mailboxes.count,
                                .acquire = acquire,
                                .start = start,
                                .wait = wait_for_buffer,
                                .release = release};
    made->references = 1;
    pthread_mutex_init(&made->busy, NULL);
    for (unsigned i = 0; i < made->mailboxes.count; i++) {
        made->pairs[i].owner = made;
        made->pairs[i].mailbox = &made->mailboxes.first[i];
    }
    /* Under a watchdog the kernel starts only after a command has been posted, so the thread must not wait to
     * see it running. */
    if (made->own_buffers)
        made->mailboxes.first->progress = 1;
    *created = made;
    return CUPRIC_OK;
}

/* The caller keeps its own reference to `state`, because the stream may finish the job and release the job's
 * reference before this returns. */
static cupric_status queue(context_state *state, CUstream stream, const stream_work *work) {
    stream_job *made;
    TRY(create(state, stream, work, &made));
    context_state_retain_again(state);
    stream_buffers *own_buffers = made->own_buffers;
    if (own_buffers)
        pthread_mutex_lock(&own_buffers->queueing);
    bool may_be_polled = false;
    cupric_status status = queue_entries(made, stream, &may_be_polled);
    if (status != CUPRIC_OK)
        abandon(made, may_be_polled);
    if (own_buffers)
        pthread_mutex_unlock(&own_buffers->queueing);
    return status;
}

cupric_status stream_work_queue(CUcontext context, CUstream stream, const stream_work *work) {
    context_state *state;
    TRY(context_state_retain(context, &state));
    cupric_status status = queue(state, stream, work);
    context_state_release(state);
    return status;
}

cupric_status stream_work_prepare(CUcontext context) {
    context_state *state;
    TRY(context_state_retain(context, &state));
    context_state_release(state);
    return CUPRIC_OK;
}
