/* Where this process keeps its wheels, and where Cupric itself is installed. */
#ifndef CUPRIC_LOADER_SEARCH_SITES_H
#define CUPRIC_LOADER_SEARCH_SITES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The folders that cupric_library_add_site was given, in order. Null past the last. */
const char *sites_added(size_t index);

/* The site-packages folder that holds Cupric. False unless it was installed as a Python package. */
bool sites_find_own(char site[PATH_MAX]);

/* Whether a file of this name is installed beside libcupric. */
bool sites_own_folder_has(const char *file);

#endif
