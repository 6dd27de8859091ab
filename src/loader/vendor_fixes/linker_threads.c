#include "loader/vendor_fixes/linker_threads.h"

#include "base/map.h"
#include "base/runner.h"
#include "base/thread.h"
#include "base/util.h"

#include <string.h>

#define MOST_WORKERS 16

/* One call of nvJitLink. Only the arguments that `symbol` has are set. */
typedef struct {
    symbol_id symbol;
    nvJitLinkHandle *handle;
    const char **options;
    uint32_t option_count;
    nvJitLinkInputType input_type;
    const void *data;
    size_t size;
    const char *name; /* of the data, or of the file */
    nvJitLinkResult result;
    bool is_done;
} request;

typedef struct {
    pthread_cond_t changed;
    request *current;
    size_t references; /* one for each of its linkers, and one for each call that runs or waits here */
    bool has_thread;   /* it gives the thread back to the runner when no reference is left */
} worker;

static _Atomic any_function vendor_create, vendor_add_data, vendor_add_file, vendor_complete, vendor_destroy;

/* `lock` guards the workers and the map. `starting` is taken before it, and is held while a worker gets its
 * thread, so that no linker is given to a worker whose thread may yet fail to start. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, starting = PTHREAD_MUTEX_INITIALIZER;
static worker workers[MOST_WORKERS];
static word_map worker_by_linker;

static nvJitLinkResult call_vendor(const request *call) {
    switch (call->symbol) {
    case SYMBOL_nvJitLinkCreate:
        return ((PFN_nvJitLinkCreate)vendor_create)(call->handle, call->option_count, call->options);
    case SYMBOL_nvJitLinkAddData:
        return ((PFN_nvJitLinkAddData)vendor_add_data)(*call->handle, call->input_type, call->data,
                                                       call->size, call->name);
    case SYMBOL_nvJitLinkAddFile:
        return ((PFN_nvJitLinkAddFile)vendor_add_file)(*call->handle, call->input_type, call->name);
    case SYMBOL_nvJitLinkComplete:
        return ((PFN_nvJitLinkComplete)vendor_complete)(*call->handle);
    default:
        return ((PFN_nvJitLinkDestroy)vendor_destroy)(call->handle);
    }
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* Workers */

/* A runner's job. */
static void serve(void *argument) {
    worker *self = argument;
    take_lock();
    while (self->references) {
        request *call = self->current;
        if (!call) {
            pthread_cond_wait(&self->changed, &lock);
            continue;
        }
        release_lock();
        call->result = call_vendor(call);
        take_lock();
        call->is_done = true;
        self->current = NULL;
        pthread_cond_broadcast(&self->changed);
    }
    self->has_thread = false;
    release_lock();
}

/* Needs the lock. Linkers that share a worker take turns, so there is a worker for each core. Null only if
 * `needs_thread` and none has one. */
static worker *least_busy_worker(bool needs_thread) {
    worker *best = NULL, *end = workers + min_size(thread_usable_cores(), MOST_WORKERS);
    for (worker *each = workers; each < end; each++)
        if ((each->has_thread || !needs_thread) && (!best || each->references < best->references))
            best = each;
    return best;
}

/* Gives a worker that has a thread, with a reference for the caller. Null if no thread can be had. */
static worker *acquire_worker(void) {
    pthread_mutex_lock(&starting);
    take_lock();
    worker *chosen = least_busy_worker(false);
    if (chosen->has_thread) {
        chosen->references++;
    } else {
        *chosen = (worker){.changed = PTHREAD_COND_INITIALIZER, .references = 1, .has_thread = true};
        /* The runner may register fork handlers, which can wait for a fork that is waiting for the lock. */
        release_lock();
        cupric_status status = runner_start_without_spinning(serve, chosen);
        take_lock();
        if (status != CUPRIC_OK) {
            *chosen = (worker){0};
            if ((chosen = least_busy_worker(true)))
                chosen->references++;
        }
    }
    release_lock();
    pthread_mutex_unlock(&starting);
    return chosen;
}

