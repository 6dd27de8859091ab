/* Files that are read into, and written from, device or host memory. Threads may share a file. */
#ifndef CUPRIC_FILE_H
#define CUPRIC_FILE_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cupric_file cupric_file;

enum {
    CUPRIC_FILE_READ = 1,
    CUPRIC_FILE_WRITE = 2,  /* does not truncate the file */
    CUPRIC_FILE_CREATE = 4, /* with CUPRIC_FILE_WRITE: makes the file if there is none */
    /* With CUPRIC_FILE_WRITE: starts an empty file, which replaces the one at the path at cupric_file_commit.
     * Until then the old file is untouched, whatever happens to the process. Symbolic links are followed. The
     * mode is kept, and where possible the owner, the ACL and other extended attributes. Other hard links
     * keep the old file. A block device is written in place. */
    CUPRIC_FILE_REPLACE = 8
};

/* Opens a regular file or a block device, to read, to write or both. */
CUPRIC_API cupric_status cupric_file_open(const char *path, unsigned flags, cupric_file **file);

enum { CUPRIC_COMMIT_FLUSH = 1 /* waits until the contents and the name are on the disk */ };

/* Puts a file that was opened with CUPRIC_FILE_REPLACE in the path's place. No call on it may be running, and
 * it is refused if a write has failed. Whatever the result, the file can then only be closed. A failure
 * leaves the old file in place, except when only the flush of the folder failed. */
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

/* Writes all of it, or fails. As with pwrite, the memory must not be a mapping of the bytes that are written;
 * cupric_file_save checks that. */
CUPRIC_API cupric_status cupric_file_write(cupric_file *file, const void *memory, size_t size,
                                           uint64_t offset);

/* Loading and saving: a whole transfer between ranges of a file and a list of memory, as Python's cupric.io
 * makes it. Ranges and sizes are checked before a byte moves. These calls block too, and borrow their
 * arguments only until they return. */

typedef struct {
    uint64_t offset;
    size_t size;
} cupric_file_range;

/* Memory of any kind. A save only reads it. */
typedef struct {
    void *address;
    size_t size;
} cupric_span;

enum {
    /* `offset` counts as given even if it is 0, so that a save writes in place. */
    CUPRIC_TRANSFER_AT_OFFSET = 1,
    /* There is one span, which holds all the ranges one after another, and may have room to spare. */
    CUPRIC_TRANSFER_PACKED = 2,
    /* A save waits until the contents and the name are on the disk. A load ignores it. */
    CUPRIC_TRANSFER_FLUSH = 4,
    /* The caller knows that no span is a mapping of the file. Without this, the call reads the process's list
     * of mappings, which can take milliseconds, and refuses with CUPRIC_INVALID_ARGUMENT a transfer that
     * would overwrite bytes before it has read them. */
    CUPRIC_TRANSFER_NOT_MAPPED = 8
};

typedef struct {
    size_t struct_size;
    /* Give an offset or ranges, not both. With no ranges, the spans follow each other in the file. */
    uint64_t offset;
    /* Transferred in this order. Unless they are packed, each has a span of exactly its size. Null means that
     * none are given; any other pointer with a count of 0 selects no bytes. */
    const cupric_file_range *ranges;
    size_t range_count;
    unsigned flags;
    /* Either callback may be null. Both run on the calling thread, and may call Cupric.
     *
     * `wait` is the place to wait for the work that allocates or uses the memory. It is called once, after
     * ranges and sizes have been checked and before the memory is used or a save opens its file. If it fails,
     * the call ends with that status. */
    cupric_status (*wait)(void *data);
    /* Asked after the wait, and then every 25 ms until it gives true. The call then fails with
     * CUPRIC_SYSTEM_ERROR and EINTR, once the reads or writes in progress have ended; unless a save has
     * already replaced its file, which stands. */
    bool (*should_stop)(void *data);
    void *data;
} cupric_transfer_options;

/* In each of these calls, `options` may be null. */

/* How much memory a load needs: the ranges' total, or else the rest of the file from the offset. A file that
 * does not report its size, like those of /proc, needs ranges. Otherwise it fails as the load would. */
CUPRIC_API cupric_status cupric_file_load_size(cupric_file *file, const cupric_transfer_options *options,
                                               size_t *size);

/* Fills `count` spans from the file. A load is never short: a range that runs past the end of the file gives
 * CUPRIC_END_OF_FILE. After a failure in mid-transfer, the memory may hold part of the data. */
CUPRIC_API cupric_status cupric_file_load(cupric_file *file, const cupric_span *into, size_t count,
                                          const cupric_transfer_options *options);

/* Writes `count` spans to a file, which it makes if there is none. With no offset and no ranges it replaces
 * the file as CUPRIC_FILE_REPLACE does, so a failure leaves the old one whole. With either, it writes in
 * place and never shortens the file, and a failure may leave part of the data there. `size` gets the number
 * of bytes, and may be null. */
CUPRIC_API cupric_status cupric_file_save(const char *path, const cupric_span *source, size_t count,
                                          const cupric_transfer_options *options, size_t *size);

#endif
