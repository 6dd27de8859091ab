/* What cupric.io needs of a file, beyond the public API. */
#ifndef CUPRIC_FILE_FILE_H
#define CUPRIC_FILE_FILE_H

#include "file/interruption.h"

#include <cupric/file.h>

/* Bytes of a file, and their place in memory. */
typedef struct {
    uint64_t offset;
    size_t size;
    char *address;
} file_range;

/* Lends the file an interruption for its transfers, flushes, commit and closing, which one thread must then
 * make. */
CUPRIC_PRIVATE void cupric__file_set_interruption(cupric_file *file, interruption *interruption);

/* Fails if moving the ranges, in the direction that the file was opened for, would overwrite bytes before
 * they are read, because their memory maps the file. It reads a list of the process's mappings. */
CUPRIC_PRIVATE cupric_status cupric__file_refuse_own_mapping(cupric_file *file, const file_range *ranges,
                                                             size_t count);

#endif
