/* Work of any size is three entries in the stream: a callback that wakes a thread, the relay kernel, and a
 * callback that finishes.
 *
 * Nothing here can deadlock. The callbacks do not wait for the device. The thread makes no driver call, so it
 * needs neither a hardware queue nor a lock that a synchronising call may hold. And it takes slots only for a
 * block that is already running, so whoever holds slots can finish, whatever the other streams wait for.
 *
 * Where kernels must be short, the kernel is instead launched once for each copy that the work can start, and
 * a callback before each launch waits until that copy has been ordered. Such a callback waits only for the
 * file and for earlier entries of its own stream, since the stream has slots of its own. */
#include "file/relay.h"

#include "file/runner.h"
#include "file/station.h"
#include "loader/calls.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct relay relay;

typedef struct {
    lane base;
    relay *owner;
    relay_channel *channel;
    atomic_bool is_taken;
    uint32_t posted, last_order[SLOTS_PER_LANE];
} relay_lane;

struct relay {
    carrier base;
    relay_work work;
    station *station;
    channel_row channels;
    /* One from the first callback to the end of the thread, one for each gate, and one until `is_over`. */
    refcount references;

    stream_slots *own_slots; /* only with short kernels, like the next two */
    sem_t ordered;           /* posted for each copy, and for the stop */
    atomic_bool is_stopped;

    atomic_bool is_over;  /* the kernel has ended or will never run */
    pthread_mutex_t busy; /* held while the station or the work is in use */
    cupric_status status; /* of starting the thread */
    saved_error error;
    relay_lane lanes[];
};

static void drop(relay *relay) {
    if (refcount_release(&relay->references)) {
        error_discard(relay->error);
        pthread_mutex_destroy(&relay->busy);
        sem_destroy(&relay->ordered);
        free(relay);
    }
}

/* Waiting for the kernel, which can only be polled */

static cupric_status report_fault(CUresult fault) {
    return FAIL_WITH_CODE(CUPRIC_DRIVER_ERROR, (int)fault, "the stream's context has failed with CUresult %d",
                          (int)fault);
}

/* A copy takes microseconds, but a kernel can queue behind others for any length of time. */
static cupric_status pause_for(const relay *relay, unsigned attempt) {
    enum { YIELDS = 500, LONGEST_SLEEP_US = 500 };
    CUresult fault = station_fault(relay->station);
    if (fault || relay->is_over)
        return report_fault(fault ? fault : CUDA_ERROR_LAUNCH_FAILED);
    if (attempt < YIELDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, 1000 * (long)min_size(attempt - YIELDS, LONGEST_SLEEP_US)}, NULL);
    return CUPRIC_OK;
}

static bool has_served(const relay_channel *channel, uint32_t orders) {
    return atomic_load_explicit(&channel->served, memory_order_acquire) > orders;
}

static cupric_status wait_for_order(const relay_lane *lane, uint32_t order) {
    for (unsigned attempt = 0; !has_served(lane->channel, order); attempt++)
        TRY(pause_for(lane->owner, attempt));
    return CUPRIC_OK;
}

static cupric_status wait_for_any_block(const relay *relay) {
    for (unsigned attempt = 0;; attempt++) {
        for (unsigned i = 0; i < relay->channels.count; i++)
            if (has_served(&relay->channels.first[i], 0))
                return CUPRIC_OK;
        TRY(pause_for(relay, attempt));
    }
}

/* The carrier */

static relay_lane *take_running_block(relay *relay) {
    for (relay_lane *lane = relay->lanes; lane < relay->lanes + relay->channels.count; lane++)
        if (has_served(lane->channel, 0) && !atomic_exchange(&lane->is_taken, true))
            return lane;
    return NULL;
}

