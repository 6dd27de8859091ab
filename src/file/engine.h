/* Moves bytes between a file and any kind of memory. */
#ifndef CUPRIC_FILE_ENGINE_H
#define CUPRIC_FILE_ENGINE_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int fd;
    bool is_write;
    uintptr_t base; /* the transfer must lie in the allocation that this does */
    size_t base_offset, size;
    off_t offset;
} transfer;

/* Blocks until the bytes have arrived; it is not ordered against any stream. `*done` counts the leading bytes
 * that are known to have moved, also on failure. Success with fewer than asked means end of file. */
cupric_status engine_run(const transfer *request, size_t *done);

#endif
