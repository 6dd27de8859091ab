/* Waiting for the disk. */
#ifndef CUPRIC_FILE_SAVE_DURABLE_H
#define CUPRIC_FILE_SAVE_DURABLE_H

#include "file/interruption.h"

/* Starts sending all of a file to the disk, which blocks only while the disk's queue is full. */
cupric_status durable_begin(int fd, interruption *interruption);

cupric_status durable_file(int fd, interruption *interruption);

/* For the names in a folder, whose path is taken as by openat. */
cupric_status durable_folder(int at, const char *path);

#endif
