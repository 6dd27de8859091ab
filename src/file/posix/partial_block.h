/* Writes part of a block to a file that is open with O_DIRECT. */
#ifndef CUPRIC_FILE_POSIX_PARTIAL_BLOCK_H
#define CUPRIC_FILE_POSIX_PARTIAL_BLOCK_H

#include <cupric/status.h>
#include <sys/types.h>

/* As write_step. The process's descriptors and locks stay as they were. */
cupric_status partial_block_write(int fd, const char *memory, size_t size, off_t offset, size_t *moved);

#endif
