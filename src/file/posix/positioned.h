/* One pread or pwrite, made again if a signal interrupts it. Each moves at least one byte, unless it fails or
 * meets the end of the file. */
#ifndef CUPRIC_FILE_POSIX_POSITIONED_H
#define CUPRIC_FILE_POSIX_POSITIONED_H

#include <cupric/status.h>
#include <sys/types.h>

cupric_status read_step(int fd, char *memory, size_t size, off_t offset, size_t *moved);
cupric_status write_step(int fd, const char *memory, size_t size, off_t offset, size_t *moved);

#endif
