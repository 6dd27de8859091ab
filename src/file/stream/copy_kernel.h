/* The kernel that holds a stream while its transfer runs, and makes the copies that host threads ask for. */
#ifndef CUPRIC_FILE_STREAM_COPY_KERNEL_H
#define CUPRIC_FILE_STREAM_COPY_KERNEL_H

#include "base/util.h"
#include "file/backend.h"
#include "generated/driver_api.h"

#include <stdatomic.h>

#define RELAY_PIECE MIB
#define RELAY_THREADS 256
#define RELAY_VECTOR 16
#define RELAY_STOP INT32_MAX /* above every count, as cuStreamWaitValue32 compares them */

/* Each block of the kernel serves one of these, in pinned memory. */
typedef struct {
    _Atomic uint32_t posted; /* by the host: the number of orders so far, or RELAY_STOP */
    _Atomic uint32_t served; /* by the block: 0 until it runs, then one more than the orders finished */
    _Alignas(16) struct relay_order {
        uint64_t to, from, size; /* the addresses are equal modulo RELAY_VECTOR, and the size is not 0 */
    } orders[SLOTS_PER_LANE];    /* used in turn */
} relay_channel;

/* `relay(relay_channel *channels, uint32_t first, uint32_t end)` in the current context. It serves the orders
 * from `first` up to `end`, or until the stop. Loading any code into a context waits for all the work that is
 * queued there, so the first call for each context does. */
cupric_status relay_kernel_get(CUfunction *function);

/* Makes that first call, if the thread has a context, so that queueing a transfer need not wait. A failure,
 * and the need for nvJitLink, are left to a transfer. */
void relay_kernel_preload(void);

#endif
