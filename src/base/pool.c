#include "base/pool.h"

#include "base/error.h"
#include "base/thread.h"

#include <stdatomic.h>

typedef struct job {
    struct job *next;
    pool_task *task;
    void *argument;
    unsigned vacancies; /* the job is queued while this is nonzero */
    atomic_uint running;
    pthread_cond_t finished;
} job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_queued = PTHREAD_COND_INITIALIZER;
static job *queue;
static atomic_uint vacancies; /* of all the jobs in the queue */
static unsigned workers, lingering;

static bool has_vacancy(void *unused) {
    (void)unused;
    return vacancies > 0;
}

static bool is_deserted(void *argument) {
    return ((job *)argument)->running == 0;
}

static void wait_for_job(void) {
    if (!queue) {
        lingering++;
        pthread_mutex_unlock(&lock);
        thread_linger(has_vacancy, NULL);
        thread_lock(&lock);
        lingering--;
    }
    while (!queue)
        pthread_cond_wait(&work_queued, &lock);
}

static void *work(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        wait_for_job();
        job *taken = queue;
        vacancies--;
        if (--taken->vacancies == 0)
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
    vacancies = 0;
    workers = lingering = 0;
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
    vacancies += mine.vacancies;
    unsigned to_wake = vacancies > lingering ? vacancies - lingering : 0;
    pthread_mutex_unlock(&lock);
    for (unsigned i = 1; i < threads && i <= to_wake; i++)
        pthread_cond_signal(&work_queued);

    task(argument, true);

    thread_linger(is_deserted, &mine);
    thread_lock(&lock);
    vacancies -= mine.vacancies;
    if (mine.vacancies)
        *link_to(&mine) = mine.next;
    while (mine.running)
        pthread_cond_wait(&mine.finished, &lock);
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&mine.finished);
}
