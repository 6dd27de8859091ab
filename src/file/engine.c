#include "file/engine.h"

#include "base/pool.h"
#include "base/thread.h"
#include "file/posix/write_behind.h"

#define MIN_CHUNK (256 * KIB)
#define HOST_CHUNK (2 * MIB)
#define LONGEST_RUN (32 * MIB)

/* A running request. It is cut into chunks at boundaries that are aligned with the file's blocks, and the
 * threads claim those in order. */
typedef struct {
    const transfer *request;
    descriptor file;
    uintptr_t address;
    copy_backend *backend; /* null for host memory */
    staging_pair *callers_pair;
    write_behind *flusher; /* for a long write */
    unsigned threads;
    size_t chunk_size, chunk_count;
    size_t offset_in_block; /* of the request's first byte; the first chunk is shorter by this */
    atomic_size_t next_chunk;

    pthread_mutex_t lock; /* held while the members below are changed */
    atomic_size_t end;    /* the position in the request of the earliest failure or end of file */
    cupric_status status; /* of that failure */
    saved_error error;
} job;

typedef struct {
    size_t start, size;
} chunk;

/* Consecutive chunks that a thread has claimed and not yet begun. */
typedef struct {
    size_t next, end;
    bool is_callers; /* the thread is the one that made the request, which checks the interruption */
} chunk_run;

/* Records a failure at a position in the request, or with CUPRIC_OK the end of the file. The one at the
 * lowest position decides the result, as it would in one sequential pass. */
static void stop_at(job *job, size_t position, cupric_status status) {
    pthread_mutex_lock(&job->lock);
    if (position < job->end) {
        job->end = position;
        job->status = status;
        error_discard(job->error);
        job->error = status == CUPRIC_OK ? (saved_error){0} : error_save();
    }
    pthread_mutex_unlock(&job->lock);
}

/* After a failed copy or an interruption we cannot know which chunks arrived, so none is counted. */
static void stop_if_failed(job *job, cupric_status status) {
    if (status != CUPRIC_OK)
        stop_at(job, 0, status);
}

static size_t unclaimed(const job *job) {
    return job->chunk_count - min_size(job->next_chunk, job->chunk_count);
}

/* Gives the thread's next chunk, or false if there is none. Linux reads ahead only for sequential reads, so a
 * thread claims a run of consecutive chunks at a time. Runs get shorter towards the end, so that the threads
 * finish together. */
static bool take_chunk(job *job, chunk_run *claimed, chunk *taken) {
    if (claimed->is_callers && job->end)
        stop_if_failed(job, interruption_check(job->request->interruption));
    if (claimed->next == claimed->end) {
        size_t length = min_size(unclaimed(job) / (2 * (size_t)job->threads), LONGEST_RUN / job->chunk_size);
        length = max_size(length, 1);
        claimed->next = atomic_fetch_add(&job->next_chunk, length);
        claimed->end = claimed->next + length;
    }
    size_t boundary = claimed->next++ * job->chunk_size;
    taken->start = boundary ? boundary - job->offset_in_block : 0;
    if (taken->start >= job->end)
        return false;
    taken->size =
        min_size(boundary + job->chunk_size - job->offset_in_block, job->request->size) - taken->start;
    return true;
}

/* Moves a chunk between the file and host memory, and gives the bytes moved. */
static size_t access_file(job *job, chunk chunk, char *memory) {
    size_t done;
    off_t offset = job->request->offset + (off_t)chunk.start;
    write_behind_announce(job->flusher, offset, chunk.size);
    cupric_status status =
        descriptor_move(job->file, job->request->is_write, memory, chunk.size, offset, &done);
    if (done < chunk.size)
        stop_at(job, chunk.start + done, status);
    return done;
}

static void move_in_place(void *argument, bool is_caller) {
    job *job = argument;
    chunk_run claimed = {.is_callers = is_caller};
    for (chunk chunk; take_chunk(job, &claimed, &chunk);)
        access_file(job, chunk, (char *)(job->address + chunk.start));
}

/* Where a chunk goes in its staging buffer. It begins as far into the buffer as it does into its file block,
 * so that O_DIRECT can use the buffer directly. A back end's copy_alignment may shift it a few bytes
 * further. */
