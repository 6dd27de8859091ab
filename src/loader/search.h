/* The search for a vendor library's file. */
#ifndef CUPRIC_LOADER_SEARCH_H
#define CUPRIC_LOADER_SEARCH_H

#include <cupric/status.h>
#include <stdbool.h>

typedef struct {
    const char *soname;
    const char *wheel_folder; /* below site-packages; null for a library that only the system provides */
} library_release;

typedef struct {
    const char *title;
    const char *variable; /* when set, names the one file to use */
    const char *remedy;
    library_release releases[2]; /* newest first */
} search_target;

/* Gives a dlopen handle, or fails with every place tried. */
cupric_status search_library(const search_target *target, void **handle);

/* Opens a file that is installed beside libcupric. */
cupric_status search_beside_cupric(const char *name, void **handle);

/* Whether a library whose file name begins with `prefix` is in the process. Touches no file. */
bool search_is_mapped(const char *prefix);

#endif
