/* A transfer between a file and a mapping of the same file may overwrite its source before reading it. */
#ifndef CUPRIC_FILE_OWN_MAPPING_H
#define CUPRIC_FILE_OWN_MAPPING_H

#include "file/plan.h"

/* Fails if an extent's memory is a mapping of bytes of the file that are among those to be transferred. The
 * harmless case is allowed, in which it maps exactly the extent's own bytes. Without /proc this cannot tell,
 * and succeeds. */
cupric_status own_mapping_refuse(int fd, bool is_write, const extent *ranges, size_t count);

#endif
