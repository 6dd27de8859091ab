/* Finding what is never loaded: headers, programs, archives and bitcode. */
#include "loader/search/places.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool try_file(search *search, const char *folder, const char *file) {
    item_kind kind = search->item->kind;
    char path[PATH_MAX], *resolved = search->found->path;
    struct stat about;
    const char *reason = NULL;
    if (search_join(path, folder, file) && realpath(path, resolved) && stat(resolved, &about) == 0) {
        if (!S_ISREG(about.st_mode))
            reason = "not a file";
        else if (kind == ITEM_BINARY && access(resolved, X_OK) != 0)
            reason = "not executable";
        else if (kind != ITEM_HEADER || realpath(folder, resolved))
            return true;
    }
    search_record_miss(search, path, reason);
    return false;
}

static cupric_status find(search *search, item_kind kind, const char *name, bool takes_any_release) {
    TRY(catalogue_find(kind, name, &search->item));
    *search->found = (search_result){0};
    search->attempt = try_file;
    search->release = search->match ? search->match->release : 0;
    TRY(search_begin(search));
    return search_end(search, takes_any_release ? search_by_release(search, search_everywhere)
                                                : search_everywhere(search));
}

cupric_status search_matching_file(item_kind kind, const char *name, const installation *match,
                                   search_result *found) {
    return find(&(search){.match = match, .found = found}, kind, name, true);
}

cupric_status search_matching_header(const char *name, const installation *match, search_result *found) {
    return find(&(search){.match = match, .found = found}, ITEM_HEADER, name, false);
}

cupric_status cupric__search_file(item_kind kind, const char *name, const char *const *sites,
                                  search_result *found) {
    if (kind == ITEM_LIBRARY || (unsigned)kind >= ITEM_KIND_COUNT)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: %d is not a kind of plain file", __func__, (int)kind);
    return find(&(search){.sites = sites, .found = found}, kind, name, true);
}
