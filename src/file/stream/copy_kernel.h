/* The kernel that keeps a stream waiting while its transfer runs, and makes the copies that host threads post
 * to it. */
#ifndef CUPRIC_FILE_STREAM_COPY_KERNEL_H
#define CUPRIC_FILE_STREAM_COPY_KERNEL_H

#include "base/util.h"
#include "file/backend.h"
#include "generated/driver_api.h"

#include <stdatomic.h>

#define KERNEL_CHUNK MIB
#define KERNEL_THREADS 256
#define KERNEL_VECTOR 16
#define MAILBOX_STOP INT32_MAX /* above every count, also as cuStreamWaitValue32 compares them */

/* Pinned memory through which the host sends commands to one block of the kernel, which polls it. */
typedef struct {
    _Atomic uint32_t posted;   /* set by the host: the number of commands so far, or MAILBOX_STOP */
    _Atomic uint32_t progress; /* set by the block: 0 until it runs, then 1 + the commands finished */
    _Alignas(16) struct copy_command {
        uint64_t to, from, size;  /* the addresses are equal modulo KERNEL_VECTOR; the size is not 0 */
    } commands[BUFFERS_PER_PAIR]; /* a ring */
} mailbox;

/* Gives `cupric_stream_copy(mailbox *mailboxes, uint32_t first, uint32_t end)` for the current context. Each
 * block runs the commands of its mailbox from number `first` up to `end`, or until MAILBOX_STOP.
 *
 * The first call for a context loads the kernel, and like any loading of code, waits for all the work that is
 * queued there. */
cupric_status copy_kernel_get(CUfunction *function);

/* Loads the kernel into the current context, if there is one, so that queueing a transfer later need not
 * wait. It ignores a failure, and does not fall back on nvJitLink: the first transfer does that. */
void copy_kernel_preload(void);

#endif
