/* Finding and loading a library. There is no lock: threads that race each open the same file. */
#include "loader/search/search.h"

#include "loader/search/places.h"
#include "loader/search/system.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where this search found each library that it loaded. Programs infer the installation's layout from `via`,
 * so a second search must report the first one's place, and not just that the library is loaded. Append-only.
 */
typedef struct origin {
    struct origin *next;
    void *handle;
    const char *via;
    char path[];
} origin;

static _Atomic(origin *) origins;

static void remember_origin(const search_result *found) {
    size_t size = strlen(found->path) + 1;
    origin *added = malloc(sizeof *added + size);
    if (!added)
        return;
    *added = (origin){.next = origins, .handle = found->handle, .via = found->via};
    memcpy(added->path, found->path, size);
    while (!atomic_compare_exchange_weak(&origins, &added->next, added)) {
    }
}

static const origin *origin_of(const void *handle) {
    const origin *at = origins;
    while (at && at->handle != handle)
        at = at->next;
    return at;
}

/* Fills in the path from the handle. The link map's name may be relative to a working directory that has
 * since changed, but its origin is absolute. */
static void read_path(search_result *found) {
    struct link_map *map;
    char folder[PATH_MAX];
    if (dlinfo(found->handle, RTLD_DI_LINKMAP, &map) != 0)
        return;
    const char *slash = strrchr(map->l_name, '/');
    bool is_relative = slash && map->l_name[0] != '/';
    if (!is_relative || dlinfo(found->handle, RTLD_DI_ORIGIN, folder) != 0 ||
        !search_join(found->path, folder, slash + 1))
        snprintf(found->path, sizeof found->path, "%s", map->l_name);
}

static void record_dlopen_failure(search *search, const char *name) {
    const char *reason = dlerror();
    bool is_path = strchr(name, '/');
    /* If the file exists but does not load, the message gives dlopen's reason. */
    bool is_there = reason && (is_path ? access(name, F_OK) == 0 : strncmp(reason, name, strlen(name)) != 0);
    search_record_miss(search, name, NULL);
    if (!is_path)
        fputs(ON_LIBRARY_PATH, search->tried);
    if (is_there)
        fprintf(search->tried, " (%s)", reason);
}

static bool try_open(search *search, const char *folder, const char *file) {
    search_result *found = search->found;
    char path[PATH_MAX], resolved[PATH_MAX];
    if (folder && !search_join(path, folder, file)) {
        search_record_miss(search, folder, "the path is too long");
        return false;
    }
    if (!(found->handle = dlopen(folder ? path : file, search->open_flags))) {
        record_dlopen_failure(search, folder ? path : file);
        return false;
    }
    if (search->is_unwanted && search->is_unwanted(found->handle)) {
        search_record_miss(search, folder ? path : file, "it is Cupric's own");
        return false;
    }
    /* Only the folder is resolved: the file is usually a link from the name that programs know to one with a
     * longer version. */
    if (!folder || !realpath(folder, resolved) || !search_join(found->path, resolved, file))
        read_path(found);
    /* A bare name also gives a library that is loaded already, wherever that came from. */
    if (!folder && !search_accepts_installed(search, found->path)) {
        search_record_miss(search, found->path, OTHER_RELEASE);
        return false;
    }
    return true;
}

static bool try_process(search *search) {
    search_result *found = search->found;
    for (const char *const *file = search->item->files; *file; file++) {
        if (!search_accepts_name(search, *file))
            continue;
        if (!(found->handle = dlopen(*file, RTLD_LAZY | RTLD_NOLOAD))) {
            dlerror(); /* or the program's next call of it would report our miss */
            continue;
        }
        if (search->is_unwanted && search->is_unwanted(found->handle))
            continue;
        const origin *ours = origin_of(found->handle);
        if (ours)
            snprintf(found->path, sizeof found->path, "%s", ours->path);
        else
            read_path(found);
        if (!search_accepts_installed(search, found->path))
            continue;
        found->was_loaded_elsewhere = !ours;
        found->via = ours ? ours->via : VIA_PROCESS;
        /* The bindings load a library with RTLD_LOCAL, and this caller may need RTLD_GLOBAL. */
        if (ours)
            dlopen(*file, search->open_flags | RTLD_NOLOAD);
        return true;
    }
    return false;
}

