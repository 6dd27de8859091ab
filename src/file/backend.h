/* A copy back end moves chunks between device memory and pinned staging buffers. It lends each thread of a
 * transfer a pair of such buffers, so that the thread can read or write the file with one while the other is
 * being copied.
 *
 * blocking/ has back ends that copy with the driver, and stream/ one that copies with a kernel. */
#ifndef CUPRIC_FILE_BACKEND_H
#define CUPRIC_FILE_BACKEND_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUFFERS_PER_PAIR 2

/* Each back end has its own struct for a pair, with this as the first member. */
typedef struct {
    char *buffers[BUFFERS_PER_PAIR];
} staging_pair;

typedef struct {
    size_t buffer; /* its index in the pair; no other copy may be using it */
    bool is_to_device;
    bool is_awaited; /* `wait` may be called for this copy; otherwise only `release` waits for it */
    uintptr_t device;
    char *staged; /* inside the buffer */
    size_t size;
} staged_copy;

typedef struct copy_backend {
    size_t chunk_limit;
    /* A copy's staged and device addresses must be equal modulo this. Buffers have room for that shift. */
    size_t copy_alignment;
    size_t thread_limit; /* the most pairs that it can lend to one transfer */
    /* A transfer's first pair is acquired before its others, and released after them. If every pair is busy,
     * this waits when asked for a first one, and gives null when asked for another. */
    cupric_status (*acquire)(struct copy_backend *, bool is_first, staging_pair **acquired);
    /* Starts a copy, and does not wait for it. */
    cupric_status (*start)(staging_pair *, staged_copy copy);
    /* Waits for the latest copy to or from a buffer. */
    cupric_status (*wait)(staging_pair *, size_t buffer);
    /* Gives the pair back, also on failure. Once the first has been released, every copy has ended. */
    cupric_status (*release)(staging_pair *);
} copy_backend;

#endif
