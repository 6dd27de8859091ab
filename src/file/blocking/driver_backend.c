#include "file/blocking/driver_backend.h"

#include "base/chain.h"
#include "base/thread.h"
#include "base/util.h"
#include "file/pinned.h"
#include "file/relaxed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PAIR_SIZE (BUFFERS_PER_PAIR * DRIVER_BUFFER_SIZE)

typedef struct driver_pair {
    staging_pair base;
    chain_link link;          /* in all_pairs */
    struct driver_pair *next; /* in the back end's `released_pairs`, or in discard_idle's list */
    bool is_idle;
    CUcontext context;
    CUstream stream;
    CUevent copied[BUFFERS_PER_PAIR];
    pinned staging;
    driver_backend *backend;
    capture_guard guard;
} driver_pair;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static chain all_pairs; /* idle, busy or being made */
static atomic_size_t busy_count;
static _Thread_local unsigned held_by_thread;

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&released, NULL);
    all_pairs = (chain){0};
    busy_count = 0;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void lock_pairs(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    thread_lock(&lock);
}

static driver_pair *pair_at(chain_link *link) {
    return CHAIN_ITEM(link, driver_pair, link);
}

static void make_idle(driver_pair *list) {
    lock_pairs();
    for (driver_pair *pair = list; pair; pair = pair->next)
        pair->is_idle = true;
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&lock);
}

static void destroy_driver_objects(void *argument) {
    const driver_pair *pair = argument;
    for (size_t i = 0; i < BUFFERS_PER_PAIR; i++)
        if (pair->copied[i])
            call_cuEventDestroy(pair->copied[i]);
    if (pair->stream)
        call_cuStreamDestroy(pair->stream);
}

static void unlink_and_free(driver_pair *pair) {
    lock_pairs();
    chain_remove(&pair->link);
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&lock);
    free(pair);
}

/* Destroys a pair that the caller has claimed. Its context must be current. */
static void discard(driver_pair *pair) {
    pinned_destroy(&pair->staging, destroy_driver_objects, pair);
    unlink_and_free(pair);
}

/* Destroys the idle pairs, or with `only_dead` those whose context has been destroyed. */
static void discard_idle(bool only_dead) {
    driver_pair *chosen = NULL;
    lock_pairs();
    for (driver_pair *pair = pair_at(all_pairs.first); pair; pair = pair_at(pair->link.next)) {
        if (pair->is_idle && !(only_dead && pinned_is_alive(&pair->staging))) {
            pair->is_idle = false;
            pair->next = chosen;
            chosen = pair;
        }
    }
    pthread_mutex_unlock(&lock);
    for (driver_pair *pair; (pair = chosen);) {
        chosen = pair->next;
        pair->next = NULL;
        if (pinned_destroy(&pair->staging, destroy_driver_objects, pair))
            unlink_and_free(pair);
        else
            make_idle(pair);
    }
}

static cupric_status set_up(driver_pair *pair) {
    discard_idle(true);
    TRY(pinned_create(pair->context, PAIR_SIZE, false, &pair->staging));
    TRY(call_cuStreamCreate(&pair->stream, CU_STREAM_NON_BLOCKING));
    for (size_t i = 0; i < BUFFERS_PER_PAIR; i++) {
        pair->base.buffers[i] = pair->staging.memory + i * DRIVER_BUFFER_SIZE;
        TRY(call_cuEventCreate(&pair->copied[i], CU_EVENT_DISABLE_TIMING));
    }
    return CUPRIC_OK;
}

/* With the lock held. Gives an idle pair of the back end's context, or else a new one that is not set up yet,
 * or null at the limit of pinned memory. It never takes another context's pair, because the program may be
 * destroying that context. */
static cupric_status claim(const driver_backend *backend, driver_pair **claimed) {
    size_t count = 0;
    *claimed = NULL;
    for (driver_pair *pair = pair_at(all_pairs.first); pair; pair = pair_at(pair->link.next)) {
        if (pair->context == backend->context && pair->is_idle) {
            pair->is_idle = false;
            *claimed = pair;
            return CUPRIC_OK;
        }
        count += pair->context == backend->context;
    }
    /* A thread that already holds a pair may exceed the limit. A signal handler can start a transfer in the
     * middle of another, and would wait for ever for that one's pairs. */
    if (count >= max_size(backend->pinned_limit / PAIR_SIZE, 1) && !held_by_thread)
        return CUPRIC_OK;
    if (!(*claimed = calloc(1, sizeof **claimed)))
        return FAIL_NO_MEMORY();
    (*claimed)->context = backend->context;
    chain_append(&all_pairs, &(*claimed)->link);
    return CUPRIC_OK;
}

