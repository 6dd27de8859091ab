#include "base/runner.h"

#include "base/error.h"
#include "base/thread.h"

#include <semaphore.h>
#include <stdlib.h>

/* A burst of blocking work may start any number of threads, and only these many stay afterwards. */
enum { MAX_IDLE_RUNNERS = 128 };

typedef struct {
    void (*run)(void *);
    void *argument;
    bool spins; /* before it sleeps, for the lock and for the next job */
} job;

typedef struct runner {
    struct runner *next;
    sem_t has_job;
    job job;
} runner;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static runner *idle; /* a stack, so that a thread that is still awake is used first */
static unsigned idle_count;

static void take_lock(bool spins) {
    if (spins)
        thread_lock(&lock);
    else
        pthread_mutex_lock(&lock);
}

static bool try_to_take_job(void *self) {
    return sem_trywait(&((runner *)self)->has_job) == 0;
}

/* False, at once, if enough threads are idle already. */
static bool wait_for_job(runner *self) {
    bool spins = self->job.spins;
    take_lock(spins);
    bool has_room = idle_count < MAX_IDLE_RUNNERS;
    if (has_room) {
        self->next = idle;
        idle = self;
        idle_count++;
    }
    pthread_mutex_unlock(&lock);
    if (!has_room)
        return false;
    for (bool has_job = spins && thread_linger(try_to_take_job, self); !has_job;)
        has_job = sem_wait(&self->has_job) == 0;
    return true;
}

static void *serve(void *argument) {
    runner *self = argument;
    do
        self->job.run(self->job.argument);
    while (wait_for_job(self));
    sem_destroy(&self->has_job);
    free(self);
    return NULL;
}

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    idle = NULL;
    idle_count = 0;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static cupric_status start_thread(job first) {
    runner *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (runner){.job = first};
    sem_init(&made->has_job, 0, 0);
    pthread_t thread;
    cupric_status status = thread_start("cupric-runner", serve, made, &thread);
    if (status == CUPRIC_OK)
        pthread_detach(thread);
    else
        free(made);
    return status;
}

static cupric_status start(job given) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    take_lock(given.spins);
    runner *taken = idle;
    if (taken) {
        idle = taken->next;
        idle_count--;
    }
    pthread_mutex_unlock(&lock);
    if (!taken)
        return start_thread(given);
    taken->job = given;
    sem_post(&taken->has_job);
    return CUPRIC_OK;
}

cupric_status runner_start(void (*run)(void *), void *argument) {
    return start((job){run, argument, .spins = true});
}

cupric_status runner_start_without_spinning(void (*run)(void *), void *argument) {
    return start((job){run, argument, .spins = false});
}
