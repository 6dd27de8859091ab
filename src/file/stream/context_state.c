#include "file/stream/context_state.h"

#include "base/thread.h"
#include "file/relaxed.h"

#include <stdlib.h>
#include <string.h>

#define PAIR_SIZE (BUFFERS_PER_PAIR * KERNEL_BUFFER_SIZE)
#define MAILBOX_AREA MIB
#define FEWEST_PAIRS 4

/* The free ones among equal parts of the pinned memory, linked through their first bytes. */
typedef struct {
    char *free;
} free_list;

enum { SINGLE_MAILBOXES, MAILBOX_ROWS, STAGING_PAIRS, FREE_LIST_COUNT };

struct context_state {
    context_state *next;
    CUfunction kernel;
    pinned memory;
    bool has_watchdog;
    stream_buffers *streams; /* under `list_lock` */
    atomic_size_t users;
    _Atomic CUresult fault;

    pthread_mutex_t lock; /* for the free lists; callbacks take it, so no driver call is made under it */
    pthread_cond_t returned;
    free_list free_lists[FREE_LIST_COUNT];
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static context_state *all_states;

/* Free lists */

static void push(free_list *list, char *part) {
    memcpy(part, &list->free, sizeof list->free);
    list->free = part;
}

static char *fill(free_list *list, char *memory, size_t size, size_t count) {
    for (size_t i = count; i-- > 0;)
        push(list, memory + i * size);
    return memory + count * size;
}

static char *take(context_state *state, int kind, bool may_wait) {
    free_list *list = &state->free_lists[kind];
    pthread_mutex_lock(&state->lock);
    while (!list->free && may_wait)
        pthread_cond_wait(&state->returned, &state->lock);
    char *part = list->free;
    if (part)
        memcpy(&list->free, part, sizeof list->free);
    pthread_mutex_unlock(&state->lock);
    return part;
}

static void put_back(context_state *state, int kind, void *part) {
    pthread_mutex_lock(&state->lock);
    push(&state->free_lists[kind], part);
    pthread_cond_broadcast(&state->returned);
    pthread_mutex_unlock(&state->lock);
}

mailbox_row context_state_take_mailboxes(context_state *state, unsigned wanted) {
    mailbox_row row = {NULL, (unsigned)min_size(wanted, MOST_KERNEL_BLOCKS)};
    if (row.count == 1 || !(row.first = (mailbox *)take(state, MAILBOX_ROWS, false)))
        row = (mailbox_row){(mailbox *)take(state, SINGLE_MAILBOXES, true), 1};
    memset(row.first, 0, row.count * sizeof *row.first);
    return row;
}

void context_state_return_mailboxes(context_state *state, mailbox_row row) {
    put_back(state, row.count == 1 ? SINGLE_MAILBOXES : MAILBOX_ROWS, row.first);
}

char *context_state_take_buffers(context_state *state, bool may_wait) {
    return take(state, STAGING_PAIRS, may_wait);
}

void context_state_return_buffers(context_state *state, char *buffers) {
    put_back(state, STAGING_PAIRS, buffers);
}

CUfunction context_state_kernel(const context_state *state) {
    return state->kernel;
}

const pinned *context_state_memory(const context_state *state) {
    return &state->memory;
}

bool context_state_has_watchdog(const context_state *state) {
    return state->has_watchdog;
}

void context_state_set_fault(context_state *state, CUresult fault) {
    state->fault = fault;
}

CUresult context_state_fault(const context_state *state) {
    return state->fault;
}

/* Lifetime, under `list_lock` */

static void destroy_buffers(stream_buffers *buffers) {
    pinned_destroy(&buffers->staging, NULL, NULL);
    pthread_mutex_destroy(&buffers->queueing);
    free(buffers);
}

static void destroy_all_buffers(void *argument) {
    context_state *state = argument;
    for (stream_buffers *buffers; (buffers = state->streams);) {
        state->streams = buffers->next;
        destroy_buffers(buffers);
    }
}

static bool unpin(context_state *state) {
    return pinned_destroy(&state->memory, destroy_all_buffers, state);
}

static void destroy_unpinned(context_state *state) {
    destroy_all_buffers(state);
    pthread_cond_destroy(&state->returned);
    pthread_mutex_destroy(&state->lock);
    free(state);
}

/* Destroys the states that nobody has retained, or with `only_dead` those of them whose context is gone. */
static void destroy_unused(bool only_dead) {
    for (context_state **link = &all_states, *state; (state = *link);) {
        if (state->users || (only_dead && pinned_is_alive(&state->memory)) || !unpin(state)) {
            link = &state->next;
        } else {
            *link = state->next;
            destroy_unpinned(state);
        }
    }
}

static cupric_status set_up(context_state *state, CUcontext context) {
    CUdevice device;
    int has_watchdog;
    TRY(copy_kernel_get(&state->kernel));
    TRY(call_cuCtxGetDevice(&device));
    TRY(call_cuDeviceGetAttribute(&has_watchdog, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, device));
    state->has_watchdog = has_watchdog;
    size_t pairs =
        has_watchdog ? 0 : min_size(max_size(thread_usable_cores(), FEWEST_PAIRS), MOST_KERNEL_BLOCKS);
    TRY(pinned_create(context, 2 * MAILBOX_AREA + pairs * PAIR_SIZE, true, &state->memory));
    const size_t single = sizeof(mailbox), row = MOST_KERNEL_BLOCKS * single;
    char *rest =
        fill(&state->free_lists[SINGLE_MAILBOXES], state->memory.memory, single, MAILBOX_AREA / single);
    rest = fill(&state->free_lists[MAILBOX_ROWS], rest, row, MAILBOX_AREA / row);
    fill(&state->free_lists[STAGING_PAIRS], rest, PAIR_SIZE, pairs);
    return CUPRIC_OK;
}

static cupric_status create(CUcontext context, context_state **created) {
    destroy_unused(true);
    context_state *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (context_state){
        .next = all_states, .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    cupric_status status = set_up(made, context);
    if (status == CUPRIC_OK) {
        *created = all_states = made;
    } else {
        unpin(made);
        destroy_unpinned(made);
    }
    return status;
}

static cupric_status add_buffers(context_state *state, stream_buffers **added) {
    stream_buffers *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (stream_buffers){.next = state->streams, .queueing = PTHREAD_MUTEX_INITIALIZER};
    cupric_status status = pinned_create(state->memory.context, PAIR_SIZE, true, &made->staging);
    if (status == CUPRIC_OK)
        *added = state->streams = made;
    else
        destroy_buffers(made);
    return status;
}

static cupric_status find_buffers(context_state *state, unsigned long long stream_id,
                                  stream_buffers **found) {
    *found = NULL;
    for (stream_buffers *buffers = state->streams; buffers; buffers = buffers->next) {
        if (buffers->stream_id == stream_id) {
            *found = buffers;
            break;
        }
        if (!buffers->users)
            *found = buffers;
    }
    if (*found)
        return CUPRIC_OK;
    capture_guard guard;
    TRY(relaxed_enter(state->memory.context, &guard));
    return relaxed_leave(guard, add_buffers(state, found));
}

static void reset_in_child(void) {
    pthread_mutex_init(&list_lock, NULL);
    all_states = NULL;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void lock_list(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    pthread_mutex_lock(&list_lock);
}

static cupric_status enter_and_create(CUcontext context, context_state **created) {
    capture_guard guard;
    TRY(relaxed_enter(context, &guard));
    return relaxed_leave(guard, create(context, created));
}

cupric_status context_state_retain(CUcontext context, context_state **retained) {
    lock_list();
    context_state *found = all_states;
    while (found && (found->memory.context != context || !pinned_is_alive(&found->memory)))
        found = found->next;
    cupric_status status = found ? CUPRIC_OK : enter_and_create(context, &found);
    if (status == CUPRIC_OK)
        (*retained = found)->users++;
    pthread_mutex_unlock(&list_lock);
    return status;
}

cupric_status context_state_reserve_buffers(context_state *state, CUstream stream,
                                            stream_buffers **reserved) {
    unsigned long long stream_id;
    TRY(call_cuStreamGetId(stream, &stream_id));
    lock_list();
    cupric_status status = find_buffers(state, stream_id, reserved);
    if (status == CUPRIC_OK) {
        (*reserved)->stream_id = stream_id;
        (*reserved)->users++;
    }
    pthread_mutex_unlock(&list_lock);
    return status;
}

void context_state_retain_again(context_state *state) {
    state->users++;
}

void context_state_release(context_state *state) {
    state->users--;
}

void context_state_trim(void) {
    lock_list();
    destroy_unused(false);
    pthread_mutex_unlock(&list_lock);
}
