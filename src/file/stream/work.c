/* Work of any size is three entries in the stream: a callback that wakes a thread, the relay kernel, and a
 * callback that finishes.
 *
 * Nothing here can deadlock. The callbacks do not wait for the device. The thread makes no driver call, so it
 * needs neither a hardware queue nor a lock that a synchronising call may hold. And it takes slots only for a
 * block that is already running, so whoever holds slots can finish, whatever the other streams wait for.
 *
 * Where a watchdog limits a kernel's time, the kernel is instead launched once for each copy that the work
 * can start, and before each launch the stream waits until that copy has been ordered. The stream then has
 * slots of its own, so it waits only for the file. */
#include "file/stream/work.h"

#include "base/runner.h"
#include "file/stream/context_state.h"
#include "loader/calls.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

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
    stream_slots *own_slots; /* only under a watchdog */
    refcount references;     /* one from the first callback to the end of the thread, one until `is_over` */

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

static void stop_kernel(const relay *relay) {
    for (unsigned i = 0; i < relay->channels.count; i++)
        atomic_store_explicit(&relay->channels.first[i].posted, RELAY_STOP, memory_order_release);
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

static cupric_status queue_first_callback(relay *relay, CUstream stream) {
    refcount_retain(&relay->references);
    cupric_status status = call_cuStreamAddCallback(stream, on_reached, relay, 0);
    if (status != CUPRIC_OK)
        relay->references--;
    return status;
}

static cupric_status queue_kernel(const relay *relay, CUstream stream, uint32_t first, uint32_t end) {
    CUdeviceptr channels = pinned_device_address(station_memory(relay->station), relay->channels.first);
    return call_cuLaunchKernel(station_kernel(relay->station), relay->channels.count, 1, 1, RELAY_THREADS, 1,
                               1, 0, stream, (void *[]){&channels, &first, &end}, NULL);
}

static cupric_status queue_wait_for_orders(const relay *relay, CUstream stream, uint32_t count) {
    CUdeviceptr posted =
        pinned_device_address(station_memory(relay->station), &relay->channels.first->posted);
    return call_cuStreamWaitValue32(stream, posted, count, CU_STREAM_WAIT_VALUE_GEQ);
}

/* Sets `*is_watched` once the device may be reading the channels. */
static cupric_status queue_entries(relay *relay, CUstream stream, bool *is_watched) {
    TRY(queue_first_callback(relay, stream));
    for (uint32_t order = 0; relay->own_slots && order < relay->work.most_copies; order++) {
        TRY(queue_wait_for_orders(relay, stream, order + 1));
        *is_watched = true;
        TRY(queue_kernel(relay, stream, order, order + 1));
    }
    TRY(relay->own_slots ? queue_wait_for_orders(relay, stream, RELAY_STOP)
                         : queue_kernel(relay, stream, 0, RELAY_STOP));
    *is_watched = true;
    return call_cuStreamAddCallback(stream, on_passed, relay, 0);
}

static void abandon(relay *relay, bool is_watched) {
    dismiss_thread(relay);
    stop_kernel(relay);
    /* Nothing will tell us when the device has done with them, so no other stream gets the channels or slots.
     */
    if (is_watched)
        station_release(relay->station);
    else
        leave_station(relay);
    drop(relay);
}

static cupric_status create(station *station, CUstream stream, const relay_work *work, relay **created) {
    relay *made = calloc(1, sizeof *made + work->threads * sizeof *made->lanes);
    if (!made)
        return FAIL_NO_MEMORY();
    cupric_status status =
        station_has_watchdog(station) ? station_reserve_slots(station, stream, &made->own_slots) : CUPRIC_OK;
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
    bool is_watched = false;
    cupric_status status = queue_entries(made, stream, &is_watched);
    if (status != CUPRIC_OK)
        abandon(made, is_watched);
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
