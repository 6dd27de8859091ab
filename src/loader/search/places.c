#include "loader/search/places.h"

#include "loader/search/sites.h"
#include "loader/search/system.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TOOLKIT "/usr/local/cuda"

const char *search_variable(const char *name) {
    const char *value = name ? secure_getenv(name) : NULL;
    return value && *value ? value : NULL;
}

bool search_join(char path[PATH_MAX], const char *folder, const char *below) {
    int length = snprintf(path, PATH_MAX, "%s/%s", folder, below);
    return length > 0 && length < PATH_MAX;
}

cupric_status search_begin(search *search) {
    search->tried = open_memstream(&search->tried_text, &search->tried_length);
    return search->tried ? CUPRIC_OK : FAIL_NO_MEMORY();
}

void search_record_miss(search *search, const char *place, const char *reason) {
    fprintf(search->tried, "%s%s", ftell(search->tried) > 0 ? ", " : "", place);
    if (reason)
        fprintf(search->tried, " (%s)", reason);
}

static const char *general_remedy(const catalogue_item *item) {
    if (item->remedy)
        return item->remedy;
    if (item->shipping == SHIPS_WITH_DRIVER)
        return "Install NVIDIA's driver.";
    return item->wheels[0] ? "Install its wheel or conda package, or set CUDA_HOME to where it is installed."
                           : "Install its conda package, or set CUDA_HOME to a CUDA toolkit.";
}

static void record_failure(const search *search) {
    const catalogue_item *item = search->item;
    bool wants_older = search->match && search->match->release == OLDER_RELEASE;
    char remedy[256];
    if (item->package)
        snprintf(remedy, sizeof remedy,
                 "Run `pip install '%s'` in an activated environment, or set CUDA_HOME to a CUDA toolkit.",
                 wants_older ? item->older_package : item->package);
    error_record(0, "cannot %s %s: tried %s. %s%s", item->kind == ITEM_LIBRARY ? "load" : "find",
                 item->title ? item->title : item->files[0],
                 search->tried_text ? search->tried_text : "every usual place",
                 search_variable(item->variable) ? "Correct that variable, or unset it. " : "",
                 item->package ? remedy : general_remedy(item));
}

cupric_status search_end(search *search, bool is_found) {
    fclose(search->tried);
    if (is_found)
        search->found->via = search->via;
    else
        record_failure(search);
    free(search->tried_text);
    return is_found ? CUPRIC_OK : CUPRIC_LIBRARY_NOT_FOUND;
}

static bool accepts_release(const search *search, int release) {
    return !search->release || !release || release == search->release;
}

bool search_accepts_name(const search *search, const char *file) {
    return accepts_release(search, release_in_name(file));
}

bool search_accepts_installed(const search *search, const char *path) {
    installation found = {.release = 0};
    if (search->release)
        installation_of(path, &found);
    return accepts_release(search, found.release);
}

static bool try_folder(search *search, const char *folder) {
    for (const char *const *file = search->item->files; *file; file++)
        if (search_accepts_name(search, *file) && search->attempt(search, folder, *file))
            return true;
    return false;
}

static int newest_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Expands the wildcards in `below`. Those in `prefix` are escaped, since it is a real folder's name. */
static bool expand(const char *prefix, const char *below, glob_t *matches) {
    char escaped[PATH_MAX], pattern[PATH_MAX];
    size_t length = 0;
    for (; *prefix && length + 2 < sizeof escaped; prefix++) {
        if (strchr("*?[\\", *prefix))
            escaped[length++] = '\\';
        escaped[length++] = *prefix;
    }
    escaped[length] = '\0';
    if (*prefix || !search_join(pattern, escaped, below) || glob(pattern, GLOB_NOSORT, NULL, matches) != 0)
        return false;
    qsort(matches->gl_pathv, matches->gl_pathc, sizeof *matches->gl_pathv, newest_first);
    return true;
}

static bool try_below(search *search, const char *prefix, const char *below) {
    char folder[PATH_MAX];
    if (!search_join(folder, prefix, below)) {
        search_record_miss(search, prefix, "the path is too long");
        return false;
    }
    glob_t matches = {0};
    bool is_found = false;
    if (strchr(below, '*') && expand(prefix, below, &matches)) {
        for (size_t i = 0; i < matches.gl_pathc && !is_found; i++)
            is_found = try_folder(search, matches.gl_pathv[i]);
    } else {
        is_found = try_folder(search, folder);
    }
    globfree(&matches);
    return is_found;
}

/* Most of sys.path never holds a wheel, and would only crowd the message. */
static bool may_hold(const char *site, const char *wheel) {
    const char *dash = strrchr(site, '-');
    char package[PATH_MAX];
    snprintf(package, sizeof package, "%s/%.*s", site, (int)strcspn(wheel, "/"), wheel);
    return (dash && strcmp(dash, "-packages") == 0) || access(package, F_OK) == 0;
}

