/* Batches. All share one queue of entries, which background threads serve for as long as it has any. */
#include "file/cufile/batch.h"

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
static size_t servers, busy_servers;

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

/* Serving */

static void finish(entry *entry, CUfileStatus_t status) {
    batch *batch = entry->batch;
    entry->status = status;
    append(&batch->finished, entry);
    if (status != CUFILE_CANCELED)
        stats_batch_entry(&entry->request);
    registry_end_transfer(entry->request.file);
    if (unfinished(batch) == 0)
        stats_batch_completed(session_now() - batch->busy_since);
    if (unfinished(batch) == 0 || batch->finished.count >= batch->awaited) {
        batch->awaited = SIZE_MAX;
        session_wake();
    }
}

static size_t room_for(const entry *entry) {
    return gather_room_for(&entry->request.transfer, &entry->request.place);
}

/* One entry, or this server's part of the small reads at the head of the queue. */
static entry_list take_share(void) {
    enum { MOST_THAT_END_TOGETHER = 8 };
    size_t idle = servers - busy_servers,
           most = min_size((queue.count + idle - 1) / idle, MOST_THAT_END_TOGETHER);
    size_t used = room_for(queue.first);
    entry_list share = {0};
    append(&share, take_first(&queue));
    while (used && share.count < most && room_for(queue.first) &&
           queue.first->request.place.context == share.first->request.place.context &&
           (used += room_for(queue.first)) <= GATHER_ROOM)
        append(&share, take_first(&queue));
    return share;
}

static void run_share(entry *first) {
    gatherer gatherer;
    bool gathers =
        first->next && gather_begin(&gatherer, &first->request.transfer, &first->request.place) == CUPRIC_OK;
    for (entry *entry = first; entry; entry = entry->next) {
        io_request *request = &entry->request;
        io_run(request, gathers ? gather_next(&gatherer, &request->transfer, &request->place) : NULL);
    }
    if (gathers && gather_end(&gatherer) != CUPRIC_OK) {
        log_failure(CU_FILE_CUDA_DRIVER_ERROR);
        for (entry *entry = first; entry; entry = entry->next)
            entry->request.failure = CU_FILE_CUDA_DRIVER_ERROR;
    }
}

static void serve(void *unused) {
    (void)unused;
    session_lock();
    while (queue.count) {
        entry_list share = take_share();
        busy_servers++;
        session_unlock();
        run_share(share.first);
        session_lock();
        busy_servers--;
        for (entry *entry; (entry = take_first(&share));)
            finish(entry, entry->request.failure ? CUFILE_FAILED : CUFILE_COMPLETE);
    }
    servers--;
    session_unlock();
}

/* A few even on one core, since they wait for the disk. */
static size_t server_limit(void) {
    enum { USEFUL_ON_ANY_MACHINE = 4 };
    const settings *values = session_settings();
    size_t allowed = values->sizes[CUFILE_PARAM_EXECUTION_MAX_IO_THREADS];
    if (!values->flags[CUFILE_PARAM_EXECUTION_PARALLEL_IO] || allowed == 0)
        return 1;
    return min_size(allowed, max_size(thread_usable_cores(), USEFUL_ON_ANY_MACHINE));
}

/* Fails only if nobody would serve the entries. */
static CUfileError_t start_servers(size_t entries) {
    size_t wanted = min_size(server_limit(), busy_servers + queue.count + entries);
    while (servers < wanted && runner_start(serve, NULL) == CUPRIC_OK)
        servers++;
    return servers ? SUCCESS : PASS_ON(CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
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

/* Another thread may destroy the batch while this one sleeps, so here and below it is found anew each time.
 */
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

static CUfileError_t check_entry(const CUfileIOParams_t *given, unsigned index) {
    const char *flaw = given->mode != CUFILE_BATCH ? "its mode is not CUFILE_BATCH"
                       : given->opcode != CUFILE_READ && given->opcode != CUFILE_WRITE
                           ? "its opcode is unknown"
                       : !registry_file(given->fh)   ? "its file handle is not registered"
                       : !given->u.batch.devPtr_base ? "its buffer is null"
                                                     : NULL;
    return flaw ? REFUSE(CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR, "entry %u is refused: %s", index, flaw)
                : SUCCESS;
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

static void enqueue(batch *batch, const CUfileIOParams_t *given, const memory_place *place) {
    entry *added = take_first(&batch->spare);
    *added = (entry){.batch = batch, .cookie = given->cookie, .status = CUFILE_PENDING};
    added->request = describe(given);
    added->request.place = *place;
    io_admit(&added->request, given->fh);
    append(&queue, added);
}

static CUfileError_t submit(batch *batch, unsigned count, const CUfileIOParams_t *given,
                            const memory_place *places) {
    for (unsigned i = 0; i < count; i++)
        TRY_CUFILE(check_entry(&given[i], i));
    TRY_CUFILE(start_servers(count));
    if (unfinished(batch) == 0)
        batch->busy_since = session_now();
    for (unsigned i = 0; i < count; i++)
        enqueue(batch, &given[i], &places[i]);
    return SUCCESS;
}

/* On the caller's thread, whose context serves memory that has none. */
static void locate_buffers(unsigned count, const CUfileIOParams_t *given, memory_place *places) {
    for (unsigned i = 0; i < count; i++) {
        bool has_same_base = i > 0 && given[i].u.batch.devPtr_base == given[i - 1].u.batch.devPtr_base;
        io_request request = describe(&given[i]);
        if (has_same_base && !places[i - 1].is_virtual)
            places[i] = places[i - 1];
        else
            engine_locate(&request.transfer, &places[i]);
    }
}

CUfileError_t cupric__cuFileBatchIOSubmit(CUfileBatchHandle_t batch_idp, unsigned nr, CUfileIOParams_t *iocbp,
                                          unsigned int flags) {
    uint64_t start = session_now();
    memory_place places[MAX_BATCH_SIZE];
    CUfileError_t result = LOCKED(check_submission(find(batch_idp), nr, iocbp, flags));
    if (succeeded(result))
        locate_buffers(nr, iocbp, places);
    session_lock();
    if (succeeded(result) && succeeded(result = check_submission(find(batch_idp), nr, iocbp, flags)))
        result = submit(find(batch_idp), nr, iocbp, places);
    stats_batch_submitted(succeeded(result) ? nr : 0, session_now() - start);
    return session_unlock_after(result);
}

/* Collecting */

/* cuda.bindings' own tests pass the address of an int, so the nanoseconds may be anything. */
static uint64_t deadline_after(const struct timespec *timeout) {
    enum { SECOND = 1000000000 };
    if (!timeout || timeout->tv_sec > INT32_MAX)
        return UINT64_MAX;
    if (timeout->tv_sec < 0)
        return 0;
    uint64_t fraction = timeout->tv_nsec < 0 ? 0 : min_size((size_t)timeout->tv_nsec, SECOND);
    return session_now() + (uint64_t)timeout->tv_sec * SECOND + fraction;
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
    servers = busy_servers = 0;
    for (size_t i = 0; i < batches.capacity; i++) {
        batch *batch = (struct batch *)batches.entries[i].value;
        for (size_t at = 0; batch && at < batch->capacity; at++)
            if (batch->entries[at].status == CUFILE_PENDING)
                finish(&batch->entries[at], CUFILE_CANCELED);
    }
}
