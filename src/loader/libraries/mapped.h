/* The libraries that are in the process already. */
#ifndef CUPRIC_LOADER_LIBRARIES_MAPPED_H
#define CUPRIC_LOADER_LIBRARIES_MAPPED_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether a library whose file name begins with `prefix` is in the process. Touches no file. */
bool mapped_has(const char *prefix);

/* How many libraries the process has ever loaded. */
unsigned long long mapped_load_count(void);

/* The path of each library in the process, in the order of loading; false past the last. */
bool mapped_path(size_t index, char path[PATH_MAX]);

#endif
