/* Each host thread claims some blocks, and runs one to its end before it starts the next. */
#include "ptx/machine/scheduler.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/runner.h"
#include "ptx/machine/block.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/grid.h"

#include <sched.h>
#include <semaphore.h>

/* Linux wakes a thread up to 50 microseconds late, so the end of a sleep is spent spinning. No nap is long,
 * since a word that sleeping lanes have polled may change at any time. */
enum { SPIN_NANOSECONDS = 80000, LONGEST_NAP_NANOSECONDS = 200000 };

typedef struct {
    ptx_grid grid;
    uint64_t blocks_per_claim;
    _Atomic uint64_t next_block;
    bool is_oversubscribed; /* there are more host threads than cores */
    sem_t runners_finished;
} scheduler;

static void nap_until(int64_t time) {
    int64_t left = time - clock_now() - SPIN_NANOSECONDS;
    if (left > 0)
        nanosleep(&(struct timespec){.tv_nsec = min_size(left, LONGEST_NAP_NANOSECONDS)}, NULL);
}

/* False if the grid has stopped. */
static bool run_to_end(const scheduler *self, ptx_block *block, ptx_worker *worker) {
    ptx_block_state state;
    while ((state = block_run(block, worker)) == BLOCK_WAITING) {
        if (block->idle_until)
            nap_until(block->idle_until);
        /* It may be waiting for a block whose thread has no core. */
        if (self->is_oversubscribed)
            sched_yield();
    }
    return state == BLOCK_FINISHED;
}

static void run_blocks(scheduler *self, ptx_block *block, ptx_worker *worker) {
    for (;;) {
        uint64_t first = atomic_fetch_add(&self->next_block, self->blocks_per_claim);
        for (uint64_t number = first; number < first + self->blocks_per_claim; number++) {
            if (number >= self->grid.block_count)
                return;
            block_assign(block, number);
            if (!run_to_end(self, block, worker))
                return;
        }
    }
}

static void work(void *argument, bool is_caller) {
    (void)is_caller;
    scheduler *self = argument;
    ptx_worker worker;
    worker_start(&worker, &self->grid);
    ptx_block *block = block_create(&self->grid, worker.number % self->grid.launch->host_threads);
    if (block)
        run_blocks(self, block, &worker);
    block_destroy(block);
    worker_finish(&worker);
}

static void work_on_runner(void *argument) {
    scheduler *self = argument;
    work(self, false);
    sem_post(&self->runners_finished);
}

/* For blocks that may wait for each other. The pool's threads may be too few, or busy with other grids,
 * whereas a runner starts at once. */
static void run_on_runners(scheduler *self, size_t threads) {
    ptx_grid *grid = &self->grid;
    self->blocks_per_claim = 1;
    self->is_oversubscribed = threads > grid->launch->host_threads;
    sem_init(&self->runners_finished, 0, 0);
    size_t runners = 0;
    while (!grid->stopped && runners + 1 < threads) {
        if (runner_start(work_on_runner, self) == CUPRIC_OK) {
            runners++;
            continue;
        }
        error_record(PTX_FAULT_OUT_OF_RESOURCES, "kernel %.200s runs %zu blocks at once: %s",
                     grid->launch->kernel->name, threads, cupric_error_message());
        grid_stop(grid);
    }
    if (!grid->stopped)
        work(self, true);
    while (runners)
        if (sem_wait(&self->runners_finished) == 0) /* a signal may interrupt it */
            runners--;
    sem_destroy(&self->runners_finished);
}

static void run_on_pool(scheduler *self, size_t threads) {
    /* Claims of neighbouring blocks keep threads off each other's cache lines. Many claims even out the load.
     */
    self->blocks_per_claim = self->grid.block_count / (64 * self->grid.launch->host_threads) + 1;
    pool_run(threads, work, self);
}

cupric_status scheduler_run(const ptx_launch *launch, ptx_executor *execute) {
    scheduler self = {0};
    if (grid_start(&self.grid, launch, execute)) {
        size_t threads = min_size(launch->host_threads, self.grid.block_count);
        size_t resident_together = launch->cooperative ? self.grid.block_count : self.grid.cluster_blocks;
        if (resident_together > 1)
            run_on_runners(&self, max_size(resident_together, threads));
        else
            run_on_pool(&self, threads);
    }
    return grid_finish(&self.grid);
}
