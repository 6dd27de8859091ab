#include "file/station.h"

#include "base/thread.h"
#include "file/pinned.h"
#include "file/relaxed.h"

#include <stdlib.h>
#include <string.h>

/* For all stations together. With the lanes of blocking transfers it stays under 256 MiB. */
#define PINNED_LIMIT (120 * MIB)
#define LANE_SIZE (SLOTS_PER_LANE * STATION_SLOT)
#define CHANNEL_AREA MIB
#define FEWEST_LANES_WANTED 4

/* Equal parts of the pinned memory, free or taken. Free ones are linked through their first bytes. */
typedef struct {
    char *free;
} stock;

enum { SINGLE_CHANNELS, CHANNEL_ROWS, LANES, STOCK_COUNT };

struct station {
    station *next;
    CUcontext context;
    CUfunction kernel;
    char *memory;
    size_t size;
    CUdeviceptr mapped;
    atomic_size_t users;
    _Atomic CUresult fault;

    pthread_mutex_t lock; /* for the stocks; never held across a driver call, since callbacks take it */
    pthread_cond_t returned;
    stock stocks[STOCK_COUNT];
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static station *stations;
static size_t pinned_total;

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

CUdeviceptr station_device_address(const station *station, const void *pinned) {
    return station->mapped + (CUdeviceptr)((const char *)pinned - station->memory);
}

void station_set_fault(station *station, CUresult fault) {
    station->fault = fault;
}

CUresult station_fault(const station *station) {
    return station->fault;
}

/* Lifetime, under `list_lock` */

static void destroy(station *station) {
    if (station->memory) {
        if (pinned_is_registered(station->memory))
            CLEAN_UP_IN(station->context, call_cuMemHostUnregister(station->memory));
        pinned_unmap(station->memory, station->size);
    }
    pinned_total -= station->size;
    pthread_cond_destroy(&station->returned);
    pthread_mutex_destroy(&station->lock);
    free(station);
}

static void destroy_unused(bool spares_the_living) {
    for (station **link = &stations, *station; (station = *link);) {
        if (station->users || (spares_the_living && pinned_is_registered(station->memory))) {
            link = &station->next;
        } else {
            *link = station->next;
            destroy(station);
        }
    }
}

/* A third of what is left, so that a process with a context on each of eight GPUs has room for all. */
static size_t affordable_lanes(void) {
    size_t left = PINNED_LIMIT - pinned_total;
    if (left < 2 * CHANNEL_AREA + LANE_SIZE)
        return 0;
    size_t wanted = min_size(max_size(thread_usable_cores(), FEWEST_LANES_WANTED), STATION_WIDTH);
    return min_size(wanted, max_size((left - 2 * CHANNEL_AREA) / 3 / LANE_SIZE, 1));
}

static cupric_status set_up(station *station, size_t lanes) {
    TRY(pinned_create(station->size, CU_MEMHOSTREGISTER_DEVICEMAP, &station->memory));
    TRY(call_cuMemHostGetDevicePointer(&station->mapped, station->memory, 0));
    TRY(relay_kernel_get(&station->kernel));
    const size_t single = sizeof(relay_channel), row = STATION_WIDTH * single;
    char *rest = fill(&station->stocks[SINGLE_CHANNELS], station->memory, single, CHANNEL_AREA / single);
    rest = fill(&station->stocks[CHANNEL_ROWS], rest, row, CHANNEL_AREA / row);
    fill(&station->stocks[LANES], rest, LANE_SIZE, lanes);
    return CUPRIC_OK;
}

static cupric_status create(CUcontext context, station **created) {
    destroy_unused(true);
    if (!affordable_lanes())
        destroy_unused(false);
    size_t lanes = affordable_lanes();
    if (!lanes)
        return FAIL(CUPRIC_OUT_OF_MEMORY,
                    "stream I/O in other contexts holds all %zu MiB of its pinned memory",
                    PINNED_LIMIT / MIB);
    station *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (station){.next = stations,
                      .context = context,
                      .size = 2 * CHANNEL_AREA + lanes * LANE_SIZE,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .returned = PTHREAD_COND_INITIALIZER};
    pinned_total += made->size;
    cupric_status status = set_up(made, lanes);
    if (status == CUPRIC_OK)
        *created = stations = made;
    else
        destroy(made);
    return status;
}

static void reset_in_child(void) {
    pthread_mutex_init(&list_lock, NULL);
    stations = NULL;
    pinned_total = 0;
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
    CUstreamCaptureMode mode;
    TRY(relaxed_enter(context, &mode));
    return relaxed_leave(mode, create(context, created));
}

cupric_status station_retain(CUcontext context, station **retained) {
    lock_list();
    station *found = stations;
    while (found && (found->context != context || !pinned_is_registered(found->memory)))
        found = found->next;
    cupric_status status = found ? CUPRIC_OK : enter_and_create(context, &found);
    if (status == CUPRIC_OK)
        (*retained = found)->users++;
    pthread_mutex_unlock(&list_lock);
    return status;
}

void station_release(station *station) {
    station->users--;
}

void station_trim(void) {
    lock_list();
    destroy_unused(false);
    pthread_mutex_unlock(&list_lock);
}
