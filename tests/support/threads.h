/* Running part of a test on many threads, or in a child process. */
#ifndef CUPRIC_TESTS_THREADS_H
#define CUPRIC_TESTS_THREADS_H

#include "check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*run)(int index);
    int index;
} racer;

static inline void *race(void *argument) {
    racer *self = argument;
    pthread_barrier_wait(self->start);
    self->run(self->index);
    return NULL;
}

/* Starts `count` threads at the same moment, and waits for them. */
static inline void run_together(int count, void (*run)(int index)) {
    racer racers[count];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, count);
    for (int i = 0; i < count; i++) {
        racers[i] = (racer){.start = &start, .run = run, .index = i};
        CHECK_EQUAL(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(racers[i].thread, NULL);
    pthread_barrier_destroy(&start);
}

/* ThreadSanitizer gives up if a child's thread gets the stack of one of the parent's, so none of those may
 * fit. */
static inline void outgrow_inherited_stacks(void) {
    pthread_attr_t defaults;
    size_t size;
    CHECK(pthread_getattr_default_np(&defaults) == 0 && pthread_attr_getstacksize(&defaults, &size) == 0);
    CHECK(pthread_attr_setstacksize(&defaults, 2 * size) == 0 && pthread_setattr_default_np(&defaults) == 0);
    pthread_attr_destroy(&defaults);
}

static inline void run_in_child(void (*run)(void)) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(60);
        outgrow_inherited_stacks();
        run();
        _exit(0);
    }
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

#endif
