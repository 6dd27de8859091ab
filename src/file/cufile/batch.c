/* Batches. All share one queue of entries, and worker threads run for as long as that is not empty. */
#include "file/cufile/batch.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/runner.h"
#include "base/thread.h"
#include "file/blocking/gather.h"
#include "file/cufile/io.h"
#include "file/cufile/registry.h"
#include "file/cufile/session.h"
#include "file/cufile/stats.h"

#include <errno.h>
#include <stdlib.h>

typedef struct entry {
    struct entry *next;
    struct batch *batch;
    io_request request;
    void *cookie;
    CUfileStatus_t status; /* CUFILE_PENDING while it is queued or running */
} entry;

typedef struct {
    entry *first, *last;
    size_t count;
} entry_list;

/* Each entry is spare, in the queue, running or finished. */
typedef struct batch {
    entry_list spare, finished;
    size_t capacity;
    size_t awaited; /* the fewest finished entries that a sleeping thread waits for */
    uint64_t busy_since;
    entry entries[];
} batch;

static word_map batches; /* handle to batch */
static uintptr_t last_handle = UINT32_MAX;
static entry_list queue;
static size_t workers, busy_workers;

static void append(entry_list *list, entry *added) {
    added->next = NULL;
    *(list->count++ ? &list->last->next : &list->first) = added;
    list->last = added;
}

static entry *take_first(entry_list *list) {
    entry *taken = list->first;
    if (taken) {
        list->first = taken->next;
        list->count--;
    }
    return taken;
}

static batch *find(CUfileBatchHandle_t handle) {
    return (batch *)map_get(&batches, (uintptr_t)handle);
}

static CUfileError_t refuse_unknown(void) {
    return REFUSE(CU_FILE_INVALID_VALUE, "the batch has not been set up, or has been destroyed");
}

static size_t unfinished(const batch *batch) {
    return batch->capacity - batch->spare.count - batch->finished.count;
}

/* Workers */

static void finish(entry *entry, CUfileStatus_t status) {
    batch *batch = entry->batch;
    entry->status = status;
    append(&batch->finished, entry);
    if (status != CUFILE_CANCELED)
        stats_batch_entry(&entry->request);
    registry_end_transfer(entry->request.file);
    if (unfinished(batch) == 0)
        stats_batch_completed(clock_now() - batch->busy_since);
    if (unfinished(batch) == 0 || batch->finished.count >= batch->awaited) {
        batch->awaited = SIZE_MAX;
        session_wake();
    }
}

static size_t room_for(const entry *entry) {
    return gather_room_for(&entry->request.transfer, &entry->request.memory);
}

/* Takes one entry from the queue; or if that begins with small reads, this worker's fair part of those, to be
 * gathered. A group's entries all complete together, so its size is limited. */
static entry_list take_group(void) {
    enum { LARGEST_GROUP = 8 };
    size_t idle = workers - busy_workers, most = min_size((queue.count + idle - 1) / idle, LARGEST_GROUP);
    size_t used = room_for(queue.first);
    entry_list group = {0};
    append(&group, take_first(&queue));
    while (used && group.count < most && room_for(queue.first) &&
           queue.first->request.memory.context == group.first->request.memory.context &&
           (used += room_for(queue.first)) <= GATHER_ROOM)
        append(&group, take_first(&queue));
    return group;
}

static void run_group(entry *first) {
    gatherer gatherer;
    bool gathers =
        first->next && gather_begin(&gatherer, &first->request.transfer, &first->request.memory) == CUPRIC_OK;
    for (entry *entry = first; entry; entry = entry->next) {
        io_request *request = &entry->request;
        io_run(request, gathers ? gather_next(&gatherer, &request->transfer, &request->memory) : NULL);
    }
    if (gathers && gather_end(&gatherer) != CUPRIC_OK) {
        log_failure(CU_FILE_CUDA_DRIVER_ERROR);
        for (entry *entry = first; entry; entry = entry->next)
            entry->request.failure = CU_FILE_CUDA_DRIVER_ERROR;
    }
}

static void work(void *unused) {
    (void)unused;
    session_lock();
    while (queue.count) {
        entry_list group = take_group();
        busy_workers++;
        session_unlock();
        run_group(group.first);
        session_lock();
        busy_workers--;
        for (entry *entry; (entry = take_first(&group));)
            finish(entry, entry->request.failure ? CUFILE_FAILED : CUFILE_COMPLETE);
    }
    workers--;
    session_unlock();
}

/* There are a few workers even on one core, since they mostly wait for the disk. */
static size_t worker_limit(void) {
    enum { USEFUL_ON_ANY_MACHINE = 4 };
    const settings *values = session_settings();
    size_t allowed = values->sizes[CUFILE_PARAM_EXECUTION_MAX_IO_THREADS];
    if (!values->flags[CUFILE_PARAM_EXECUTION_PARALLEL_IO] || allowed == 0)
        return 1;
    return min_size(allowed, max_size(thread_usable_cores(), USEFUL_ON_ANY_MACHINE));
}

