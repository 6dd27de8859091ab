/* The search for the catalogue's items. A failure's message lists every place tried, and a remedy. */
#ifndef CUPRIC_LOADER_SEARCH_SEARCH_H
#define CUPRIC_LOADER_SEARCH_SEARCH_H

#include "loader/search/catalogue.h"
#include "loader/search/release.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];       /* absolute; for a header, the folder to put on the include path */
    const char *via;           /* the kind of place, as cuda.pathfinder names it; static */
    void *handle;              /* of a library; never closed */
    bool was_loaded_elsewhere; /* the library was in the process already, and not through this search */
} search_result;

/* In the next four, `match` may be null. Otherwise every place is tried for its release first, ending with
 * that installation itself, and then for the other release. */

/* Gives a dlopen handle for a library of the catalogue. */
cupric_status search_library(const char *name, const installation *match, void **handle);

/* Says which file that would be, and loads nothing. */
cupric_status search_locate_library(const char *name, const installation *match, search_result *found);

/* Finds an item of any other kind. */
cupric_status search_matching_file(item_kind kind, const char *name, const installation *match,
                                   search_result *found);

/* The same for a header, except that the other release is not tried. */
cupric_status search_matching_header(const char *name, const installation *match, search_result *found);

/* As search_library, passing over each library for which `is_unwanted` holds. `flags` are added to dlopen's.
 */
cupric_status search_other_library(const char *name, bool (*is_unwanted)(void *handle), int flags,
                                   void **handle);

/* In these two, `sites` lists the folders that may hold wheels and ends with a null. If it is null itself,
 * they are the process's own: see cupric_library_add_site. */

/* Loads any release of a library, after those that it needs, and makes its symbols global. */
CUPRIC_PRIVATE cupric_status cupric__search_load(const char *name, const char *const *sites,
                                                 search_result *found);

/* Finds an item of any other kind. */
CUPRIC_PRIVATE cupric_status cupric__search_file(item_kind kind, const char *name, const char *const *sites,
                                                 search_result *found);

/* Opens a file that is installed beside libcupric. */
cupric_status search_beside_cupric(const char *name, void **handle);

#endif
