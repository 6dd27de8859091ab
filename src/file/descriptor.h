/* Positioned reads and writes of host memory, at any alignment, whatever the descriptor's flags. */
#ifndef CUPRIC_FILE_DESCRIPTOR_H
#define CUPRIC_FILE_DESCRIPTOR_H

#include <cupric/status.h>
#include <stdbool.h>
#include <sys/types.h>

/* O_DIRECT needs offsets, lengths and addresses to be multiples of this. */
#define DIRECT_BLOCK ((size_t)4096)

typedef struct {
    int fd;
    bool is_direct;
    off_t end; /* of a direct file, when it was inspected */
} descriptor;

cupric_status descriptor_inspect(int fd, descriptor *file);

/* `*done` counts the bytes moved, also on failure. Success with fewer than `size` means end of file. */
cupric_status descriptor_read(descriptor file, char *memory, size_t size, off_t offset, size_t *done);
cupric_status descriptor_write(descriptor file, const char *memory, size_t size, off_t offset, size_t *done);

#endif
