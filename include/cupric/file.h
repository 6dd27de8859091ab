/* Files that are read into, and written from, device or host memory. Threads may share a file. */
#ifndef CUPRIC_FILE_H
#define CUPRIC_FILE_H

#include <cupric/status.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cupric_file cupric_file;

enum {
    CUPRIC_FILE_READ = 1,
    CUPRIC_FILE_WRITE = 2,  /* keeps what the file holds */
    CUPRIC_FILE_CREATE = 4, /* with CUPRIC_FILE_WRITE: makes the file if there is none */
    /* With CUPRIC_FILE_WRITE: starts an empty file, which takes the path's place at cupric_file_commit. Until
     * then, whatever happens to the process, the path keeps what it had. Symbolic links are followed, and the
     * mode is kept, as are the owner, the ACL and other extended attributes where they can be. Other hard
     * links keep the old file. A block device is written in place. */
    CUPRIC_FILE_REPLACE = 8
};

/* Opens a regular file or a block device, to read, to write or both. */
CUPRIC_API cupric_status cupric_file_open(const char *path, unsigned flags, cupric_file **file);

enum { CUPRIC_COMMIT_FLUSH = 1 /* waits until the contents and the name are on the disk */ };

/* For a file opened with CUPRIC_FILE_REPLACE, on which no call may be running or have failed to write. After
 * it, whatever its result, it is only for closing. A failure leaves the old file, unless it was only that the
 * folder could not be flushed. */
CUPRIC_API cupric_status cupric_file_commit(cupric_file *file, unsigned flags);

/* Accepts null. No call on the file may be running. The file is closed even when this reports that an earlier
 * write has failed, as a network file system may. A replacement that was not committed is discarded. */
CUPRIC_API cupric_status cupric_file_close(cupric_file *file);

/* Blocks until what was written is on the disk; with CUPRIC_FILE_CREATE, the file's name too. */
CUPRIC_API cupric_status cupric_file_flush(cupric_file *file);

CUPRIC_API cupric_status cupric_file_size(const cupric_file *file, uint64_t *size);

/* Cuts a regular file short, or extends it with zeros. */
CUPRIC_API cupric_status cupric_file_resize(cupric_file *file, uint64_t size);

/* Transfers take any address, offset and size, and block until the bytes have arrived. They are not ordered
 * against any stream: first wait for the work that allocates or uses the memory. */

/* `*count` is less than `size` only at the end of the file. A failure sets it too, to a number of leading
 * bytes that are known to have arrived. */
CUPRIC_API cupric_status cupric_file_read(cupric_file *file, void *memory, size_t size, uint64_t offset,
                                          size_t *count);

/* Writes all of it, or fails. The memory must not be a mapping of the bytes that are written. */
CUPRIC_API cupric_status cupric_file_write(cupric_file *file, const void *memory, size_t size,
                                           uint64_t offset);

#endif