static cupric_status take_pair(const driver_backend *backend, bool may_wait, staging_pair **taken) {
    for (;;) {
        driver_pair *pair;
        cupric_status status;
        lock_pairs();
        while ((status = claim(backend, &pair)) == CUPRIC_OK && !pair && may_wait)
            pthread_cond_wait(&released, &lock);
        pthread_mutex_unlock(&lock);
        if (!pair)
            return status;
        bool is_new = !pair->staging.memory;
        if (is_new)
            status = set_up(pair);
        if (is_new ? status == CUPRIC_OK : pinned_is_alive(&pair->staging)) {
            *taken = &pair->base;
            return CUPRIC_OK;
        }
        /* Either the set-up failed, or the pair is left from a destroyed context that had the same handle. */
        discard(pair);
        TRY(status);
    }
}

/* The context stays current until the thread releases the pair. */
static cupric_status acquire(copy_backend *base, bool is_first, staging_pair **acquired) {
    driver_backend *backend = (driver_backend *)base;
    *acquired = NULL;
    capture_guard guard;
    TRY(relaxed_enter(backend->context, &guard));
    cupric_status status = take_pair(backend, is_first, acquired);
    driver_pair *pair = (driver_pair *)*acquired;
    if (!pair)
        return relaxed_leave(guard, status);
    busy_count++;
    held_by_thread++;
    pair->backend = backend;
    pair->guard = guard;
    if (is_first)
        backend->first = pair;
    return CUPRIC_OK;
}

/* A copy to the device runs at half speed if its source is still in the private cache of the core that wrote
 * it. Most of a large chunk has already left that cache, and evicting it takes as long as filling it did. So
 * this pays only for small chunks, and only with enough threads that the bus is the bottleneck. */
static void push_to_shared_cache(const char *memory, size_t size) {
#ifdef __x86_64__
    enum { CACHE_LINE = 64, LARGEST_CHUNK = 512 * KIB, FEWEST_PAIRS = 8 };
    if (size > LARGEST_CHUNK || busy_count < FEWEST_PAIRS)
        return;
    /* A processor that lacks this instruction runs it as a no-op. */
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __asm__ volatile("cldemote %0" : : "m"(memory[at]));
#else
    (void)memory;
    (void)size;
#endif
}

static cupric_status queue_copy(staged_copy copy, CUstream stream) {
    return copy.is_to_device ? call_cuMemcpyHtoDAsync(copy.device, copy.staged, copy.size, stream)
                             : call_cuMemcpyDtoHAsync(copy.staged, copy.device, copy.size, stream);
}

/* Driver 580 crashes in a copy that runs from one kind of host mapping into another. */
static cupric_status queue_copy_for_each_mapping(staged_copy copy, CUstream stream) {
    for (size_t left = copy.size; left; left -= copy.size) {
        copy.size = memory_within_mapping(copy.device, left);
        TRY(queue_copy(copy, stream));
        copy.device += copy.size;
        copy.staged += copy.size;
    }
    return CUPRIC_OK;
}

static cupric_status start(staging_pair *base, staged_copy copy) {
    const driver_pair *pair = (driver_pair *)base;
    CUstream stream = pair->backend->first->stream;
    if (copy.is_to_device)
        push_to_shared_cache(copy.staged, copy.size);
    TRY(pair->backend->is_mixed ? queue_copy_for_each_mapping(copy, stream) : queue_copy(copy, stream));
    return copy.is_awaited ? call_cuEventRecord(pair->copied[copy.buffer], stream) : CUPRIC_OK;
}

static cupric_status wait_for_buffer(staging_pair *base, size_t buffer) {
    return call_cuEventSynchronize(((driver_pair *)base)->copied[buffer]);
}

static cupric_status release(staging_pair *base) {
    driver_pair *pair = (driver_pair *)base;
    driver_backend *backend = pair->backend;
    pair->next = atomic_exchange(&backend->released_pairs, pair);
    busy_count--;
    held_by_thread--;
    if (pair != backend->first)
        return relaxed_leave(pair->guard, CUPRIC_OK);
    cupric_status status = relaxed_leave(pair->guard, call_cuStreamSynchronize(pair->stream));
    make_idle(pair);
    return status;
}

driver_backend driver_backend_for(const memory_info *info, size_t pinned_limit) {
    return (driver_backend){.base = {.chunk_limit = DRIVER_BUFFER_SIZE,
                                     .copy_alignment = 1,
                                     .thread_limit = SIZE_MAX,
                                     .acquire = acquire,
                                     .start = start,
                                     .wait = wait_for_buffer,
                                     .release = release},
                            .context = info->context,
                            .is_mixed = info->is_mixed,
                            .pinned_limit = pinned_limit};
}

void driver_backend_trim(void) {
    discard_idle(false);
}
