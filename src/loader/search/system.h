/* Reading the system's library path without loading anything. */
#ifndef CUPRIC_LOADER_SEARCH_SYSTEM_H
#define CUPRIC_LOADER_SEARCH_SYSTEM_H

#include <limits.h>
#include <stdbool.h>

bool system_find_folder(const char *soname, char folder[PATH_MAX]);

/* The root of the toolkit that has its libraries in this folder. */
bool system_toolkit_root(const char *folder, char root[PATH_MAX]);

/* The root of the toolkit whose runtime is on the library path. */
bool system_find_toolkit(char root[PATH_MAX]);

#endif
