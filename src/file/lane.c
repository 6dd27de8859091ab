#include "file/lane.h"

#include "loader/context.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define LANE_SIZE (SLOTS_PER_LANE * SLOT_SIZE)
#define PINNED_LIMIT (128 * MIB)
#define HUGE_PAGE (2 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static lane *idle;
static size_t lane_count; /* idle, busy or being made */

/* The slots are our own mapping, registered with the driver, so they outlast their context. Destroying the
 * context unregisters them, which tells us that the lane's handles are dead without having to use one. */
static bool is_alive(const lane *lane) {
    unsigned type = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    return call_cuPointerGetAttributes(1, &asked, &answer, (uintptr_t)lane->slots) == CUPRIC_OK &&
           type == CU_MEMORYTYPE_HOST;
}

static void destroy_driver_objects(lane *lane) {
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        if (lane->copied[i])
            call_cuEventDestroy(lane->copied[i]);
    if (lane->stream)
        call_cuStreamDestroy(lane->stream);
    call_cuMemHostUnregister(lane->slots);
}

static void destroy(lane *lane) {
    if (lane->slots) {
        if (is_alive(lane))
            CLEAN_UP_IN(lane->context, destroy_driver_objects(lane));
        munmap(lane->slots, LANE_SIZE);
    }
    free(lane);
}

/* Huge pages are quicker to pin and to copy into, but need an aligned mapping. */
static cupric_status map_slots(char **slots) {
    char *mapped =
        mmap(NULL, LANE_SIZE + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return FAIL_SYSTEM(errno, "cannot map staging memory");
    size_t lead = round_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    *slots = mapped + lead;
    if (lead)
        munmap(mapped, lead);
    munmap(*slots + LANE_SIZE, HUGE_PAGE - lead);
    madvise(*slots, LANE_SIZE, MADV_HUGEPAGE);
    madvise(*slots, LANE_SIZE, MADV_DONTFORK);
    /* Fault the pages in here, in parallel with other workers, and not under the driver's lock. */
    for (size_t at = 0; at < LANE_SIZE; at += 4 * KIB)
        (*slots)[at] = 0;
    return CUPRIC_OK;
}

static cupric_status set_up(lane *lane) {
    TRY(map_slots(&lane->slots));
    TRY(call_cuMemHostRegister(lane->slots, LANE_SIZE, 0));
    TRY(call_cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        TRY(call_cuEventCreate(&lane->copied[i], CU_EVENT_DISABLE_TIMING));
    return CUPRIC_OK;
}

static cupric_status create(CUcontext context, lane **created) {
    lane *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->context = context;
    cupric_status status = set_up(made);
    if (status == CUPRIC_OK)
        *created = made;
    else
        destroy(made);
    return status;
}

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&released, NULL);
    idle = NULL;
    lane_count = 0;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void forget_one(void) {
    pthread_mutex_lock(&lock);
    lane_count--;
    pthread_cond_signal(&released);
    pthread_mutex_unlock(&lock);
}

/* Takes a place among the lanes: an idle one of this context, else an empty place, else another context's. */
static bool take_place(CUcontext context, lane **occupant) {
    lane **link = &idle;
    while (*link && (*link)->context != context)
        link = &(*link)->next;
    if (!*link && lane_count < PINNED_LIMIT / LANE_SIZE) {
        lane_count++;
        return true;
    }
    if (!*link)
        link = &idle;
    if ((*occupant = *link))
        *link = (*link)->next;
    return *occupant != NULL;
}

cupric_status lane_acquire(CUcontext context, bool may_wait, lane **acquired) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    lane *occupant = *acquired = NULL;
    bool has_place;
    pthread_mutex_lock(&lock);
    while (!(has_place = take_place(context, &occupant)) && may_wait)
        pthread_cond_wait(&released, &lock);
    pthread_mutex_unlock(&lock);
    if (!has_place)
        return CUPRIC_OK;

    if (occupant && occupant->context == context && is_alive(occupant)) {
        *acquired = occupant;
        return CUPRIC_OK;
    }
    if (occupant)
        destroy(occupant);
    cupric_status status = create(context, acquired);
    if (status != CUPRIC_OK)
        forget_one();
    return status;
}

void lane_release(lane *lane) {
    pthread_mutex_lock(&lock);
    lane->next = idle;
    idle = lane;
    pthread_cond_signal(&released);
    pthread_mutex_unlock(&lock);
}

void lane_trim(void) {
    pthread_mutex_lock(&lock);
    lane *next = idle;
    idle = NULL;
    pthread_mutex_unlock(&lock);
    for (lane *lane; (lane = next);) {
        next = lane->next;
        destroy(lane);
        forget_one();
    }
}
