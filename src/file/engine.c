#include "file/engine.h"

#include "base/pool.h"
#include "base/thread.h"
#include "file/descriptor.h"
#include "file/lane.h"
#include "file/memory.h"
#include "loader/context.h"

#define MAX_READERS 16
#define MIN_PIECE (256 * KIB)

/* A request is cut into pieces on a grid aligned with the file's blocks, and each thread claims the next one.
 */
typedef struct {
    const transfer *request;
    descriptor file;
    uintptr_t address;
    CUcontext context; /* for device memory */
    size_t piece_size, skew;
    atomic_size_t next_piece;

    pthread_mutex_t lock; /* for changing the rest */
    atomic_size_t end;    /* of the leading bytes that nothing has stopped */
    cupric_status status; /* what stopped them */
    saved_error error;
} job;

typedef struct {
    size_t start, size;
} piece;

static bool claim(job *job, piece *claimed) {
    size_t edge = atomic_fetch_add(&job->next_piece, 1) * job->piece_size;
    claimed->start = edge ? edge - job->skew : 0;
    if (claimed->start >= job->end)
        return false;
    claimed->size = min_size(edge + job->piece_size - job->skew, job->request->size) - claimed->start;
    return true;
}

/* The earliest stop wins, as it would in one sequential pass. CUPRIC_OK stands for the end of the file. */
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

/* Moves a piece between the file and host memory, and gives the bytes moved. */
static size_t access_file(job *job, piece piece, char *memory) {
    size_t done;
    off_t offset = job->request->offset + (off_t)piece.start;
    cupric_status status = job->request->is_write
                               ? descriptor_write(job->file, memory, piece.size, offset, &done)
                               : descriptor_read(job->file, memory, piece.size, offset, &done);
    if (done < piece.size)
        stop_at(job, piece.start + done, status);
    return done;
}

static void move_in_place(void *argument, bool is_caller) {
    (void)is_caller;
    job *job = argument;
    for (piece piece; claim(job, &piece);)
        access_file(job, piece, (char *)(job->address + piece.start));
}

/* A piece sits as far into its slot as it does into its file block, which is what O_DIRECT needs. */
static char *staging(const job *job, const lane *lane, size_t slot, piece piece) {
    return lane->slots + slot * SLOT_SIZE + (piece.start ? 0 : job->skew);
}

static cupric_status read_through(job *job, const lane *lane) {
    piece piece;
    for (size_t turn = 0; claim(job, &piece); turn++) {
        size_t slot = turn % SLOTS_PER_LANE;
        if (turn >= SLOTS_PER_LANE)
            TRY(call_cuEventSynchronize(lane->copied[slot]));
        char *memory = staging(job, lane, slot, piece);
        size_t got = access_file(job, piece, memory);
        if (got)
            TRY(call_cuMemcpyHtoDAsync(job->address + piece.start, memory, got, lane->stream));
        TRY(call_cuEventRecord(lane->copied[slot], lane->stream));
    }
    return CUPRIC_OK;
}

/* Starts copying the next piece into a slot. With none left, the piece's size is 0. */
static cupric_status fetch(job *job, const lane *lane, size_t slot, piece *fetched) {
    if (!claim(job, fetched)) {
        fetched->size = 0;
        return CUPRIC_OK;
    }
    TRY(call_cuMemcpyDtoHAsync(staging(job, lane, slot, *fetched), job->address + fetched->start,
                               fetched->size, lane->stream));
    return call_cuEventRecord(lane->copied[slot], lane->stream);
}

static cupric_status write_through(job *job, const lane *lane) {
    piece current, next;
    TRY(fetch(job, lane, 0, &current));
    for (size_t slot = 0; current.size; slot = (slot + 1) % SLOTS_PER_LANE, current = next) {
        TRY(fetch(job, lane, (slot + 1) % SLOTS_PER_LANE, &next));
        TRY(call_cuEventSynchronize(lane->copied[slot]));
        if (access_file(job, current, staging(job, lane, slot, current)) < current.size)
            break;
    }
    return CUPRIC_OK;
}

/* When a copy fails there is no telling which earlier ones arrived, so none is counted. */
static void stop_if_failed(job *job, cupric_status status) {
    if (status != CUPRIC_OK)
        stop_at(job, 0, status);
}

static void move_through_lane(void *argument, bool is_caller) {
    job *job = argument;
    lane *lane = NULL;
    cupric_status status = call_cuCtxPushCurrent(job->context);
    if (status == CUPRIC_OK) {
        status = lane_acquire(job->context, is_caller, &lane);
        if (lane) {
            stop_if_failed(job, job->request->is_write ? write_through(job, lane) : read_through(job, lane));
            stop_if_failed(job, call_cuStreamSynchronize(lane->stream));
            lane_release(lane);
        }
        context_pop();
    }
    /* A worker that could not get a lane just leaves its share to the others. */
    if (is_caller)
        stop_if_failed(job, status);
}

/* Sets the piece size and gives the number of threads. Writes take one: they then fail like one pwrite, with
 * nothing written beyond the failure, and most file systems let only one buffered writer in at a time anyway.
 */
static unsigned plan(job *job) {
    size_t size = job->request->size;
    size_t threads = job->request->is_write ? 1 : min_size(thread_usable_cores(), MAX_READERS);
    size_t even_share = round_up(size / (SLOTS_PER_LANE * threads), DIRECT_BLOCK);
    job->piece_size = min_size(max_size(even_share, MIN_PIECE), SLOT_SIZE);
    job->skew = (size_t)job->request->offset % DIRECT_BLOCK;
    return (unsigned)min_size(threads, max_size(size / job->piece_size, 1));
}

static cupric_status run(const transfer *request, size_t *done) {
    size_t extent;
    *done = 0;
    if (request->offset < 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the file offset %lld is negative", (long long)request->offset);
    if (request->size > (size_t)(INT64_MAX - request->offset) ||
        __builtin_add_overflow(request->base_offset, request->size, &extent) ||
        extent > UINTPTR_MAX - request->base)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the size %zu is too large for its offset or address",
                    request->size);
    if (request->size == 0)
        return CUPRIC_OK;

    job job = {.request = request, .lock = PTHREAD_MUTEX_INITIALIZER, .end = request->size};
    memory_place place;
    TRY(descriptor_inspect(request->fd, &job.file));
    TRY(memory_locate(request->base, extent, &place));
    TRY(memory_retain_context(&place));
    job.address = request->base + request->base_offset;
    job.context = place.context;
    pool_run(plan(&job), place.is_device ? move_through_lane : move_in_place, &job);
    memory_release_context(&place);

    pthread_mutex_destroy(&job.lock);
    *done = job.end;
    if (job.status != CUPRIC_OK)
        error_restore(job.error);
    return job.status;
}

/* Workers use the job on this thread's stack, so the thread must not be cancelled under them. */
cupric_status engine_run(const transfer *request, size_t *done) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    cupric_status status = run(request, done);
    pthread_setcancelstate(before, NULL);
    return status;
}
