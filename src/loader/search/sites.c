#include "loader/search/sites.h"

#include "loader/search/places.h"

#include <cupric/loader.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Append-only, so readers need no lock. */
typedef struct site {
    _Atomic(struct site *) next;
    char folder[];
} site;

static _Atomic(site *) sites;

cupric_status cupric_library_add_site(const char *folder) {
    REQUIRE(folder);
    size_t size = strlen(folder) + 1;
    site *added = calloc(1, sizeof *added + size);
    if (!added)
        return FAIL_NO_MEMORY();
    memcpy(added->folder, folder, size);
    for (_Atomic(site *) *link = &sites;;) {
        site *present = NULL;
        if (atomic_compare_exchange_strong(link, &present, added))
            return CUPRIC_OK;
        if (strcmp(present->folder, folder) == 0) {
            free(added);
            return CUPRIC_OK;
        }
        link = &present->next;
    }
}

const char *sites_added(size_t index) {
    site *at = sites;
    for (; at && index > 0; index--)
        at = at->next;
    return at ? at->folder : NULL;
}

/* The folder of libcupric. Its name may be relative to a working directory that has since changed, but its
 * origin is absolute. */
static bool own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    void *handle;
    char origin[PATH_MAX];
    return dladdr1(&sites, &info, &handle, RTLD_DL_LINKMAP) && dlinfo(handle, RTLD_DI_ORIGIN, origin) == 0 &&
           realpath(origin, folder);
}

bool sites_find_own(char site[PATH_MAX]) {
    static const char in_wheel[] = "/cupric/lib";
    int length = own_folder(site) ? (int)strlen(site) - (int)strlen(in_wheel) : 0;
    if (length <= 0 || strcmp(site + length, in_wheel) != 0)
        return false;
    site[length] = '\0';
    return true;
}

bool sites_own_folder_has(const char *file) {
    char own[PATH_MAX], path[PATH_MAX];
    return own_folder(own) && search_join(path, own, file) && access(path, F_OK) == 0;
}

cupric_status search_beside_cupric(const char *name, void **handle) {
    char own[PATH_MAX], path[PATH_MAX + NAME_MAX + 2];
    if (!own_folder(own))
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "cannot load %s: libcupric's own file is gone", name);
    snprintf(path, sizeof path, "%s/%s", own, name);
    if (!(*handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "cannot load %s. Install Cupric again.", dlerror());
    return CUPRIC_OK;
}
