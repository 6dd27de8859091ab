/* The runner gives each job a thread at once, ends its surplus threads, and works again after a fork. */
// LINK: cupric_base
#include "../support/threads.h"
#include "base/runner.h"

#include <dirent.h>
#include <semaphore.h>

enum { BURST = 200, KEPT = 128 };

static pthread_barrier_t all_started;
static sem_t finished;

static void meet(void *unused) {
    (void)unused;
    pthread_barrier_wait(&all_started);
    sem_post(&finished);
}

static int count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    CHECK(folder);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/* No job can finish until all have started. Gives the number of threads just before that. */
static int run_blocking_jobs(int count) {
    pthread_barrier_init(&all_started, NULL, count + 1);
    sem_init(&finished, 0, 0);
    for (int i = 0; i < count; i++)
        CHECK_OK((i % 2 ? runner_start : runner_start_without_spinning)(meet, NULL));
    int threads = count_threads();
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(sem_wait(&finished), 0);
    return threads;
}

static void a_few_jobs_run(void) {
    CHECK(run_blocking_jobs(4) > 4);
}

int main(void) {
    alarm(120);
    int others = run_blocking_jobs(BURST) - BURST;
    while (count_threads() > others + KEPT)
        usleep(1000);
    /* A thread ends only once the idle ones are as many as are kept, so these need no new thread. */
    CHECK_EQUAL(run_blocking_jobs(KEPT), others + KEPT);
    run_in_child(a_few_jobs_run);
}
