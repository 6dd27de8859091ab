/* The places where an item may be, in order. What counts as finding it there is the caller's business. */
#ifndef CUPRIC_LOADER_SEARCH_PLACES_H
#define CUPRIC_LOADER_SEARCH_PLACES_H

#include "loader/search/search.h"

#include <stdio.h>

#define VIA_WHEEL "site-packages"
#define VIA_CONDA "conda"
#define VIA_LIBRARY_PATH "system-search"
#define VIA_TOOLKIT_VARIABLE "CUDA_PATH"
#define VIA_SYSTEM_FOLDER "supported_install_dir"
#define VIA_SYSTEM_TOOLKIT "system-ctk-root"
#define VIA_PROCESS "was-already-loaded-from-elsewhere"

#define ON_LIBRARY_PATH " on the system's library path"

#define OTHER_RELEASE "another release of CUDA"

typedef struct search search;
struct search {
    const catalogue_item *item;
    const char *const *sites;
    const installation *match; /* may be null; see search.h */
    int release;               /* the only one that will do in this pass, or 0 */
    /* Fills in `found` or notes the miss. With no folder, the file is on the system's library path. */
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

/* Makes one pass for the release of `match` and then one for the other release, or with none, one for both.
 */
bool search_by_release(search *search, bool (*pass)(struct search *search));

/* Whether nothing in the file's name is against the release that is sought. */
bool search_wants(const search *search, const char *file);

/* The same for a library at a path, and the installation around it. */
bool search_wants_installed(const search *search, const char *path);

/* `reason` may be null. */
void search_note_miss(search *search, const char *place, const char *reason);

/* Null when unset or empty, and in a privileged process. */
const char *search_variable(const char *name);

/* False if the path is too long. */
bool search_join(char path[PATH_MAX], const char *folder, const char *below);

#endif
