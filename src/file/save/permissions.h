/* What a file's replacement inherits. */
#ifndef CUPRIC_FILE_SAVE_PERMISSIONS_H
#define CUPRIC_FILE_SAVE_PERMISSIONS_H

#include <cupric/status.h>
#include <sys/stat.h>

/* Gives `fd` the mode, owner, group, ACL and other extended attributes of the file at `path`. It skips any
 * that the process may not set or the file system does not support, but in such a way that nobody gains
 * access. */
cupric_status permissions_copy(const char *path, const struct stat *old, int fd);

#endif
