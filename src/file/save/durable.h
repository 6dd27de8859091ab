/* Making files and their names survive a power cut. */
#ifndef CUPRIC_FILE_SAVE_DURABLE_H
#define CUPRIC_FILE_SAVE_DURABLE_H

#include "file/interruption.h"

/* Starts sending all of a file to the disk, which blocks only while the disk's queue is full. */
cupric_status durable_begin(int fd, interruption *interruption);

/* Waits until a file's contents are on the disk. */
cupric_status durable_file(int fd, interruption *interruption);

/* Waits until a folder's entries are on the disk. `at` and `path` are as for openat. */
cupric_status durable_folder(int at, const char *path);

#endif
