#include "file/blocking/driver_backend.h"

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
    struct stream_lane *next_of_all;
    struct stream_lane *next; /* in a list of its holder's */
    bool is_idle;
    CUcontext context;
    CUstream stream;
    CUevent copied[SLOTS_PER_LANE];
    pinned staging;
    lane_carrier *carrier;
    capture_guard holders_guard;
} stream_lane;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static stream_lane *lanes; /* idle, busy or being made */
static atomic_size_t busy_count;
static _Thread_local unsigned held_by_thread;

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&released, NULL);
    lanes = NULL;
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

static void make_idle(stream_lane *list) {
    enter();
    for (stream_lane *lane = list; lane; lane = lane->next)
        lane->is_idle = true;
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&lock);
}

static void destroy_driver_objects(void *argument) {
    const stream_lane *lane = argument;
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        if (lane->copied[i])
            call_cuEventDestroy(lane->copied[i]);
    if (lane->stream)
        call_cuStreamDestroy(lane->stream);
}

static void forget(stream_lane *lane) {
    enter();
    stream_lane **link = &lanes;
    while (*link != lane)
        link = &(*link)->next_of_all;
    *link = lane->next_of_all;
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&lock);
    free(lane);
}

/* Destroys a busy lane of the current context. */
static void discard(stream_lane *lane) {
    pinned_destroy(&lane->staging, destroy_driver_objects, lane);
    forget(lane);
}

static void discard_idle(bool spares_the_living) {
    stream_lane *chosen = NULL;
    enter();
    for (stream_lane *lane = lanes; lane; lane = lane->next_of_all) {
        if (lane->is_idle && !(spares_the_living && pinned_is_alive(&lane->staging))) {
            lane->is_idle = false;
            lane->next = chosen;
            chosen = lane;
        }
    }
    pthread_mutex_unlock(&lock);
    for (stream_lane *lane; (lane = chosen);) {
        chosen = lane->next;
        lane->next = NULL;
        if (pinned_destroy(&lane->staging, destroy_driver_objects, lane))
            forget(lane);
        else
            make_idle(lane);
    }
}

static cupric_status set_up(stream_lane *lane) {
    discard_idle(true);
    TRY(pinned_create(lane->context, LANE_SIZE, false, &lane->staging));
    TRY(call_cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    for (size_t i = 0; i < SLOTS_PER_LANE; i++) {
        lane->base.slots[i] = lane->staging.memory + i * LANE_SLOT;
        TRY(call_cuEventCreate(&lane->copied[i], CU_EVENT_DISABLE_TIMING));
    }
    return CUPRIC_OK;
}

/* With the lock. Gives an idle lane of the carrier's context, or else an empty one, or null at the limit. It
 * never takes another context's: the program may be destroying that. */
static cupric_status claim(const lane_carrier *carrier, stream_lane **claimed) {
    size_t count = 0;
    stream_lane **link = &lanes;
    for (; (*claimed = *link); link = &(*link)->next_of_all) {
        if ((*link)->context == carrier->context && (*link)->is_idle) {
            (*link)->is_idle = false;
            return CUPRIC_OK;
        }
        count += (*link)->context == carrier->context;
    }
    /* A signal's handler may start a transfer inside another, and must not wait for that one's lanes. */
    if (count >= max_size(carrier->pinned_limit / LANE_SIZE, 1) && !held_by_thread)
        return CUPRIC_OK;
    if (!(*claimed = *link = calloc(1, sizeof **link)))
        return FAIL_NO_MEMORY();
    (*link)->context = carrier->context;
    return CUPRIC_OK;
}

static cupric_status take_lane(const lane_carrier *carrier, bool may_wait, lane **taken) {
    for (;;) {
        stream_lane *lane;
        cupric_status status;
        enter();
        while ((status = claim(carrier, &lane)) == CUPRIC_OK && !lane && may_wait)
            pthread_cond_wait(&released, &lock);
        pthread_mutex_unlock(&lock);
        if (!lane)
            return status;
        bool is_new = !lane->staging.memory;
        if (is_new ? (status = set_up(lane)) == CUPRIC_OK : pinned_is_alive(&lane->staging)) {
            *taken = &lane->base;
            return CUPRIC_OK;
        }
        /* If it is not new, it is left from an earlier context that had the same handle. */
        discard(lane);
        TRY(status);
    }
}

/* The context is current for as long as the thread has the lane. */
static cupric_status acquire(carrier *base, bool is_first, lane **acquired) {
    lane_carrier *carrier = (lane_carrier *)base;
    *acquired = NULL;
    capture_guard guard;
    TRY(relaxed_enter(carrier->context, &guard));
    cupric_status status = take_lane(carrier, is_first, acquired);
    stream_lane *lane = (stream_lane *)*acquired;
    if (!lane)
        return relaxed_leave(guard, status);
    busy_count++;
    held_by_thread++;
    lane->carrier = carrier;
    lane->holders_guard = guard;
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

static cupric_status queue_copy(lane_copy copy, CUstream stream) {
    return copy.is_to_device ? call_cuMemcpyHtoDAsync(copy.device, copy.staged, copy.size, stream)
                             : call_cuMemcpyDtoHAsync(copy.staged, copy.device, copy.size, stream);
}

/* Driver 580 crashes in a copy that runs from one kind of host mapping into another. */
static cupric_status queue_copy_for_each_mapping(lane_copy copy, CUstream stream) {
    for (size_t left = copy.size; left; left -= copy.size) {
        copy.size = memory_within_mapping(copy.device, left);
        TRY(queue_copy(copy, stream));
        copy.device += copy.size;
        copy.staged += copy.size;
    }
    return CUPRIC_OK;
}

static cupric_status start(lane *base, lane_copy copy) {
    const stream_lane *lane = (stream_lane *)base;
    CUstream stream = lane->carrier->first->stream;
    if (copy.is_to_device)
        push_to_shared_cache(copy.staged, copy.size);
    TRY(lane->carrier->is_mixed ? queue_copy_for_each_mapping(copy, stream) : queue_copy(copy, stream));
    return copy.is_awaited ? call_cuEventRecord(lane->copied[copy.slot], stream) : CUPRIC_OK;
}

static cupric_status wait_for_slot(lane *base, size_t slot) {
    return call_cuEventSynchronize(((stream_lane *)base)->copied[slot]);
}

static cupric_status release(lane *base) {
    stream_lane *lane = (stream_lane *)base;
    lane_carrier *carrier = lane->carrier;
    lane->next = atomic_exchange(&carrier->parked, lane);
    busy_count--;
    held_by_thread--;
    if (lane != carrier->first)
        return relaxed_leave(lane->holders_guard, CUPRIC_OK);
    cupric_status status = relaxed_leave(lane->holders_guard, call_cuStreamSynchronize(lane->stream));
    make_idle(lane);
    return status;
}

lane_carrier lane_carrier_for(const memory_place *place, size_t pinned_limit) {
    return (lane_carrier){.base = {LANE_SLOT, 1, SIZE_MAX, acquire, start, wait_for_slot, release},
                          .context = place->context,
                          .is_mixed = place->is_mixed,
                          .pinned_limit = pinned_limit};
}

void lane_trim(void) {
    discard_idle(false);
}
