/* One read or write, from admission to retirement. Blocking, batch and stream calls all take these steps. */
#ifndef CUPRIC_FILE_CUFILE_IO_H
#define CUPRIC_FILE_CUFILE_IO_H

#include "file/cufile/registry.h"
#include "file/engine.h"

typedef struct {
    transfer transfer;
    registered_file *file;
    memory_place place;
    size_t registered; /* the length of the buffer, or 0 */
    bool is_timed;

    /* What came of it */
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

/* With the session's lock. Gives 0 or a cuFile code. After 0, the file stays registered until io_retire. */
int io_admit(io_request *request, CUfileHandle_t fh);

/* Without the lock, once `place` is known. `carrier` is as for engine_run. */
void io_run(io_request *request, carrier *carrier);

/* With the lock. Counts the request in the statistics. */
void io_retire(const io_request *request);

#endif
