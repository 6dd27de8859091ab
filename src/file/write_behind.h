/* While a large buffered write runs, another thread starts what it has written on its way to the disk, so
 * that a flush afterwards finds less to do. The writer cannot do that itself: it would wait whenever the
 * disk's queue is full, even if no flush follows. */
#ifndef CUPRIC_FILE_WRITE_BEHIND_H
#define CUPRIC_FILE_WRITE_BEHIND_H

#include "base/pool.h"
#include "base/util.h"

#include <pthread.h>
#include <sys/types.h>

#define WRITE_BEHIND_LEAST (32 * MIB)

typedef struct {
    int fd;
    pool_task *write;
    void *argument;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t advanced;
    off_t started, written;
    bool has_ended;
} write_behind;

/* Runs `write` on this thread. It must write in order from `offset`, and tell of its progress. */
void write_behind_run(write_behind *self, int fd, off_t offset, pool_task *write, void *argument);
void write_behind_advance(write_behind *self, off_t written);

#endif
