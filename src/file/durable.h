/* Waiting for the disk. */
#ifndef CUPRIC_FILE_DURABLE_H
#define CUPRIC_FILE_DURABLE_H

#include "file/interruption.h"

#include <sys/types.h>

/* Sends part of a file to the disk in steps, so that a later fsync, which nothing can interrupt, has little
 * left to do. The last step is left out. With `waits`, the others have reached the disk on return. */
cupric_status durable_send(int fd, off_t start, off_t end, bool waits, interruption *interruption);

/* Starts sending all of a file, and returns. */
cupric_status durable_begin(int fd);

cupric_status durable_file(int fd);

/* For the names in a folder, whose path is taken as by openat. */
cupric_status durable_folder(int at, const char *path);

#endif