static bool try_variable(search *search, const char *chosen) {
    search->via = search->item->variable;
    if (search->attempt(search, NULL, chosen))
        return true;
    fprintf(search->tried, ", and nothing else because %s is set", search->item->variable);
    return false;
}

/* When it compiles, NVRTC asks the system for its built-ins by name. That misses the ones beside it in a
 * wheel, unless they are already loaded. If they are elsewhere, NVRTC finds them or says so. */
static void load_nvrtc_builtins(const search_result *nvrtc) {
    int (*get_version)(int *, int *) = (int (*)(int *, int *))dlsym(nvrtc->handle, "nvrtcVersion");
    const char *slash = strrchr(nvrtc->path, '/');
    int major, minor;
    if (slash && get_version && get_version(&major, &minor) == 0) {
        char builtins[PATH_MAX];
        snprintf(builtins, sizeof builtins, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc->path),
                 nvrtc->path, major, minor);
        dlopen(builtins, RTLD_NOW | RTLD_LOCAL);
    }
}

/* If the library is loaded already, it has whatever it is linked to, so a missing dependency is no failure.
 */
static cupric_status load_dependencies(const search *search, bool is_loaded) {
    const catalogue_item *item = search->item;
    search_result found;
    for (const char *const *need = item->needs; *need; need++) {
        cupric_status status = cupric__search_load(*need, search->sites, &found);
        if (status != CUPRIC_OK && !is_loaded)
            return FAIL(status, "%s needs %s: %s", item->name, *need, cupric_error_message());
    }
    if (item->optional_need)
        cupric__search_load(item->optional_need, search->sites, &found);
    return CUPRIC_OK;
}

static bool try_process_then_everywhere(search *search) {
    search->is_loaded = try_process(search);
    if (search->is_loaded)
        search->via = search->found->via;
    return search->is_loaded || search_everywhere(search);
}

static cupric_status find(search *search) {
    const char *chosen = search_variable(search->item->variable);
    *search->found = (search_result){0};
    TRY(search_begin(search));
    if (chosen)
        return search_end(search, try_variable(search, chosen));
    return search_end(search, search_by_release(search, try_process_then_everywhere));
}

static cupric_status load(search *search, const char *name, int scope) {
    TRY(catalogue_find(ITEM_LIBRARY, name, &search->item));
    const catalogue_item *item = search->item;
    search->attempt = try_open;
    search->open_flags = RTLD_NOW | scope | (item->prefers_own_symbols ? RTLD_DEEPBIND : 0);
    if (item->needs[0] || item->optional_need)
        TRY(load_dependencies(search, try_process(search)));
    TRY(find(search));
    if (!search->is_loaded && !origin_of(search->found->handle))
        remember_origin(search->found);
    if (item->has_nvrtc_builtins)
        load_nvrtc_builtins(search->found);
    return CUPRIC_OK;
}

cupric_status cupric__search_load(const char *name, const char *const *sites, search_result *found) {
    return load(&(search){.sites = sites, .found = found}, name, RTLD_GLOBAL);
}

cupric_status search_library(const char *name, const installation *match, void **handle) {
    search_result found;
    TRY(load(&(search){.match = match, .found = &found}, name, RTLD_LOCAL));
    *handle = found.handle;
    return CUPRIC_OK;
}

cupric_status search_other_library(const char *name, bool (*is_unwanted)(void *handle), int flags,
                                   void **handle) {
    search_result found;
    TRY(load(&(search){.is_unwanted = is_unwanted, .found = &found}, name, RTLD_LOCAL | flags));
    *handle = found.handle;
    return CUPRIC_OK;
}

static bool try_locate(search *search, const char *folder, const char *file) {
    char *path = search->found->path, on_path[PATH_MAX];
    if (!folder && strchr(file, '/'))
        return realpath(file, path);
    if (!folder && !system_find_folder(file, on_path))
        return false;
    return search_join(path, folder ? folder : on_path, file) && access(path, F_OK) == 0;
}

cupric_status search_locate_library(const char *name, const installation *match, search_result *found) {
    search search = {.match = match, .attempt = try_locate, .open_flags = RTLD_LAZY, .found = found};
    TRY(catalogue_find(ITEM_LIBRARY, name, &search.item));
    return find(&search);
}
