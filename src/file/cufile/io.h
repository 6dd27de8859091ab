/* The steps that every cuFile read or write takes, whether blocking, in a batch or in a stream: it is
 * admitted, run and retired. */
#ifndef CUPRIC_FILE_CUFILE_IO_H
#define CUPRIC_FILE_CUFILE_IO_H

#include "file/cufile/registry.h"
#include "file/engine.h"

typedef struct {
    transfer transfer;
    registered_file *file;
    memory_info memory;
    size_t registered; /* the buffer's registered length, or 0 if it is not registered */
    bool is_timed;

    /* The outcome */
    size_t done;
    int failure; /* an errno value or a cuFile code */
    uint64_t nanoseconds;
} io_request;

static inline io_request io_describe(bool is_write, const void *base, size_t size, off_t file_offset,
                                     off_t base_offset) {
    return (io_request){.transfer = {.is_write = is_write,
                                     .base = (uintptr_t)base,
                                     .base_offset = (size_t)base_offset,
                                     .size = size,
                                     .offset = file_offset}};
}

/* With the session's lock held. Looks up the file, the buffer and the settings, and gives 0 or a cuFile code.
 * After 0, the file stays registered until io_retire. */
int io_admit(io_request *request, CUfileHandle_t fh);

/* Without the lock, once `memory` has been filled in. With a null `backend` it is a blocking transfer. */
void io_run(io_request *request, copy_backend *backend);

/* With the lock held. Counts the request in the statistics, and releases its file. */
void io_retire(const io_request *request);

#endif