/* A C program has no sys.path, but may use our own wheel or run inside a virtual environment. */
static bool try_implied_sites(search *search, const char *wheel) {
    char path[PATH_MAX];
    if (sites_find_own(path) && try_below(search, path, wheel))
        return true;
    const char *environment = search_variable("VIRTUAL_ENV");
    return environment && search_join(path, "lib/python3*/site-packages", wheel) &&
           try_below(search, environment, path);
}

static bool try_wheel(search *search, const char *wheel) {
    if (search->sites) {
        for (const char *const *site = search->sites; *site; site++)
            if (may_hold(*site, wheel) && try_below(search, *site, wheel))
                return true;
        return false;
    }
    for (size_t i = 0; sites_added(i); i++)
        if (try_below(search, sites_added(i), wheel))
            return true;
    return !sites_added(0) && try_implied_sites(search, wheel);
}

static bool try_wheels(search *search) {
    search->via = VIA_WHEEL;
    for (const char *const *wheel = search->item->wheels; *wheel; wheel++)
        if (accepts_release(search, release_of_wheel(*wheel)) && try_wheel(search, *wheel))
            return true;
    return false;
}

static bool try_prefix(search *search, const char *prefix, const char *via) {
    search->via = via;
    if (prefix && search->release && !release_in_name(search->item->files[0]) &&
        !accepts_release(search, release_of_prefix(prefix))) {
        search_record_miss(search, prefix, OTHER_RELEASE);
        return false;
    }
    for (const char *const *folder = catalogue_folders(search->item); prefix && *folder; folder++)
        if (try_below(search, prefix, *folder))
            return true;
    return false;
}

/* Our own folder is on libcupric's run path. If it has a file of this name, as it has libcufile.so.0, dlopen
 * would load ours for a program that asked for NVIDIA's, so the path is searched by hand. */
static bool try_on_library_path(search *search, const char *file) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (search->release && !release_in_name(file) && system_find_folder(file, folder) &&
        search_join(path, folder, file) && !search_accepts_installed(search, path)) {
        search_record_miss(search, path, OTHER_RELEASE);
        return false;
    }
    if (!sites_own_folder_has(file))
        return search->attempt(search, NULL, file);
    if (system_find_folder(file, folder))
        return search->attempt(search, folder, file);
    search_record_miss(search, file, NULL);
    fputs(ON_LIBRARY_PATH, search->tried);
    return false;
}

static bool try_library_path(search *search) {
    search->via = VIA_LIBRARY_PATH;
    for (const char *const *file = search->item->files; search->item->kind == ITEM_LIBRARY && *file; file++)
        if (search_accepts_name(search, *file) && try_on_library_path(search, *file))
            return true;
    return false;
}

static bool try_toolkit_variables(search *search) {
    const char *home = search_variable("CUDA_HOME"), *path = search_variable("CUDA_PATH");
    bool are_same = home && path && strcmp(home, path) == 0;
    return try_prefix(search, path, VIA_TOOLKIT_VARIABLE) ||
           (!are_same && try_prefix(search, home, VIA_TOOLKIT_VARIABLE));
}

static bool try_system_folders(search *search) {
    search->via = VIA_SYSTEM_FOLDER;
    for (const char *const *folder = search->item->system; *folder; folder++)
        if (try_below(search, "", *folder + 1))
            return true;
    return false;
}

static bool try_system_toolkits(search *search) {
    char toolkit[PATH_MAX];
    bool is_elsewhere = system_find_toolkit(toolkit) && strcmp(toolkit, DEFAULT_TOOLKIT) != 0;
    return (is_elsewhere && try_prefix(search, toolkit, VIA_SYSTEM_TOOLKIT)) ||
           try_prefix(search, DEFAULT_TOOLKIT, VIA_SYSTEM_TOOLKIT);
}

/* Tries the installation that is to be matched. The other steps may not lead there, as when a variable chose
 * NVRTC's file. */
static bool try_installation(search *search) {
    const installation *match = search->match;
    if (!match || !*match->root || match->release != search->release)
        return false;
    if (!match->is_site)
        return try_prefix(search, match->root, VIA_SYSTEM_TOOLKIT);
    search->via = VIA_WHEEL;
    for (const char *const *wheel = search->item->wheels; *wheel; wheel++)
        if (accepts_release(search, release_of_wheel(*wheel)) && try_below(search, match->root, *wheel))
            return true;
    return false;
}

bool search_everywhere(search *search) {
    const catalogue_item *item = search->item;
    /* These must match the kernel module, so a copy from anywhere else is no use. */
    if (item->shipping == SHIPS_WITH_DRIVER)
        return try_library_path(search);
    return try_wheels(search) || try_prefix(search, search_variable("CONDA_PREFIX"), VIA_CONDA) ||
           try_library_path(search) ||
           try_prefix(search, search_variable(item->prefix_variable), item->prefix_variable) ||
           try_toolkit_variables(search) || try_system_folders(search) || try_system_toolkits(search) ||
           try_installation(search);
}

bool search_by_release(search *search, bool (*pass)(struct search *search)) {
    search->release = search->match ? search->match->release : 0;
    if (pass(search))
        return true;
    if (!search->release)
        return false;
    search->release = search->release == NEWER_RELEASE ? OLDER_RELEASE : NEWER_RELEASE;
    return pass(search);
}