static cupric_status acquire(carrier *base, bool is_first, lane **acquired) {
    relay *relay = (struct relay *)base;
    relay_lane *lane;
    *acquired = NULL;
    for (unsigned attempt = 0; !(lane = take_running_block(relay)); attempt++) {
        if (!is_first)
            return CUPRIC_OK;
        TRY(pause_for(relay, attempt));
    }
    char *slots =
        relay->own_slots ? relay->own_slots->staging.memory : station_take_slots(relay->station, is_first);
    if (!slots) {
        lane->is_taken = false;
        return CUPRIC_OK;
    }
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        lane->base.slots[i] = slots + i * STATION_SLOT;
    *acquired = &lane->base;
    return CUPRIC_OK;
}

static cupric_status start(lane *base, lane_copy copy) {
    relay_lane *lane = (relay_lane *)base;
    relay *relay = lane->owner;
    const pinned *staging = relay->own_slots ? &relay->own_slots->staging : station_memory(relay->station);
    CUdeviceptr host = pinned_device_address(staging, copy.staged);
    lane->channel->orders[lane->posted % SLOTS_PER_LANE] =
        copy.is_to_device ? (struct relay_order){copy.device, host, copy.size}
                          : (struct relay_order){host, copy.device, copy.size};
    lane->last_order[copy.slot] = ++lane->posted;
    atomic_store_explicit(&lane->channel->posted, lane->posted, memory_order_release);
    if (relay->own_slots)
        sem_post(&relay->ordered);
    return CUPRIC_OK;
}

static cupric_status wait_for_slot(lane *base, size_t slot) {
    return wait_for_order((relay_lane *)base, ((relay_lane *)base)->last_order[slot]);
}

static cupric_status release(lane *base) {
    relay_lane *lane = (relay_lane *)base;
    cupric_status status = wait_for_order(lane, lane->posted);
    if (!lane->owner->own_slots)
        station_return_slots(lane->owner->station, base->slots[0]);
    lane->is_taken = false;
    return status;
}

/* The stream's entries */

static void stop_kernel(relay *relay) {
    for (unsigned i = 0; i < relay->channels.count; i++)
        atomic_store_explicit(&relay->channels.first[i].posted, RELAY_STOP, memory_order_release);
    relay->is_stopped = true;
    sem_post(&relay->ordered);
}

static void run_work(void *argument) {
    relay *relay = argument;
    pthread_mutex_lock(&relay->busy);
    if (!relay->is_over && wait_for_any_block(relay) == CUPRIC_OK) {
        relay->work.run(relay->work.argument, &relay->base);
        stop_kernel(relay);
    }
    pthread_mutex_unlock(&relay->busy);
    drop(relay);
}

static void on_reached(CUstream stream, CUresult fault, void *argument) {
    (void)stream;
    relay *relay = argument;
    cupric_status status = fault ? report_fault(fault) : runner_start(run_work, relay);
    if (status == CUPRIC_OK)
        return;
    pthread_mutex_lock(&relay->busy);
    relay->status = status;
    relay->error = error_save();
    if (!relay->is_over)
        stop_kernel(relay);
    pthread_mutex_unlock(&relay->busy);
    drop(relay);
}

static void on_gate(CUstream stream, CUresult fault, void *argument) {
    (void)stream;
    relay *relay = argument;
    if (!fault && !relay->is_stopped)
        TEMP_FAILURE_RETRY(sem_wait(&relay->ordered));
    drop(relay);
}

static void leave_station(relay *relay) {
    station_return_channels(relay->station, relay->channels);
    if (relay->own_slots)
        relay->own_slots->users--;
    station_release(relay->station);
}

/* Only after a failure does this find the thread still at work. */
static void dismiss_thread(relay *relay) {
    relay->is_over = true;
    pthread_mutex_lock(&relay->busy);
    pthread_mutex_unlock(&relay->busy);
}

static void on_passed(CUstream stream, CUresult fault, void *argument) {
    (void)stream;
    relay *relay = argument;
    if (fault)
        station_set_fault(relay->station, fault);
    dismiss_thread(relay);
    leave_station(relay);
    error_restore(relay->error);
    relay->error = (saved_error){0};
    relay->work.finish(relay->work.argument, fault ? report_fault(fault) : relay->status);
    drop(relay);
}

