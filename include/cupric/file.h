/* Files that are read into, and written from, device or host memory. Threads may share a file. */
#ifndef CUPRIC_FILE_H
#define CUPRIC_FILE_H

#include <cupric/status.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cupric_file cupric_file;

typedef enum {
    CUPRIC_FILE_READ,
    CUPRIC_FILE_WRITE /* creates the file if need be, and keeps what it holds */
} cupric_file_mode;

/* Opens a regular file or a block device. */
CUPRIC_API cupric_status cupric_file_open(const char *path, cupric_file_mode mode, cupric_file **file);

/* Accepts null. No call on the file may be running. */
CUPRIC_API void cupric_file_close(cupric_file *file);

CUPRIC_API cupric_status cupric_file_size(const cupric_file *file, uint64_t *size);

/* Cuts a regular file short, or extends it with zeros. */
CUPRIC_API cupric_status cupric_file_resize(cupric_file *file, uint64_t size);

/* Transfers take any address, offset and size, and block until the bytes have arrived. They are not ordered
 * against any stream: first wait for the work that allocates or uses the memory. */

/* `*count` is less than `size` only at the end of the file, or on failure. */
CUPRIC_API cupric_status cupric_file_read(cupric_file *file, void *memory, size_t size, uint64_t offset,
                                          size_t *count);

/* Writes all of it, or fails. Does not flush to the disk. */
CUPRIC_API cupric_status cupric_file_write(cupric_file *file, const void *memory, size_t size,
                                           uint64_t offset);

#endif
