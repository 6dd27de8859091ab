#include "file/engine.h"

#include "base/pool.h"
#include "base/thread.h"
#include "file/blocking/driver_backend.h"
#include "file/posix/write_behind.h"
#include "loader/calls.h"

#define MIN_PIECE (256 * KIB)
#define HOST_PIECE (2 * MIB)
#define LONGEST_RUN (32 * MIB)

/* A request is cut into pieces on a grid aligned with the file's blocks, which the threads claim in order. */
typedef struct {
    const transfer *request;
    descriptor file;
    uintptr_t address;
    carrier *carrier; /* for device memory */
    lane *callers_lane;
    write_behind *flusher; /* for a long write */
    unsigned threads;
    size_t piece_size, piece_count, skew;
    atomic_size_t next_piece;

    pthread_mutex_t lock; /* for changing the rest */
    atomic_size_t end;    /* of the leading bytes that nothing has stopped */
    cupric_status status; /* what stopped them */
    saved_error error;
} job;

typedef struct {
    size_t start, size;
} piece;

/* The pieces that a thread has claimed and not yet begun. */
typedef struct {
    size_t next, end;
    bool is_callers;
} run;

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

/* After a failed copy or an interruption there is no telling which pieces arrived, so none is counted. */
static void stop_if_failed(job *job, cupric_status status) {
    if (status != CUPRIC_OK)
        stop_at(job, 0, status);
}

static size_t unclaimed(const job *job) {
    return job->piece_count - min_size(job->next_piece, job->piece_count);
}

/* The kernel reads ahead only for a reader that goes straight on, so a thread claims a run of neighbours.
 * Runs shorten towards the end, so that the threads finish together. */
static bool take_piece(job *job, run *mine, piece *taken) {
    if (mine->is_callers && job->end)
        stop_if_failed(job, interruption_check(job->request->interruption));
    if (mine->next == mine->end) {
        size_t length = min_size(unclaimed(job) / (2 * (size_t)job->threads), LONGEST_RUN / job->piece_size);
        length = max_size(length, 1);
        mine->next = atomic_fetch_add(&job->next_piece, length);
        mine->end = mine->next + length;
    }
    size_t edge = mine->next++ * job->piece_size;
    taken->start = edge ? edge - job->skew : 0;
    if (taken->start >= job->end)
        return false;
    taken->size = min_size(edge + job->piece_size - job->skew, job->request->size) - taken->start;
    return true;
}

/* Moves a piece between the file and host memory, and gives the bytes moved. */
static size_t access_file(job *job, piece piece, char *memory) {
    size_t done;
    off_t offset = job->request->offset + (off_t)piece.start;
    write_behind_announce(job->flusher, offset, piece.size);
    cupric_status status =
        descriptor_move(job->file, job->request->is_write, memory, piece.size, offset, &done);
    if (done < piece.size)
        stop_at(job, piece.start + done, status);
    return done;
}

static void move_in_place(void *argument, bool is_caller) {
    job *job = argument;
    run mine = {.is_callers = is_caller};
    for (piece piece; take_piece(job, &mine, &piece);)
        access_file(job, piece, (char *)(job->address + piece.start));
}

/* A piece sits as far into its slot as it does into its file block, which is what O_DIRECT needs, unless the
 * carrier needs it a few bytes further. */
static char *staging(const job *job, const lane *lane, size_t slot, piece piece) {
    size_t shift = (job->address - job->skew) % job->carrier->congruence;
    return lane->slots[slot] + (piece.start ? 0 : job->skew) + shift;
}

static cupric_status start_copy(job *job, const run *mine, lane *lane, size_t slot, piece piece) {
    if (piece.size == 0)
        return CUPRIC_OK;
    bool is_write = job->request->is_write;
    bool is_more_to_take = mine->next < mine->end || unclaimed(job);
    return job->carrier->start(lane, (lane_copy){.slot = slot,
                                                 .is_to_device = !is_write,
                                                 .is_awaited = is_write || is_more_to_take,
                                                 .device = job->address + piece.start,
                                                 .staged = staging(job, lane, slot, piece),
                                                 .size = piece.size});
}

