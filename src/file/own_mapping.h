/* A transfer between a file and a mapping of the same file may overwrite its source before reading it. */
#ifndef CUPRIC_FILE_OWN_MAPPING_H
#define CUPRIC_FILE_OWN_MAPPING_H

#include "file/plan.h"

/* Fails if the memory of a range maps bytes of the file that lie among those to be moved, unless they are
 * the very bytes that the range stands for. With no /proc it cannot tell, and succeeds. */
cupric_status own_mapping_refuse(int fd, bool is_write, const extent *ranges, size_t count);

#endif
