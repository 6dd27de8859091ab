/* The search for a vendor library's file. */
#ifndef CUPRIC_LOADER_SEARCH_H
#define CUPRIC_LOADER_SEARCH_H

#include <cupric/status.h>
#include <stdbool.h>

/* Gives a dlopen handle for a library of the catalogue, or fails with every place tried. */
cupric_status search_library(const char *name, void **handle);

/* Opens a file that is installed beside libcupric. */
cupric_status search_beside_cupric(const char *name, void **handle);

/* Whether a library whose file name begins with `prefix` is in the process. Touches no file. */
bool search_is_mapped(const char *prefix);

#endif
