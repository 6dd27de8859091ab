#include "base/pool.h"

#include "base/error.h"
#include "base/thread.h"

#include <stdatomic.h>

typedef struct job {
    struct job *next;
    pool_task *task;
    void *argument;
    unsigned open_slots; /* how many more workers may join; the job is queued while this is nonzero */
    atomic_uint running;
    pthread_cond_t finished;
} job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_queued = PTHREAD_COND_INITIALIZER;
static job *queue;
static atomic_uint open_slots;     /* of all the jobs in the queue */
static unsigned workers, spinning; /* a spinning worker is idle, and needs no waking */

static bool has_open_slot(void *unused) {
    (void)unused;
    return open_slots > 0;
}

static bool has_no_workers(void *argument) {
    return ((job *)argument)->running == 0;
}

static void wait_for_job(void) {
    if (!queue) {
        spinning++;
        pthread_mutex_unlock(&lock);
        thread_linger(has_open_slot, NULL);
        thread_lock(&lock);
        spinning--;
    }
    while (!queue)
        pthread_cond_wait(&work_queued, &lock);
}

static void *work(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        wait_for_job();
        job *taken = queue;
        open_slots--;
        if (--taken->open_slots == 0)
            queue = taken->next;
        taken->running++;
        pthread_mutex_unlock(&lock);
        taken->task(taken->argument, false);
        thread_lock(&lock);
        if (--taken->running == 0)
            pthread_cond_signal(&taken->finished);
    }
    return unused;
}

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&work_queued, NULL);
    queue = NULL;
    open_slots = 0;
    workers = spinning = 0;
}

static void watch_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

/* The link that points to `wanted`; with NULL, the end of the queue. */
static job **link_to(const job *wanted) {
    job **link = &queue;
    while (*link != wanted)
        link = &(*link)->next;
    return link;
}

void pool_run(unsigned threads, pool_task *task, void *argument) {
    if (threads <= 1) {
        task(argument, true);
        return;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    job mine = {NULL, task, argument, threads - 1, 0, PTHREAD_COND_INITIALIZER};
    thread_lock(&lock);
    for (pthread_t thread; workers < threads - 1; workers++) {
        if (thread_start("cupric-worker", work, NULL, &thread) != CUPRIC_OK)
            break;
        pthread_detach(thread);
    }
    *link_to(NULL) = &mine;
    open_slots += mine.open_slots;
    unsigned to_wake = open_slots > spinning ? open_slots - spinning : 0;
    pthread_mutex_unlock(&lock);
    for (unsigned i = 1; i < threads && i <= to_wake; i++)
        pthread_cond_signal(&work_queued);

    task(argument, true);

    thread_linger(has_no_workers, &mine);
    thread_lock(&lock);
    open_slots -= mine.open_slots;
    if (mine.open_slots)
        *link_to(&mine) = mine.next;
    while (mine.running)
        pthread_cond_wait(&mine.finished, &lock);
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&mine.finished);
}