static cupric_status read_through(job *job, lane *lane) {
    piece piece;
    run mine = {.is_callers = lane == job->callers_lane};
    for (size_t turn = 0; take_piece(job, &mine, &piece); turn++) {
        size_t slot = turn % SLOTS_PER_LANE;
        if (turn >= SLOTS_PER_LANE)
            TRY(job->carrier->wait(lane, slot));
        piece.size = access_file(job, piece, staging(job, lane, slot, piece));
        TRY(start_copy(job, &mine, lane, slot, piece));
    }
    return CUPRIC_OK;
}

/* Starts copying the next piece into a slot. With none left, the piece's size is 0. */
static cupric_status fetch(job *job, run *mine, lane *lane, size_t slot, piece *fetched) {
    if (!take_piece(job, mine, fetched))
        fetched->size = 0;
    return start_copy(job, mine, lane, slot, *fetched);
}

static cupric_status write_through(job *job, lane *lane) {
    piece current, next;
    run mine = {.is_callers = lane == job->callers_lane};
    TRY(fetch(job, &mine, lane, 0, &current));
    for (size_t slot = 0; current.size; slot = (slot + 1) % SLOTS_PER_LANE, current = next) {
        TRY(fetch(job, &mine, lane, (slot + 1) % SLOTS_PER_LANE, &next));
        TRY(job->carrier->wait(lane, slot));
        if (access_file(job, current, staging(job, lane, slot, current)) < current.size)
            break;
    }
    return CUPRIC_OK;
}

static void move_through(job *job, lane *lane) {
    stop_if_failed(job, job->request->is_write ? write_through(job, lane) : read_through(job, lane));
}

/* A worker that cannot get a lane just leaves its share to the others. */
static void move_through_lane(void *argument, bool is_caller) {
    job *job = argument;
    lane *lane;
    if (is_caller) {
        move_through(job, job->callers_lane);
    } else if (unclaimed(job) && job->carrier->acquire(job->carrier, false, &lane) == CUPRIC_OK && lane) {
        move_through(job, lane);
        stop_if_failed(job, job->carrier->release(lane));
    }
}

static cupric_status move_with_carrier(job *job) {
    TRY(job->carrier->acquire(job->carrier, true, &job->callers_lane));
    pool_run(job->threads, move_through_lane, job);
    return job->carrier->release(job->callers_lane);
}

static const engine_limits *limits_of(const transfer *request) {
    static const engine_limits defaults = {ENGINE_THREADS, ENGINE_THREAD_SHARE, ENGINE_PIECE_LIMIT,
                                           ENGINE_PINNED_LIMIT};
    return request->limits.threads ? &request->limits : &defaults;
}

/* Writes take one: they then fail like one pwrite, with nothing written beyond the failure, and most file
 * systems let only one buffered writer in at a time anyway. Callbacks take one so that they run in order. */
unsigned engine_threads_for(const transfer *request) {
    const engine_limits *limits = limits_of(request);
    size_t shares = request->size / limits->thread_share;
    if (request->is_write || request->file.read || shares < 2)
        return 1;
    return (unsigned)min_size(min_size(thread_usable_cores(), limits->threads), shares);
}

static size_t least_piece(const engine_limits *limits) {
    return min_size(min_size(limits->thread_share, limits->piece_limit), MIN_PIECE);
}

bool engine_takes_one_piece(const transfer *request) {
    size_t least = least_piece(limits_of(request)) / DIRECT_BLOCK * DIRECT_BLOCK;
    return request->size <= least - (size_t)request->offset % DIRECT_BLOCK;
}

static size_t largest_piece(const engine_limits *limits, size_t piece_limit) {
    return min_size(piece_limit, limits->piece_limit) / DIRECT_BLOCK * DIRECT_BLOCK;
}

