#include "loader/vendor_fixes/linker_threads.h"

#include "base/map.h"
#include "base/thread.h"
#include "base/util.h"

#define MOST_HOMES 16

typedef struct {
    symbol_id symbol;
    nvJitLinkHandle *handle;
    nvJitLinkInputType type;
    const void *data; /* or the options */
    size_t size;      /* or their count */
    const char *name;
    nvJitLinkResult result;
    bool is_done;
} errand;

typedef struct {
    pthread_cond_t changed;
    errand *current;
    size_t linkers;
} home;

static _Atomic any_function create, add_data, add_file, complete, destroy;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static home homes[MOST_HOMES];
static size_t home_count;
static word_map residents; /* handle to home */

static nvJitLinkResult call_vendor(const errand *call) {
    switch (call->symbol) {
    case SYMBOL_nvJitLinkCreate:
        return ((PFN_nvJitLinkCreate)create)(call->handle, (uint32_t)call->size, (const char **)call->data);
    case SYMBOL_nvJitLinkAddData:
        return ((PFN_nvJitLinkAddData)add_data)(*call->handle, call->type, call->data, call->size,
                                                call->name);
    case SYMBOL_nvJitLinkAddFile:
        return ((PFN_nvJitLinkAddFile)add_file)(*call->handle, call->type, call->name);
    case SYMBOL_nvJitLinkComplete:
        return ((PFN_nvJitLinkComplete)complete)(*call->handle);
    default:
        return ((PFN_nvJitLinkDestroy)destroy)(call->handle);
    }
}

static void *serve(void *argument) {
    pthread_mutex_lock(&lock);
    for (home *self = argument;;) {
        while (!self->current)
            pthread_cond_wait(&self->changed, &lock);
        errand *call = self->current;
        pthread_mutex_unlock(&lock);
        call->result = call_vendor(call);
        pthread_mutex_lock(&lock);
        call->is_done = true;
        self->current = NULL;
        pthread_cond_broadcast(&self->changed);
    }
    return NULL;
}

/* These three need the lock. */

/* Without a home, the call runs here: the linker is not ours, or there was no thread or memory for it. */
static void run_at(home *home, errand *call) {
    if (!home) {
        pthread_mutex_unlock(&lock);
        call->result = call_vendor(call);
        pthread_mutex_lock(&lock);
        return;
    }
    while (home->current)
        pthread_cond_wait(&home->changed, &lock);
    home->current = call;
    pthread_cond_broadcast(&home->changed);
    while (!call->is_done)
        pthread_cond_wait(&home->changed, &lock);
}

/* Linkers that share a home take turns, so up to one for each core gets its own. */
static home *emptiest_home(void) {
    home *best = NULL, *next = homes + home_count;
    for (home *each = homes; each < next; each++)
        if (!best || each->linkers < best->linkers)
            best = each;
    if ((best && !best->linkers) || home_count == min_size(thread_usable_cores(), MOST_HOMES))
        return best;
    *next = (home){.changed = PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    if (thread_start("cupric-linker", serve, next, &thread) != CUPRIC_OK)
        return best;
    pthread_detach(thread);
    home_count++;
    return next;
}

/* A failed creation may give a handle too, for its log. */
static void move_in(errand *call) {
    nvJitLinkHandle made = NULL, *wanted = call->handle;
    call->handle = &made;
    /* A placeholder keeps room in the map, so that nothing can fail once the linker exists. */
    home *home = map_put(&residents, (uintptr_t)&made, 1) == CUPRIC_OK ? emptiest_home() : NULL;
    if (home)
        home->linkers++;
    run_at(home, call);
    map_remove(&residents, (uintptr_t)&made);
    if (home && made)
        map_put(&residents, (uintptr_t)made, (uintptr_t)home);
    if (made)
        *wanted = made;
    else if (home)
        home->linkers--;
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void reset_in_child(void) {
    home_count = 0;
    map_clear(&residents);
    release_lock();
}

static void watch_fork(void) {
    pthread_atfork(take_lock, release_lock, reset_in_child);
}

static nvJitLinkResult run(errand call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!call.handle)
        return call_vendor(&call);
    int cancel_state;
    pthread_once(&once, watch_fork);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    take_lock();
    if (call.symbol == SYMBOL_nvJitLinkCreate) {
        move_in(&call);
    } else {
        home *found = (home *)map_get(&residents, (uintptr_t)*call.handle);
        /* Forgotten before it is freed, as another linker may get its address at once. */
        if (call.symbol == SYMBOL_nvJitLinkDestroy && map_remove(&residents, (uintptr_t)*call.handle))
            found->linkers--;
        run_at(found, &call);
    }
    release_lock();
    pthread_setcancelstate(cancel_state, NULL);
    return call.result;
}

static nvJitLinkResult create_at_home(nvJitLinkHandle *handle, uint32_t count, const char **options) {
    return run((errand){SYMBOL_nvJitLinkCreate, handle, .data = options, .size = count});
}

static nvJitLinkResult add_data_at_home(nvJitLinkHandle handle, nvJitLinkInputType type, const void *data,
                                        size_t size, const char *name) {
    return run((errand){SYMBOL_nvJitLinkAddData, &handle, type, data, size, .name = name});
}

static nvJitLinkResult add_file_at_home(nvJitLinkHandle handle, nvJitLinkInputType type, const char *path) {
    return run((errand){SYMBOL_nvJitLinkAddFile, &handle, type, .name = path});
}

static nvJitLinkResult complete_at_home(nvJitLinkHandle handle) {
    return run((errand){SYMBOL_nvJitLinkComplete, .handle = &handle});
}

static nvJitLinkResult destroy_at_home(nvJitLinkHandle *handle) {
    return run((errand){SYMBOL_nvJitLinkDestroy, .handle = handle});
}

any_function linker_homes_wrap(symbol_id symbol, any_function function) {
#define WRAP(name, vendor)                  \
    case SYMBOL_##name:                     \
        (vendor) = function;                \
        return (any_function)(PFN_##name) { \
            vendor##_at_home                \
        }
    switch (symbol) {
        WRAP(nvJitLinkCreate, create);
        WRAP(nvJitLinkAddData, add_data);
        WRAP(nvJitLinkAddFile, add_file);
        WRAP(nvJitLinkComplete, complete);
        WRAP(nvJitLinkDestroy, destroy);
    default:
        return function;
    }
#undef WRAP
}
