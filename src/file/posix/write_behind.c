#include "file/posix/write_behind.h"

#include "base/thread.h"
#include "base/util.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#define SHORTEST_WRITE (64 * MIB)
#define FLUSH_STEP ((off_t)(8 * MIB))

struct write_behind {
    int fd;
    off_t flushed;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t advanced;
    off_t written;
    bool is_over;
};

static bool wait_for_step(write_behind *self) {
    pthread_mutex_lock(&self->lock);
    while (!self->is_over && self->written - self->flushed < FLUSH_STEP)
        pthread_cond_wait(&self->advanced, &self->lock);
    bool has_step = !self->is_over;
    pthread_mutex_unlock(&self->lock);
    return has_step;
}

/* sync_file_range blocks whenever the disk's queue is full, so it runs on another thread than the writer's.
 * That thread ends with the write. One from base/runner.h would stay, and leave a program that only saves
 * files multithreaded, for which Python warns at each fork. */
static void *flush(void *argument) {
    write_behind *self = argument;
    while (wait_for_step(self) &&
           sync_file_range(self->fd, self->flushed, FLUSH_STEP, SYNC_FILE_RANGE_WRITE) == 0)
        self->flushed += FLUSH_STEP;
    return NULL;
}

/* On other file systems, reserving blocks can do harm: btrfs, for one, does not compress them. */
static bool reserves_blocks_well(int fd) {
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
}

write_behind *write_behind_create(descriptor file, off_t offset, size_t size) {
    if (size < SHORTEST_WRITE || file.callbacks || file.is_direct || !reserves_blocks_well(file.fd))
        return NULL;
    write_behind *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (write_behind){.fd = file.fd,
                           .flushed = offset,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .advanced = PTHREAD_COND_INITIALIZER,
                           .written = offset};
    if (thread_start("cupric-flush", flush, made, &made->thread) == CUPRIC_OK)
        return made;
    free(made);
    return NULL;
}

static void tell_thread(write_behind *self, off_t written, bool is_over) {
    pthread_mutex_lock(&self->lock);
    self->written = written;
    self->is_over = is_over;
    pthread_cond_signal(&self->advanced);
    pthread_mutex_unlock(&self->lock);
}

/* This also reserves the chunk's blocks. Otherwise the flush would allocate them, under a lock that halves
 * the writer's speed. It reserves one chunk at a time, so that a write that stops early leaves no unused
 * blocks. */
void write_behind_announce(write_behind *self, off_t offset, size_t size) {
    if (!self)
        return;
    tell_thread(self, offset, false);
    fallocate(self->fd, FALLOC_FL_KEEP_SIZE, offset, (off_t)size);
}

void write_behind_destroy(write_behind *self) {
    if (!self)
        return;
    tell_thread(self, 0, true);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->advanced);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