/* Needs the lock. `target` may be null. */
static void release_worker(worker *target) {
    if (target && --target->references == 0)
        pthread_cond_broadcast(&target->changed);
}

/* Needs the lock, and lets go of it while the call runs. With no worker the call runs on this thread: the
 * linker was created elsewhere, or there was no thread or no memory for it. */
static void run_on(worker *target, request *call) {
    if (!target) {
        release_lock();
        call->result = call_vendor(call);
        take_lock();
        return;
    }
    while (target->current)
        pthread_cond_wait(&target->changed, &lock);
    target->current = call;
    pthread_cond_broadcast(&target->changed);
    while (!call->is_done)
        pthread_cond_wait(&target->changed, &lock);
}

/* Forwarding */

/* A failed creation may give a linker too, from which the log can be read. */
static void forward_creation(request *call) {
    nvJitLinkHandle created = NULL, *output = call->handle;
    call->handle = &created;
    worker *target = acquire_worker();
    take_lock();
    /* A placeholder reserves room in the map, so that nothing can fail once the linker exists. */
    if (map_put(&worker_by_linker, (uintptr_t)&created, 1) != CUPRIC_OK) {
        release_worker(target);
        target = NULL;
    }
    run_on(target, call);
    map_remove(&worker_by_linker, (uintptr_t)&created);
    if (target && created)
        map_put(&worker_by_linker, (uintptr_t)created,
                (uintptr_t)target); /* which takes over the reference */
    else
        release_worker(target);
    release_lock();
    call->handle = output;
    if (created)
        *output = created;
}

static void forward_to_linkers_worker(request *call) {
    take_lock();
    worker *target = (worker *)map_get(&worker_by_linker, (uintptr_t)*call->handle);
    /* A linker leaves the map before it is freed, since a new one may get its address at once. This call
     * then takes over its reference. */
    if (call->symbol == SYMBOL_nvJitLinkDestroy)
        map_remove(&worker_by_linker, (uintptr_t)*call->handle);
    else if (target)
        target->references++;
    run_on(target, call);
    release_worker(target);
    release_lock();
}

static void reset_in_child(void) {
    memset(workers, 0, sizeof workers);
    map_clear(&worker_by_linker);
    pthread_mutex_init(&starting, NULL);
    release_lock();
}

static void watch_fork(void) {
    pthread_atfork(take_lock, release_lock, reset_in_child);
}

static nvJitLinkResult forward(request call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!call.handle)
        return call_vendor(&call);
    pthread_once(&once, watch_fork);
    /* The worker reads the request from this thread's stack. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (call.symbol == SYMBOL_nvJitLinkCreate)
        forward_creation(&call);
    else
        forward_to_linkers_worker(&call);
    pthread_setcancelstate(cancel_state, NULL);
    return call.result;
}

/* The wrappers */

static nvJitLinkResult create(nvJitLinkHandle *handle, uint32_t count, const char **options) {
    return forward((request){SYMBOL_nvJitLinkCreate, handle, .options = options, .option_count = count});
}

static nvJitLinkResult add_data(nvJitLinkHandle handle, nvJitLinkInputType type, const void *data,
                                size_t size, const char *name) {
    return forward((request){SYMBOL_nvJitLinkAddData, &handle, .input_type = type, .data = data, .size = size,
                             .name = name});
}

static nvJitLinkResult add_file(nvJitLinkHandle handle, nvJitLinkInputType type, const char *path) {
    return forward((request){SYMBOL_nvJitLinkAddFile, &handle, .input_type = type, .name = path});
}

static nvJitLinkResult complete(nvJitLinkHandle handle) {
    return forward((request){SYMBOL_nvJitLinkComplete, .handle = &handle});
}

static nvJitLinkResult destroy(nvJitLinkHandle *handle) {
    return forward((request){SYMBOL_nvJitLinkDestroy, .handle = handle});
}

any_function linker_threads_wrap(symbol_id symbol, any_function function) {
    /* The compound literal makes the compiler check the wrapper's signature. */
#define WRAP(name, wrapper)          \
    case SYMBOL_##name:              \
        vendor_##wrapper = function; \
        return (any_function)((PFN_##name){wrapper})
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