/* Fails only if there is no worker at all. */
static CUfileError_t start_workers(size_t entries) {
    size_t wanted = min_size(worker_limit(), busy_workers + queue.count + entries);
    while (workers < wanted && runner_start(work, NULL) == CUPRIC_OK)
        workers++;
    return workers ? SUCCESS : PASS_ON(CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
}

/* Setting up and destroying */

static CUfileError_t set_up(CUfileBatchHandle_t *batch_idp, unsigned capacity) {
    if (!session_is_open())
        return REFUSE(CU_FILE_INTERNAL_ERROR, "the cuFile driver is not open");
    size_t most = session_settings()->sizes[CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE];
    if (!batch_idp)
        return REFUSE_NULL(batch_idp);
    if (capacity < 1 || capacity > most)
        return REFUSE(CU_FILE_INVALID_VALUE,
                      "a batch has from 1 to %zu entries (properties.io_batchsize), not %u", most, capacity);
    batch *made = calloc(1, sizeof *made + capacity * sizeof *made->entries);
    cupric_status status = made ? map_put(&batches, ++last_handle, (uintptr_t)made) : FAIL_NO_MEMORY();
    if (status != CUPRIC_OK) {
        free(made);
        return result_of(status);
    }
    made->capacity = capacity;
    for (size_t i = 0; i < capacity; i++)
        append(&made->spare, &made->entries[i]);
    *batch_idp = (CUfileBatchHandle_t)last_handle;
    return SUCCESS;
}

CUfileError_t cupric__cuFileBatchIOSetUp(CUfileBatchHandle_t *batch_idp, unsigned nr) {
    session_lock();
    CUfileError_t result = set_up(batch_idp, nr);
    STATS_COUNT(batch_setup_ops, succeeded(result));
    return session_unlock_after(result);
}

/* Another thread may destroy the batch while this one waits. So here and in `collect`, the handle is looked
 * up again after each wait. */
void cupric__cuFileBatchIODestroy(CUfileBatchHandle_t batch_idp) {
    session_lock();
    batch *batch;
    while ((batch = find(batch_idp)) && unfinished(batch))
        session_wait(UINT64_MAX);
    STATS_COUNT(batch_destroy_ops, batch != NULL);
    map_remove(&batches, (uintptr_t)batch_idp);
    free(batch);
    session_unlock();
}

/* Submitting */

static CUfileError_t refuse_entry(unsigned index, const char *reason) {
    return REFUSE(CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR, "entry %u is refused: %s", index, reason);
}

static CUfileError_t check_entry(const CUfileIOParams_t *given, unsigned index) {
    if (given->mode != CUFILE_BATCH)
        return refuse_entry(index, "its mode is not CUFILE_BATCH");
    if (given->opcode != CUFILE_READ && given->opcode != CUFILE_WRITE)
        return refuse_entry(index, "its opcode is unknown");
    if (!registry_file(given->fh))
        return refuse_entry(index, "its file handle is not registered");
    if (!given->u.batch.devPtr_base)
        return refuse_entry(index, "its buffer is null");
    return SUCCESS;
}

static CUfileError_t check_submission(const batch *batch, unsigned count, const CUfileIOParams_t *given,
                                      unsigned flags) {
    if (!batch)
        return refuse_unknown();
    if (!given || flags)
        return REFUSE(CU_FILE_INVALID_VALUE, given ? "the flags must be 0" : "iocbp is null");
    if (count < 1 || count > batch->capacity)
        return REFUSE(CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR, "this batch takes from 1 to %zu entries, not %u",
                      batch->capacity, count);
    if (count > batch->spare.count)
        return REFUSE(CU_FILE_BATCH_FULL,
                      "the batch has room for %zu entries, not %u, until more events are collected",
                      batch->spare.count, count);
    return SUCCESS;
}

static io_request describe(const CUfileIOParams_t *given) {
    return io_describe(given->opcode == CUFILE_WRITE, given->u.batch.devPtr_base, given->u.batch.size,
                       given->u.batch.file_offset, given->u.batch.devPtr_offset);
}

static void enqueue(batch *batch, const CUfileIOParams_t *given, const memory_info *memory) {
    entry *added = take_first(&batch->spare);
    *added = (entry){.batch = batch, .cookie = given->cookie, .status = CUFILE_PENDING};
    added->request = describe(given);
    added->request.memory = *memory;
    io_admit(&added->request, given->fh);
    append(&queue, added);
}

static CUfileError_t submit(batch *batch, unsigned count, const CUfileIOParams_t *given,
                            const memory_info *infos) {
    for (unsigned i = 0; i < count; i++)
        TRY_CUFILE(check_entry(&given[i], i));
    TRY_CUFILE(start_workers(count));
    if (unfinished(batch) == 0)
        batch->busy_since = clock_now();
    for (unsigned i = 0; i < count; i++)
        enqueue(batch, &given[i], &infos[i]);
    return SUCCESS;
}

/* This runs on the caller's thread, because pooled and virtual memory are copied in its current context. */
static void locate_buffers(unsigned count, const CUfileIOParams_t *given, memory_info *infos) {
    for (unsigned i = 0; i < count; i++) {
        bool has_same_base = i > 0 && given[i].u.batch.devPtr_base == given[i - 1].u.batch.devPtr_base;
        io_request request = describe(&given[i]);
        if (has_same_base && !infos[i - 1].is_virtual)
            infos[i] = infos[i - 1];
        else
            engine_locate(&request.transfer, &infos[i]);
    }
}

CUfileError_t cupric__cuFileBatchIOSubmit(CUfileBatchHandle_t batch_idp, unsigned nr, CUfileIOParams_t *iocbp,
                                          unsigned int flags) {
    uint64_t start = clock_now();
    memory_info infos[MAX_BATCH_SIZE];
    CUfileError_t result = LOCKED(check_submission(find(batch_idp), nr, iocbp, flags));
    if (succeeded(result))
        locate_buffers(nr, iocbp, infos);
    session_lock();
    if (succeeded(result) && succeeded(result = check_submission(find(batch_idp), nr, iocbp, flags)))
        result = submit(find(batch_idp), nr, iocbp, infos);
    stats_batch_submitted(succeeded(result) ? nr : 0, clock_now() - start);
    return session_unlock_after(result);
}

/* Collecting */

/* Some callers, cuda.bindings' own tests among them, pass the address of an int as the timeout. Then tv_nsec
 * is garbage, so it is clamped and not refused. */
static uint64_t deadline_after(const struct timespec *timeout) {
    if (!timeout || timeout->tv_sec > INT32_MAX)
        return UINT64_MAX;
    if (timeout->tv_sec < 0)
        return 0;
    uint64_t fraction = timeout->tv_nsec < 0 ? 0 : min_size((size_t)timeout->tv_nsec, SECOND);
    return clock_now() + (uint64_t)timeout->tv_sec * SECOND + fraction;
}

static CUfileIOEvents_t event_for(const entry *entry) {
    int failure = entry->request.failure == CU_FILE_CUDA_DRIVER_ERROR ? EIO : entry->request.failure;
    size_t outcome = failure ? (size_t)(-(ssize_t)failure) : entry->request.done;
    return (CUfileIOEvents_t){entry->cookie, entry->status, entry->status == CUFILE_CANCELED ? 0 : outcome};
}

static CUfileError_t collect(CUfileBatchHandle_t handle, unsigned fewest, unsigned *count,
                             CUfileIOEvents_t *events, uint64_t deadline) {
    batch *batch;
    for (bool has_time = true;
         (batch = find(handle)) && has_time && batch->finished.count < fewest && unfinished(batch);) {
        batch->awaited = min_size(batch->awaited, fewest);
        has_time = session_wait(deadline);
    }
    if (!batch)
        return refuse_unknown();
    *count = (unsigned)min_size(*count, batch->finished.count);
    for (unsigned i = 0; i < *count; i++) {
        entry *reaped = take_first(&batch->finished);
        events[i] = event_for(reaped);
        append(&batch->spare, reaped);
    }
    return SUCCESS;
}

CUfileError_t cupric__cuFileBatchIOGetStatus(CUfileBatchHandle_t batch_idp, unsigned min_nr, unsigned *nr,
                                             CUfileIOEvents_t *iocbp, struct timespec *timeout) {
    if (!nr || !iocbp)
        return nr ? REFUSE_NULL(iocbp) : REFUSE_NULL(nr);
    if (min_nr > *nr)
        return REFUSE(CU_FILE_INVALID_VALUE, "min_nr is %u, but *nr leaves room for %u events", min_nr, *nr);
    return LOCKED(collect(batch_idp, min_nr, nr, iocbp, deadline_after(timeout)));
}

/* Cancelling */

static void cancel_queued(const batch *batch) {
    for (size_t left = queue.count; left > 0; left--) {
        entry *entry = take_first(&queue);
        if (entry->batch == batch)
            finish(entry, CUFILE_CANCELED);
        else
            append(&queue, entry);
    }
}

CUfileError_t cupric__cuFileBatchIOCancel(CUfileBatchHandle_t batch_idp) {
    if (!batch_idp)
        return SUCCESS;
    session_lock();
    const batch *batch = find(batch_idp);
    cancel_queued(batch);
    STATS_COUNT(batch_cancel_ops, batch != NULL);
    return session_unlock_after(batch ? SUCCESS : refuse_unknown());
}

void batch_reset_in_child(void) {
    queue = (entry_list){0};
    workers = busy_workers = 0;
    for (size_t i = 0; i < batches.capacity; i++) {
        batch *batch = (struct batch *)batches.entries[i].value;
        for (size_t at = 0; batch && at < batch->capacity; at++)
            if (batch->entries[at].status == CUFILE_PENDING)
                finish(&batch->entries[at], CUFILE_CANCELED);
    }
}