static char *staged_address(const job *job, const staging_pair *pair, size_t buffer, chunk chunk) {
    size_t shift = (job->address - job->offset_in_block) % job->backend->copy_alignment;
    return pair->buffers[buffer] + (chunk.start ? 0 : job->offset_in_block) + shift;
}

static cupric_status start_copy(job *job, const chunk_run *claimed, staging_pair *pair, size_t buffer,
                                chunk chunk) {
    if (chunk.size == 0)
        return CUPRIC_OK;
    bool is_write = job->request->is_write;
    bool is_more_to_take = claimed->next < claimed->end || unclaimed(job);
    return job->backend->start(pair, (staged_copy){.buffer = buffer,
                                                   .is_to_device = !is_write,
                                                   .is_awaited = is_write || is_more_to_take,
                                                   .device = job->address + chunk.start,
                                                   .staged = staged_address(job, pair, buffer, chunk),
                                                   .size = chunk.size});
}

static cupric_status read_staged(job *job, staging_pair *pair) {
    chunk chunk;
    chunk_run claimed = {.is_callers = pair == job->callers_pair};
    for (size_t turn = 0; take_chunk(job, &claimed, &chunk); turn++) {
        size_t buffer = turn % BUFFERS_PER_PAIR;
        if (turn >= BUFFERS_PER_PAIR)
            TRY(job->backend->wait(pair, buffer));
        chunk.size = access_file(job, chunk, staged_address(job, pair, buffer, chunk));
        TRY(start_copy(job, &claimed, pair, buffer, chunk));
    }
    return CUPRIC_OK;
}

/* Starts copying the next chunk from the device into a buffer. With none left, the chunk's size is 0. */
static cupric_status start_next_copy(job *job, chunk_run *claimed, staging_pair *pair, size_t buffer,
                                     chunk *fetched) {
    if (!take_chunk(job, claimed, fetched))
        fetched->size = 0;
    return start_copy(job, claimed, pair, buffer, *fetched);
}

static cupric_status write_staged(job *job, staging_pair *pair) {
    chunk current, next;
    chunk_run claimed = {.is_callers = pair == job->callers_pair};
    TRY(start_next_copy(job, &claimed, pair, 0, &current));
    for (size_t buffer = 0; current.size; buffer = (buffer + 1) % BUFFERS_PER_PAIR, current = next) {
        TRY(start_next_copy(job, &claimed, pair, (buffer + 1) % BUFFERS_PER_PAIR, &next));
        TRY(job->backend->wait(pair, buffer));
        if (access_file(job, current, staged_address(job, pair, buffer, current)) < current.size)
            break;
    }
    return CUPRIC_OK;
}

static void move_through_pair(job *job, staging_pair *pair) {
    stop_if_failed(job, job->request->is_write ? write_staged(job, pair) : read_staged(job, pair));
}

/* Each thread's task for device memory. A worker that cannot get staging buffers leaves its chunks to the
 * other threads. */
static void move_staged(void *argument, bool is_caller) {
    job *job = argument;
    staging_pair *pair;
    if (is_caller) {
        move_through_pair(job, job->callers_pair);
    } else if (unclaimed(job) && job->backend->acquire(job->backend, false, &pair) == CUPRIC_OK && pair) {
        move_through_pair(job, pair);
        stop_if_failed(job, job->backend->release(pair));
    }
}

static cupric_status move_with_backend(job *job) {
    TRY(job->backend->acquire(job->backend, true, &job->callers_pair));
    pool_run(job->threads, move_staged, job);
    return job->backend->release(job->callers_pair);
}

const engine_limits *engine_limits_of(const transfer *request) {
    static const engine_limits defaults = {ENGINE_THREADS, ENGINE_BYTES_PER_THREAD, ENGINE_CHUNK_LIMIT,
                                           ENGINE_PINNED_LIMIT};
    return request->limits.threads ? &request->limits : &defaults;
}

/* A write gets one thread: it then fails like one pwrite, with nothing written beyond the failure, and most
 * file systems admit only one buffered writer at a time anyway. A file with a read callback gets one, so that
 * the calls come in order. */
unsigned engine_threads_for(const transfer *request) {
    const engine_limits *limits = engine_limits_of(request);
    size_t shares = request->size / limits->bytes_per_thread;
    if (request->is_write || request->file.read || shares < 2)
        return 1;
    return (unsigned)min_size(min_size(thread_usable_cores(), limits->threads), shares);
}

