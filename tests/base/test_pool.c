/* The pool runs tasks on several threads, for several callers at once, and again after a fork. */
// LINK: cupric_base
#include "../support/threads.h"
#include "base/pool.h"

#include <signal.h>
#include <stdatomic.h>

static void meet(void *barrier, bool is_caller) {
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    CHECK_EQUAL(sigismember(&blocked, SIGINT), !is_caller);
    pthread_barrier_wait(barrier);
}

static void four_threads_meet(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 4);
    pool_run(4, meet, &barrier);
    pthread_barrier_destroy(&barrier);
}

typedef struct {
    atomic_int next, total;
} sum;

static void add(void *argument, bool is_caller) {
    (void)is_caller;
    sum *shared = argument;
    for (int term; (term = ++shared->next) <= 1000;)
        shared->total += term;
}

static void add_repeatedly(int index) {
    for (int round = 0; round < 200; round++) {
        sum shared = {0};
        pool_run(1 + index % 6, add, &shared);
        CHECK_EQUAL(shared.total, 500500);
    }
}

int main(void) {
    four_threads_meet();
    run_together(12, add_repeatedly);
    run_in_child(four_threads_meet);
}
