/* The places where an item may be, in the order in which they are tried. The caller supplies the test for
 * each, as `attempt`. */
#ifndef CUPRIC_LOADER_SEARCH_PLACES_H
#define CUPRIC_LOADER_SEARCH_PLACES_H

#include "loader/search/search.h"

#include <stdio.h>

/* The values of search_result.via. */
#define VIA_WHEEL "site-packages"
#define VIA_CONDA "conda"
#define VIA_LIBRARY_PATH "system-search"
#define VIA_TOOLKIT_VARIABLE "CUDA_PATH"
#define VIA_SYSTEM_FOLDER "supported_install_dir"
#define VIA_SYSTEM_TOOLKIT "system-ctk-root"
#define VIA_PROCESS "was-already-loaded-from-elsewhere"

/* Parts of the list of places tried. */
#define ON_LIBRARY_PATH " on the system's library path"

#define OTHER_RELEASE "another release of CUDA"

typedef struct search search;
struct search {
    const catalogue_item *item;
    const char *const *sites;
    const installation *match; /* may be null; see search.h */
    int release;               /* the release that this pass accepts, or 0 for any */
    /* Fills in `found` or records the miss. With no folder, the file is sought on the system's library path.
     */
    bool (*attempt)(search *search, const char *folder, const char *file);
    int open_flags;
    bool (*is_unwanted)(void *handle); /* may be null */
    search_result *found;

    bool is_loaded;  /* the library was in the process already */
    const char *via; /* the kind of place being tried */
    FILE *tried;
    char *tried_text;
    size_t tried_length;
};

/* Each successful begin needs an end, which records the failure if nothing was found. */
cupric_status search_begin(search *search);
cupric_status search_end(search *search, bool is_found);

bool search_everywhere(search *search);

/* Runs `pass` for the release of `match`, and if that fails for the other release. With no release to match,
 * one pass accepts both. */
bool search_by_release(search *search, bool (*pass)(struct search *search));

/* False if the file's name shows that it is of another release than this pass accepts. */
bool search_accepts_name(const search *search, const char *file);

/* The same, judging also by the installation that the library is in. */
bool search_accepts_installed(const search *search, const char *path);

/* Adds to the list of places tried. `reason` may be null. */
void search_record_miss(search *search, const char *place, const char *reason);

/* Null when unset or empty, and in a privileged process. */
const char *search_variable(const char *name);

/* False if the path is too long. */
bool search_join(char path[PATH_MAX], const char *folder, const char *below);

#endif
