/* The functions that start and end threads. */
#include "../../support/check.h"
#include "heap.h"
#include "held.h"
#include "imports.h"
#include "plan.h"

#include <errno.h>
#include <pthread.h>

static atomic_long joinable;

typedef struct {
    void *(*run)(void *);
    void *argument;
} beginning;

static void *begin(void *argument) {
    beginning given = *(beginning *)argument;
    free(argument);
    heap_enter_thread();
    void *result = given.run(given.argument);
    heap_leave_thread();
    return result;
}

static int fake_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                               void *argument) {
    if (FIRES(FAULT_THREAD, "pthread_create"))
        return EAGAIN;
    beginning *given = malloc(sizeof *given);
    CHECK(given);
    *given = (beginning){run, argument};
    joinable++;
    CHECK_EQUAL(pthread_create(thread, attributes, begin, given), 0);
    return 0;
}

static int fake_pthread_join(pthread_t thread, void **result) {
    joinable--;
    return pthread_join(thread, result);
}

static int fake_pthread_detach(pthread_t thread) {
    joinable--;
    return pthread_detach(thread);
}

long held_joinable_threads(void) {
    return joinable;
}

const substitute thread_substitutes[] = {
    SUBSTITUTE(pthread_create), SUBSTITUTE(pthread_join), SUBSTITUTE(pthread_detach), {0}};
