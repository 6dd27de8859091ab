/* What one context needs for stream-ordered transfers: the copy kernel, its mailboxes and staging buffers.
 * All of it is made before a transfer is queued, because a driver call could deadlock once the stream is
 * waiting for us. */
#ifndef CUPRIC_FILE_STREAM_CONTEXT_STATE_H
#define CUPRIC_FILE_STREAM_CONTEXT_STATE_H

#include "base/util.h"
#include "file/pinned.h"
#include "file/posix/descriptor.h"
#include "file/stream/copy_kernel.h"

#include <pthread.h>

#define KERNEL_BUFFER_SIZE (KERNEL_CHUNK + DIRECT_BLOCK)
#define MOST_KERNEL_BLOCKS 16

typedef struct context_state context_state;

/* An array of mailboxes, one for each block of a launch. */
typedef struct {
    mailbox *first;
    unsigned count;
} mailbox_row;

/* The first call for a context loads the kernel and pins memory. */
cupric_status context_state_retain(CUcontext context, context_state **retained);
void context_state_retain_again(context_state *state);
void context_state_release(context_state *state);

/* Destroys the states that nobody has retained, in the contexts where pinned_destroy can. */
void context_state_trim(void);

/* Whether the GPU ends a kernel that runs for more than a few seconds. */
bool context_state_has_watchdog(const context_state *state);

/* Under a watchdog, each stream that has transfers queued gets a pair of staging buffers to itself. */
typedef struct stream_buffers {
    struct stream_buffers *next;
    pinned staging;
    unsigned long long stream_id;
    atomic_size_t users;      /* queued transfers; each subtracts one when it ends */
    pthread_mutex_t queueing; /* keeps two threads' transfers from interleaving in the stream */
} stream_buffers;

cupric_status context_state_reserve_buffers(context_state *state, CUstream stream, stream_buffers **reserved);

/* The rest make no driver call. */

CUfunction context_state_kernel(const context_state *state);

/* The pinned memory that holds the mailboxes and the shared staging buffers. */
const pinned *context_state_memory(const context_state *state);

/* Gives zeroed mailboxes: as many as wanted, up to MOST_KERNEL_BLOCKS, or just one if no row is free. If
 * queued transfers hold all the mailboxes, it waits. */
mailbox_row context_state_take_mailboxes(context_state *state, unsigned wanted);
void context_state_return_mailboxes(context_state *state, mailbox_row row);

/* Gives a pair of the shared staging buffers, which are adjacent. If all are busy it waits, or with
 * `may_wait` false gives null. */
char *context_state_take_buffers(context_state *state, bool may_wait);
void context_state_return_buffers(context_state *state, char *buffers);

/* The error that has ended all work in the context, once a callback has seen one. */
void context_state_set_fault(context_state *state, CUresult fault);
CUresult context_state_fault(const context_state *state);

#endif