/* Pieces are the largest, or else at least half of the request. An unaligned start adds one. */
size_t engine_most_pieces(const transfer *request, size_t piece_limit) {
    const engine_limits *limits = limits_of(request);
    size_t largest = largest_piece(limits, piece_limit);
    return request->size <= min_size(least_piece(limits), largest) ? 2
                                                                   : max_size(request->size / largest + 2, 3);
}

static void cut_into_pieces(job *job) {
    const transfer *request = job->request;
    const engine_limits *limits = limits_of(request);
    size_t largest = largest_piece(limits, job->carrier ? job->carrier->piece_limit : HOST_PIECE);
    /* A finer grid than the file's is only slower. Gathered requests count on staying one piece. */
    bool follows_file = largest % job->file.block == 0 && !engine_takes_one_piece(request);
    size_t grid = follows_file ? job->file.block : DIRECT_BLOCK;
    job->threads =
        (unsigned)min_size(engine_threads_for(request), job->carrier ? job->carrier->thread_limit : SIZE_MAX);
    size_t even_share = request->size / ((size_t)SLOTS_PER_LANE * job->threads);
    job->piece_size = min_size(round_up(max_size(even_share, least_piece(limits)), grid), largest);
    job->skew = (size_t)request->offset % grid;
    job->piece_count = (job->skew + request->size - 1) / job->piece_size + 1;
}

static cupric_status run_job(const transfer *request, carrier *carrier, size_t *done) {
    job job = {.request = request,
               .address = request->base + request->base_offset,
               .carrier = carrier,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .end = request->size};
    TRY(descriptor_inspect(&request->file, request->is_write, &job.file));
    cut_into_pieces(&job);
    if (request->is_write)
        job.flusher = write_behind_create(job.file, request->offset, request->size);
    if (carrier)
        stop_if_failed(&job, move_with_carrier(&job));
    else
        pool_run(job.threads, move_in_place, &job);
    write_behind_destroy(job.flusher);

    pthread_mutex_destroy(&job.lock);
    *done = job.end;
    if (job.status != CUPRIC_OK)
        error_restore(job.error);
    return job.status;
}

static cupric_status run_with_driver(const transfer *request, const memory_place *place, size_t *done) {
    lane_carrier carrier = lane_carrier_for(place, limits_of(request)->pinned_limit);
    if (!place->context)
        TRY(call_cuDevicePrimaryCtxRetain(&carrier.context, place->device));
    cupric_status status = run_job(request, &carrier.base, done);
    if (!place->context)
        call_cuDevicePrimaryCtxRelease(place->device);
    return status;
}

static cupric_status check_and_run(const transfer *request, const memory_place *place, carrier *carrier,
                                   size_t *done) {
    size_t reach;
    *done = 0;
    if (request->offset < 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the file offset %lld is negative", (long long)request->offset);
    if (request->size > (size_t)(INT64_MAX - request->offset) ||
        __builtin_add_overflow(request->base_offset, request->size, &reach) ||
        reach > UINTPTR_MAX - request->base)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the size %zu is too large for its offset or address",
                    request->size);
    if (request->size == 0)
        return CUPRIC_OK;
    TRY(memory_check_extent(place, request->base, reach));
    if (!place->is_device)
        return run_job(request, NULL, done);
    return carrier ? run_job(request, carrier, done) : run_with_driver(request, place, done);
}

void engine_locate(const transfer *request, memory_place *place) {
    memory_locate(request->base, place);
    memory_measure(place, request->base, request->base_offset, request->size, !request->is_write, ANY_DEVICE);
}

/* Workers use the job on this thread's stack, so the thread must not be cancelled under them. */
cupric_status engine_run(const transfer *request, const memory_place *place, carrier *carrier, size_t *done) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    cupric_status status = check_and_run(request, place, carrier, done);
    pthread_setcancelstate(before, NULL);
    return status;
}
