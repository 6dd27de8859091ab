#include "file/lane.h"

#include "base/thread.h"
#include "base/util.h"
#include "file/pinned.h"
#include "file/relaxed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define LANE_SIZE (SLOTS_PER_LANE * LANE_SLOT)

typedef struct stream_lane {
    lane base;
    struct stream_lane *next;
    CUcontext context;
    CUstream stream;
    CUevent copied[SLOTS_PER_LANE];
    char *memory;
    lane_carrier *carrier;
    CUstreamCaptureMode holders_mode;
} stream_lane;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static stream_lane *idle;
static size_t lane_count; /* idle, busy or being made */
static atomic_size_t busy_count;

static void destroy_driver_objects(stream_lane *lane) {
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        if (lane->copied[i])
            call_cuEventDestroy(lane->copied[i]);
    if (lane->stream)
        call_cuStreamDestroy(lane->stream);
    call_cuMemHostUnregister(lane->memory);
}

static void destroy(stream_lane *lane) {
    if (lane->memory) {
        if (pinned_is_registered(lane->memory))
            CLEAN_UP_IN(lane->context, destroy_driver_objects(lane));
        pinned_unmap(lane->memory, LANE_SIZE);
    }
    free(lane);
}

static cupric_status set_up(stream_lane *lane) {
    TRY(pinned_create(LANE_SIZE, 0, &lane->memory));
    TRY(call_cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    for (size_t i = 0; i < SLOTS_PER_LANE; i++) {
        lane->base.slots[i] = lane->memory + i * LANE_SLOT;
        TRY(call_cuEventCreate(&lane->copied[i], CU_EVENT_DISABLE_TIMING));
    }
    return CUPRIC_OK;
}

static cupric_status create(CUcontext context, lane **created) {
    stream_lane *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->context = context;
    cupric_status status = set_up(made);
    if (status == CUPRIC_OK)
        *created = &made->base;
    else
        destroy(made);
    return status;
}

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&released, NULL);
    idle = NULL;
    lane_count = 0;
    busy_count = 0;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    thread_lock(&lock);
}

static void forget_one(void) {
    enter();
    lane_count--;
    pthread_cond_signal(&released);
    pthread_mutex_unlock(&lock);
}

/* Takes a place among the lanes: an idle one of this context, else an empty place, else another context's. */
static bool take_place(const lane_carrier *carrier, stream_lane **occupant) {
    stream_lane **link = &idle;
    while (*link && (*link)->context != carrier->context)
        link = &(*link)->next;
    if (!*link && lane_count < max_size(carrier->pinned_limit / LANE_SIZE, 1)) {
        lane_count++;
        return true;
    }
    if (!*link)
        link = &idle;
    if ((*occupant = *link))
        *link = (*link)->next;
    return *occupant != NULL;
}

static cupric_status take_lane(const lane_carrier *carrier, bool may_wait, lane **taken) {
    stream_lane *occupant = NULL;
    bool has_place;
    enter();
    while (!(has_place = take_place(carrier, &occupant)) && may_wait)
        pthread_cond_wait(&released, &lock);
    pthread_mutex_unlock(&lock);
    if (!has_place)
        return CUPRIC_OK;

    if (occupant && occupant->context == carrier->context && pinned_is_registered(occupant->memory)) {
        *taken = &occupant->base;
        return CUPRIC_OK;
    }
    if (occupant)
        destroy(occupant);
    cupric_status status = create(carrier->context, taken);
    if (status != CUPRIC_OK)
        forget_one();
    return status;
}

/* The context is current for as long as the thread has the lane. */
static cupric_status acquire(carrier *base, bool is_first, lane **acquired) {
    lane_carrier *carrier = (lane_carrier *)base;
    *acquired = NULL;
    CUstreamCaptureMode mode;
    TRY(relaxed_enter(carrier->context, &mode));
    cupric_status status = take_lane(carrier, is_first, acquired);
    stream_lane *lane = (stream_lane *)*acquired;
    if (!lane)
        return relaxed_leave(mode, status);
    busy_count++;
    lane->carrier = carrier;
    lane->holders_mode = mode;
    if (is_first)
        carrier->first = lane;
    return CUPRIC_OK;
}

/* The bus reads at half its speed from the private cache of the core that has just written. A large piece has
 * mostly left that already, and pushing it out takes as long as filling it, so this pays only for small
 * pieces, and when there are threads enough to keep the bus waiting. */
static void push_to_shared_cache(const char *memory, size_t size) {
#ifdef __x86_64__
    enum { CACHE_LINE = 64, LARGEST_PIECE = 512 * KIB, FEWEST_LANES = 8 };
    if (size > LARGEST_PIECE || busy_count < FEWEST_LANES)
        return;
    /* A processor without this instruction takes it for a no-op. */
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __asm__ volatile("cldemote %0" : : "m"(memory[at]));
#else
    (void)memory, (void)size;
#endif
}

static cupric_status start(lane *base, lane_copy copy) {
    const stream_lane *lane = (stream_lane *)base;
    CUstream stream = lane->carrier->first->stream;
    if (copy.is_to_device)
        push_to_shared_cache(copy.staged, copy.size);
    TRY(copy.is_to_device ? call_cuMemcpyHtoDAsync(copy.device, copy.staged, copy.size, stream)
                          : call_cuMemcpyDtoHAsync(copy.staged, copy.device, copy.size, stream));
    return copy.is_awaited ? call_cuEventRecord(lane->copied[copy.slot], stream) : CUPRIC_OK;
}

static cupric_status wait_for_slot(lane *base, size_t slot) {
    return call_cuEventSynchronize(((stream_lane *)base)->copied[slot]);
}

static void make_idle(stream_lane *list) {
    enter();
    for (stream_lane *lane; (lane = list);) {
        list = lane->next;
        lane->next = idle;
        idle = lane;
        pthread_cond_signal(&released);
    }
    pthread_mutex_unlock(&lock);
}

static cupric_status release(lane *base) {
    stream_lane *lane = (stream_lane *)base;
    lane_carrier *carrier = lane->carrier;
    lane->next = atomic_exchange(&carrier->parked, lane);
    busy_count--;
    if (lane != carrier->first)
        return relaxed_leave(lane->holders_mode, CUPRIC_OK);
    cupric_status status = relaxed_leave(lane->holders_mode, call_cuStreamSynchronize(lane->stream));
    make_idle(lane);
    return status;
}

lane_carrier lane_carrier_for(CUcontext context, size_t pinned_limit) {
    return (lane_carrier){.base = {LANE_SLOT, 1, acquire, start, wait_for_slot, release},
                          .context = context,
                          .pinned_limit = pinned_limit};
}

void lane_trim(void) {
    enter();
    stream_lane *next = idle;
    idle = NULL;
    pthread_mutex_unlock(&lock);
    for (stream_lane *lane; (lane = next);) {
        next = lane->next;
        destroy(lane);
        forget_one();
    }
}