static cupric_status queue_callback(relay *relay, CUstream stream, CUstreamCallback callback) {
    refcount_retain(&relay->references);
    cupric_status status = call_cuStreamAddCallback(stream, callback, relay, 0);
    if (status != CUPRIC_OK)
        relay->references--;
    return status;
}

static cupric_status queue_kernel(relay *relay, CUstream stream, uint32_t first, uint32_t end,
                                  bool *has_kernel) {
    CUdeviceptr channels = pinned_device_address(station_memory(relay->station), relay->channels.first);
    TRY(call_cuLaunchKernel(station_kernel(relay->station), relay->channels.count, 1, 1, RELAY_THREADS, 1, 1,
                            0, stream, (void *[]){&channels, &first, &end}, NULL));
    *has_kernel = true;
    return CUPRIC_OK;
}

static cupric_status queue_entries(relay *relay, CUstream stream, bool *has_kernel) {
    TRY(queue_callback(relay, stream, on_reached));
    if (relay->own_slots) {
        for (uint32_t order = 0; order < relay->work.most_copies; order++) {
            TRY(queue_callback(relay, stream, on_gate));
            TRY(queue_kernel(relay, stream, order, order + 1, has_kernel));
        }
        TRY(queue_callback(relay, stream, on_gate)); /* which only the stop is left to open */
    } else {
        TRY(queue_kernel(relay, stream, 0, RELAY_STOP, has_kernel));
    }
    return call_cuStreamAddCallback(stream, on_passed, relay, 0);
}

static void abandon(relay *relay, bool has_kernel) {
    dismiss_thread(relay);
    stop_kernel(relay);
    /* Nothing will tell us when such a kernel has ended, so no other stream gets its channels or slots. */
    if (has_kernel)
        station_release(relay->station);
    else
        leave_station(relay);
    drop(relay);
}

static cupric_status create(station *station, CUstream stream, const relay_work *work, relay **created) {
    relay *made = calloc(1, sizeof *made + work->threads * sizeof *made->lanes);
    if (!made)
        return FAIL_NO_MEMORY();
    cupric_status status = station_needs_short_kernels(station)
                               ? station_reserve_slots(station, stream, &made->own_slots)
                               : CUPRIC_OK;
    if (status != CUPRIC_OK) {
        free(made);
        return status;
    }
    made->work = *work;
    made->station = station;
    made->channels = station_take_channels(station, made->own_slots ? 1 : work->threads);
    made->base =
        (carrier){RELAY_PIECE, RELAY_VECTOR, made->channels.count, acquire, start, wait_for_slot, release};
    made->references = 1;
    pthread_mutex_init(&made->busy, NULL);
    sem_init(&made->ordered, 0, 0);
    for (unsigned i = 0; i < made->channels.count; i++) {
        made->lanes[i].owner = made;
        made->lanes[i].channel = &made->channels.first[i];
    }
    /* A short kernel starts only after its order, so the thread must not wait to see one running. */
    if (made->own_slots)
        made->channels.first->served = 1;
    *created = made;
    return CUPRIC_OK;
}

/* The stream may finish with the relay, and let go of the station, before this returns. */
static cupric_status queue(station *station, CUstream stream, const relay_work *work) {
    relay *made;
    TRY(create(station, stream, work, &made));
    station_retain_again(station);
    stream_slots *own_slots = made->own_slots;
    if (own_slots)
        pthread_mutex_lock(&own_slots->queueing);
    bool has_kernel = false;
    cupric_status status = queue_entries(made, stream, &has_kernel);
    if (status != CUPRIC_OK)
        abandon(made, has_kernel);
    if (own_slots)
        pthread_mutex_unlock(&own_slots->queueing);
    return status;
}

cupric_status relay_queue(CUcontext context, CUstream stream, const relay_work *work) {
    station *station;
    TRY(station_retain(context, &station));
    cupric_status status = queue(station, stream, work);
    station_release(station);
    return status;
}

cupric_status relay_prepare(CUcontext context) {
    station *station;
    TRY(station_retain(context, &station));
    station_release(station);
    return CUPRIC_OK;
}
