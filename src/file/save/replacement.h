/* A new file that takes the place of an old one in a single step, once it is whole. */
#ifndef CUPRIC_FILE_SAVE_REPLACEMENT_H
#define CUPRIC_FILE_SAVE_REPLACEMENT_H

#include "file/interruption.h"

typedef struct replacement replacement;

/* Makes an empty file beside whatever `path` leads to, which is a regular file or nothing, and gives it the
 * old one's permissions. `access` is O_WRONLY or O_RDWR. The descriptor is the caller's. */
cupric_status replacement_create(const char *path, int access, replacement **made, int *fd);

bool replacement_has_old_file(const replacement *self);

/* Closes `fd`, also on failure, and gives the new file the old one's name. */
cupric_status replacement_commit(replacement *self, int fd, bool flushes_folder, interruption *interruption);

/* Removes the new file unless it was committed. Accepts null. The error record is kept. */
void replacement_destroy(replacement *self);

#endif
