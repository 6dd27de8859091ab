/* Sends the finished part of a long buffered write on to the disk while the rest is being written, so that a
 * later fsync has less to wait for. It is only advice to the kernel: nothing here can fail the write, and a
 * failure of the disk is still there for fsync to report. */
#ifndef CUPRIC_FILE_POSIX_WRITE_BEHIND_H
#define CUPRIC_FILE_POSIX_WRITE_BEHIND_H

#include "file/posix/descriptor.h"

typedef struct write_behind write_behind;

/* Null for a write that would not gain. The other functions accept that. */
write_behind *write_behind_create(descriptor file, off_t offset, size_t size);

/* Call it before writing each chunk, in order. */
void write_behind_announce(write_behind *flusher, off_t offset, size_t size);

void write_behind_destroy(write_behind *flusher);

#endif
