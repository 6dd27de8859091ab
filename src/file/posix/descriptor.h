/* Positioned reads and writes of host memory, at any alignment, whatever the descriptor's flags. */
#ifndef CUPRIC_FILE_POSIX_DESCRIPTOR_H
#define CUPRIC_FILE_POSIX_DESCRIPTOR_H

#include "generated/cufile_api.h"

#include <cupric/status.h>

/* The least alignment that we use with O_DIRECT, even if the file allows less. Partial blocks are written
 * through the page cache, and this keeps them from sharing a page with a block that is written directly. */
#define DIRECT_BLOCK ((size_t)4096)

/* A descriptor, or a file of a user-space file system, which has a callback for one direction or both. */
typedef struct {
    int fd;
    void *object;
    ssize_t (*read)(const void *object, char *, size_t, loff_t, const cufileRDMAInfo_t *);
    ssize_t (*write)(const void *object, const char *, size_t, loff_t, const cufileRDMAInfo_t *);
} file_ref;

typedef struct {
    int fd;
    const file_ref *callbacks; /* null unless the file has a callback for the transfer's direction */
    bool is_direct;
    off_t end;               /* the size of an O_DIRECT file when it was inspected */
    size_t block;            /* what direct offsets and lengths must be multiples of */
    size_t memory_alignment; /* likewise for addresses */
} descriptor;

/* `file` borrows `ref`. */
cupric_status descriptor_inspect(const file_ref *ref, bool is_write, descriptor *file);

/* `*done` counts the bytes moved, also on failure. Success with fewer than `size` means end of file. */
cupric_status descriptor_move(descriptor file, bool is_write, char *memory, size_t size, off_t offset,
                              size_t *done);

#endif
