#include "file/write_behind.h"

#include <fcntl.h>

/* The write's return waits for one step at most. */
#define STEP ((off_t)(8 * MIB))

/* Steps end on a grid, so that none has a page that the writer is still filling. */
static off_t step_end(const write_behind *self) {
    return (self->started / STEP + 1) * STEP;
}

static bool has_step(const write_behind *self) {
    return self->written / STEP > self->started / STEP;
}

/* This is only a hint. Since it does not wait for the disk, a later fsync still reports any failure. */
static void follow(write_behind *self) {
    pthread_mutex_lock(&self->lock);
    while (!self->has_ended) {
        if (!has_step(self)) {
            pthread_cond_wait(&self->advanced, &self->lock);
            continue;
        }
        off_t start = self->started, end = self->started = step_end(self);
        pthread_mutex_unlock(&self->lock);
        sync_file_range(self->fd, start, end - start, SYNC_FILE_RANGE_WRITE);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

static void take_part(void *argument, bool is_caller) {
    write_behind *self = argument;
    if (!is_caller) {
        follow(self);
        return;
    }
    self->write(self->argument, true);
    pthread_mutex_lock(&self->lock);
    self->has_ended = true;
    pthread_cond_signal(&self->advanced);
    pthread_mutex_unlock(&self->lock);
}

void write_behind_run(write_behind *self, int fd, off_t offset, pool_task *write, void *argument) {
    *self = (write_behind){fd,     write,  argument, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                           offset, offset, false};
    pool_run(2, take_part, self);
    pthread_cond_destroy(&self->advanced);
    pthread_mutex_destroy(&self->lock);
}

void write_behind_advance(write_behind *self, off_t written) {
    pthread_mutex_lock(&self->lock);
    self->written = written;
    if (has_step(self))
        pthread_cond_signal(&self->advanced);
    pthread_mutex_unlock(&self->lock);
}
