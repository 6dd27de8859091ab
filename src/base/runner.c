#include "base/runner.h"

#include "base/error.h"
#include "base/thread.h"

#include <semaphore.h>
#include <stdlib.h>

typedef struct runner {
    struct runner *next;
    sem_t has_work;
    void (*run)(void *);
    void *argument;
} runner;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static runner *idle;

static bool take_work(void *self) {
    return sem_trywait(&((runner *)self)->has_work) == 0;
}

static void *serve(void *argument) {
    for (runner *self = argument;;) {
        self->run(self->argument);
        thread_lock(&lock);
        self->next = idle;
        idle = self;
        pthread_mutex_unlock(&lock);
        for (bool has_work = thread_linger(take_work, self); !has_work;)
            has_work = sem_wait(&self->has_work) == 0;
    }
    return NULL;
}

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    idle = NULL;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static cupric_status start_thread(void (*run)(void *), void *argument) {
    runner *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (runner){.run = run, .argument = argument};
    sem_init(&made->has_work, 0, 0);
    pthread_t thread;
    cupric_status status = thread_start("cupric-runner", serve, made, &thread);
    if (status == CUPRIC_OK)
        pthread_detach(thread);
    else
        free(made);
    return status;
}

cupric_status runner_start(void (*run)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    thread_lock(&lock);
    runner *taken = idle;
    if (taken)
        idle = taken->next;
    pthread_mutex_unlock(&lock);
    if (!taken)
        return start_thread(run, argument);
    taken->run = run;
    taken->argument = argument;
    sem_post(&taken->has_work);
    return CUPRIC_OK;
}
