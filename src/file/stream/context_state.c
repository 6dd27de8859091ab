#include "file/stream/context_state.h"

#include "base/thread.h"
#include "file/relaxed.h"

#include <stdlib.h>
#include <string.h>

#define LANE_SIZE (SLOTS_PER_LANE * STATION_SLOT)
#define CHANNEL_AREA MIB
#define FEWEST_LANES 4

/* Equal parts of the pinned memory, free or taken. Free ones are linked through their first bytes. */
typedef struct {
    char *free;
} stock;

enum { SINGLE_CHANNELS, CHANNEL_ROWS, LANES, STOCK_COUNT };

struct station {
    station *next;
    CUfunction kernel;
    pinned memory;
    bool has_watchdog;
    stream_slots *streams; /* under `list_lock` */
    atomic_size_t users;
    _Atomic CUresult fault;

    pthread_mutex_t lock; /* for the stocks; never held across a driver call, since callbacks take it */
    pthread_cond_t returned;
    stock stocks[STOCK_COUNT];
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static station *stations;

/* Stocks */

static void push(stock *stock, char *part) {
    memcpy(part, &stock->free, sizeof stock->free);
    stock->free = part;
}

static char *fill(stock *stock, char *memory, size_t size, size_t count) {
    for (size_t i = count; i-- > 0;)
        push(stock, memory + i * size);
    return memory + count * size;
}

static char *take(station *station, int kind, bool may_wait) {
    stock *stock = &station->stocks[kind];
    pthread_mutex_lock(&station->lock);
    while (!stock->free && may_wait)
        pthread_cond_wait(&station->returned, &station->lock);
    char *part = stock->free;
    if (part)
        memcpy(&stock->free, part, sizeof stock->free);
    pthread_mutex_unlock(&station->lock);
    return part;
}

static void put_back(station *station, int kind, void *part) {
    pthread_mutex_lock(&station->lock);
    push(&station->stocks[kind], part);
    pthread_cond_broadcast(&station->returned);
    pthread_mutex_unlock(&station->lock);
}

channel_row station_take_channels(station *station, unsigned wanted) {
    channel_row row = {NULL, (unsigned)min_size(wanted, STATION_WIDTH)};
    if (row.count == 1 || !(row.first = (relay_channel *)take(station, CHANNEL_ROWS, false)))
        row = (channel_row){(relay_channel *)take(station, SINGLE_CHANNELS, true), 1};
    memset(row.first, 0, row.count * sizeof *row.first);
    return row;
}

void station_return_channels(station *station, channel_row row) {
    put_back(station, row.count == 1 ? SINGLE_CHANNELS : CHANNEL_ROWS, row.first);
}

char *station_take_slots(station *station, bool may_wait) {
    return take(station, LANES, may_wait);
}

void station_return_slots(station *station, char *slots) {
    put_back(station, LANES, slots);
}

CUfunction station_kernel(const station *station) {
    return station->kernel;
}

const pinned *station_memory(const station *station) {
    return &station->memory;
}

bool station_has_watchdog(const station *station) {
    return station->has_watchdog;
}

void station_set_fault(station *station, CUresult fault) {
    station->fault = fault;
}

CUresult station_fault(const station *station) {
    return station->fault;
}

/* Lifetime, under `list_lock` */

static void destroy_slots(stream_slots *slots) {
    pinned_destroy(&slots->staging, NULL, NULL);
    pthread_mutex_destroy(&slots->queueing);
    free(slots);
}

static void destroy_streams(void *argument) {
    station *station = argument;
    for (stream_slots *slots; (slots = station->streams);) {
        station->streams = slots->next;
        destroy_slots(slots);
    }
}

static bool unpin(station *station) {
    return pinned_destroy(&station->memory, destroy_streams, station);
}

static void destroy_unpinned(station *station) {
    destroy_streams(station);
    pthread_cond_destroy(&station->returned);
    pthread_mutex_destroy(&station->lock);
    free(station);
}

static void destroy_unused(bool spares_the_living) {
    for (station **link = &stations, *station; (station = *link);) {
        if (station->users || (spares_the_living && pinned_is_alive(&station->memory)) || !unpin(station)) {
            link = &station->next;
        } else {
            *link = station->next;
            destroy_unpinned(station);
        }
    }
}

static cupric_status set_up(station *station, CUcontext context) {
    CUdevice device;
    int has_watchdog;
    TRY(relay_kernel_get(&station->kernel));
    TRY(call_cuCtxGetDevice(&device));
    TRY(call_cuDeviceGetAttribute(&has_watchdog, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, device));
    station->has_watchdog = has_watchdog;
    size_t lanes = has_watchdog ? 0 : min_size(max_size(thread_usable_cores(), FEWEST_LANES), STATION_WIDTH);
    TRY(pinned_create(context, 2 * CHANNEL_AREA + lanes * LANE_SIZE, true, &station->memory));
    const size_t single = sizeof(relay_channel), row = STATION_WIDTH * single;
    char *rest =
        fill(&station->stocks[SINGLE_CHANNELS], station->memory.memory, single, CHANNEL_AREA / single);
    rest = fill(&station->stocks[CHANNEL_ROWS], rest, row, CHANNEL_AREA / row);
    fill(&station->stocks[LANES], rest, LANE_SIZE, lanes);
    return CUPRIC_OK;
}

static cupric_status create(CUcontext context, station **created) {
    destroy_unused(true);
    station *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made =
        (station){.next = stations, .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    cupric_status status = set_up(made, context);
    if (status == CUPRIC_OK) {
        *created = stations = made;
    } else {
        unpin(made);
        destroy_unpinned(made);
    }
    return status;
}

static cupric_status add_slots(station *station, stream_slots **added) {
    stream_slots *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (stream_slots){.next = station->streams, .queueing = PTHREAD_MUTEX_INITIALIZER};
    cupric_status status = pinned_create(station->memory.context, LANE_SIZE, true, &made->staging);
    if (status == CUPRIC_OK)
        *added = station->streams = made;
    else
        destroy_slots(made);
    return status;
}

static cupric_status find_slots(station *station, unsigned long long stream_id, stream_slots **found) {
    *found = NULL;
    for (stream_slots *slots = station->streams; slots; slots = slots->next) {
        if (slots->stream_id == stream_id) {
            *found = slots;
            break;
        }
        if (!slots->users)
            *found = slots;
    }
    if (*found)
        return CUPRIC_OK;
    capture_guard guard;
    TRY(relaxed_enter(station->memory.context, &guard));
    return relaxed_leave(guard, add_slots(station, found));
}

static void reset_in_child(void) {
    pthread_mutex_init(&list_lock, NULL);
    stations = NULL;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void lock_list(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    pthread_mutex_lock(&list_lock);
}

static cupric_status enter_and_create(CUcontext context, station **created) {
    capture_guard guard;
    TRY(relaxed_enter(context, &guard));
    return relaxed_leave(guard, create(context, created));
}

cupric_status station_retain(CUcontext context, station **retained) {
    lock_list();
    station *found = stations;
    while (found && (found->memory.context != context || !pinned_is_alive(&found->memory)))
        found = found->next;
    cupric_status status = found ? CUPRIC_OK : enter_and_create(context, &found);
    if (status == CUPRIC_OK)
        (*retained = found)->users++;
    pthread_mutex_unlock(&list_lock);
    return status;
}

cupric_status station_reserve_slots(station *station, CUstream stream, stream_slots **reserved) {
    unsigned long long stream_id;
    TRY(call_cuStreamGetId(stream, &stream_id));
    lock_list();
    cupric_status status = find_slots(station, stream_id, reserved);
    if (status == CUPRIC_OK) {
        (*reserved)->stream_id = stream_id;
        (*reserved)->users++;
    }
    pthread_mutex_unlock(&list_lock);
    return status;
}

void station_retain_again(station *station) {
    station->users++;
}

void station_release(station *station) {
    station->users--;
}

void station_trim(void) {
    lock_list();
    destroy_unused(false);
    pthread_mutex_unlock(&list_lock);
}