static size_t least_chunk(const engine_limits *limits) {
    return min_size(min_size(limits->bytes_per_thread, limits->chunk_limit), MIN_CHUNK);
}

bool engine_takes_one_chunk(const transfer *request) {
    size_t least = least_chunk(engine_limits_of(request)) / DIRECT_BLOCK * DIRECT_BLOCK;
    return request->size <= least - (size_t)request->offset % DIRECT_BLOCK;
}

static size_t largest_chunk(const engine_limits *limits, size_t chunk_limit) {
    return min_size(chunk_limit, limits->chunk_limit) / DIRECT_BLOCK * DIRECT_BLOCK;
}

/* cut_into_chunks makes chunks either of the largest size or of at least half the request. An unaligned start
 * adds one chunk. */
size_t engine_most_chunks(const transfer *request, size_t chunk_limit) {
    const engine_limits *limits = engine_limits_of(request);
    size_t largest = largest_chunk(limits, chunk_limit);
    return request->size <= min_size(least_chunk(limits), largest) ? 2
                                                                   : max_size(request->size / largest + 2, 3);
}

static void cut_into_chunks(job *job) {
    const transfer *request = job->request;
    const engine_limits *limits = engine_limits_of(request);
    size_t largest = largest_chunk(limits, job->backend ? job->backend->chunk_limit : HOST_CHUNK);
    /* Chunks that are not aligned with the file's own blocks are correct, only slower. That is accepted for a
     * small request, because gather.c relies on its staying one chunk. */
    bool follows_file = largest % job->file.block == 0 && !engine_takes_one_chunk(request);
    size_t grid = follows_file ? job->file.block : DIRECT_BLOCK;
    job->threads =
        (unsigned)min_size(engine_threads_for(request), job->backend ? job->backend->thread_limit : SIZE_MAX);
    size_t even_share = request->size / ((size_t)BUFFERS_PER_PAIR * job->threads);
    job->chunk_size = min_size(round_up(max_size(even_share, least_chunk(limits)), grid), largest);
    job->offset_in_block = (size_t)request->offset % grid;
    job->chunk_count = (job->offset_in_block + request->size - 1) / job->chunk_size + 1;
}

static cupric_status run_job(const transfer *request, copy_backend *backend, size_t *done) {
    job job = {.request = request,
               .address = request->base + request->base_offset,
               .backend = backend,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .end = request->size};
    TRY(descriptor_inspect(&request->file, request->is_write, &job.file));
    cut_into_chunks(&job);
    if (request->is_write)
        job.flusher = write_behind_create(job.file, request->offset, request->size);
    if (backend)
        stop_if_failed(&job, move_with_backend(&job));
    else
        pool_run(job.threads, move_in_place, &job);
    write_behind_destroy(job.flusher);

    pthread_mutex_destroy(&job.lock);
    *done = job.end;
    if (job.status != CUPRIC_OK)
        error_restore(job.error);
    return job.status;
}

cupric_status engine_check(const transfer *request, const memory_info *memory) {
    size_t reach;
    if (request->offset < 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the file offset %lld is negative", (long long)request->offset);
    if (request->size > (size_t)(INT64_MAX - request->offset) ||
        __builtin_add_overflow(request->base_offset, request->size, &reach) ||
        reach > UINTPTR_MAX - request->base)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the size %zu is too large for its offset or address",
                    request->size);
    if (request->size == 0)
        return CUPRIC_OK;
    return memory_check_extent(memory, request->base, reach);
}

void engine_locate(const transfer *request, memory_info *memory) {
    memory_locate(request->base, memory);
    memory_measure(memory, request->base, request->base_offset, request->size, !request->is_write,
                   ANY_DEVICE);
}

cupric_status engine_run(const transfer *request, const memory_info *memory, copy_backend *backend,
                         size_t *done) {
    *done = 0;
    /* Workers use the job on this thread's stack, so the thread must not be cancelled while they run. */
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    cupric_status status = engine_check(request, memory);
    if (status == CUPRIC_OK && request->size)
        status = run_job(request, memory->is_device ? backend : NULL, done);
    pthread_setcancelstate(before, NULL);
    return status;
}
