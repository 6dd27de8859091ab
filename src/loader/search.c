#include "loader/search.h"

#include "base/error.h"
#include "base/util.h"
#include "loader/catalogue.h"

#include <cupric/loader.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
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

typedef struct {
    void *handle;
    FILE *tried;
    const char *separator;
} search;

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static void try_open(search *search, const char *name) {
    if (search->handle)
        return;
    bool is_path = strchr(name, '/');
    search->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (search->handle)
        return;
    const char *reason = dlerror();
    fprintf(search->tried, "%s%s%s", search->separator, name, is_path ? "" : " on the system's library path");
    /* A file that is there but will not load deserves its reason. */
    if (reason && (is_path ? access(name, F_OK) == 0 : strncmp(reason, name, strlen(name)) != 0))
        fprintf(search->tried, " (%s)", reason);
    search->separator = ", ";
}

PRINTF_LIKE(2) static void try_path(search *search, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length > 0 && (size_t)length < sizeof path)
        try_open(search, path);
}

static bool own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    if (!dladdr(&sites, &info) || !realpath(info.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* A C program has no sys.path, but may run inside a virtual environment. */
static void try_environment(search *search, const char *prefix, const library_release *release) {
    char pattern[PATH_MAX];
    size_t length = 0;
    for (; *prefix && length + 64 < sizeof pattern; prefix++) {
        if (strchr("*?[\\", *prefix))
            pattern[length++] = '\\';
        pattern[length++] = *prefix;
    }
    snprintf(pattern + length, sizeof pattern - length, "/lib/python3*/site-packages");
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            try_path(search, "%s/%s/%s", found.gl_pathv[i], release->wheel_folder, release->soname);
    globfree(&found);
}

static void try_wheels(search *search, const library_release *release) {
    for (site *at = sites; at; at = at->next)
        try_path(search, "%s/%s/%s", at->folder, release->wheel_folder, release->soname);
    if (sites)
        return;

    static const char in_wheel[] = "/cupric/lib";
    char own[PATH_MAX];
    int parent = own_folder(own) ? (int)strlen(own) - (int)strlen(in_wheel) : 0;
    if (parent > 0 && strcmp(own + parent, in_wheel) == 0)
        try_path(search, "%.*s/%s/%s", parent, own, release->wheel_folder, release->soname);
    const char *environment = variable("VIRTUAL_ENV");
    if (environment)
        try_environment(search, environment, release);
}

static void try_prefix(search *search, const char *prefix, const char *folder,
                       const library_release *release) {
    if (prefix && release->wheel_folder)
        try_path(search, "%s/%s/%s", prefix, folder, release->soname);
}

static void try_everywhere(search *search, const search_target *target) {
#define EACH_RELEASE(release)                                                                               \
    for (const library_release *(release) = target->releases;                                               \
         !search->handle && (release) < target->releases + COUNT_OF(target->releases) && (release)->soname; \
         (release)++)

    EACH_RELEASE(release) {
        if (search_is_mapped(release->soname))
            search->handle = dlopen(release->soname, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    }
    EACH_RELEASE(release) {
        if (release->wheel_folder)
            try_wheels(search, release);
        try_prefix(search, variable("CONDA_PREFIX"), "lib", release);
    }
    EACH_RELEASE(release) {
        try_open(search, release->soname);
        try_prefix(search, variable("CUDA_HOME"), "lib64", release);
        try_prefix(search, variable("CUDA_PATH"), "lib64", release);
        try_prefix(search, "/usr/local/cuda", "lib64", release);
    }
#undef EACH_RELEASE
}

cupric_status search_library(const char *name, void **handle) {
    const search_target *target = catalogue_find(name);
    char *tried = NULL;
    size_t length;
    search search = {.tried = open_memstream(&tried, &length), .separator = ""};
    if (!search.tried)
        return FAIL_NO_MEMORY();
    const char *chosen = variable(target->variable);
    if (chosen) {
        try_open(&search, chosen);
        fprintf(search.tried, ", and nothing else because %s is set", target->variable);
    } else {
        try_everywhere(&search, target);
    }
    fclose(search.tried);

    cupric_status status = CUPRIC_OK;
    if (!(*handle = search.handle))
        status = FAIL(CUPRIC_LIBRARY_NOT_FOUND, "cannot load %s: tried %s. %s", target->title,
                      tried ? tried : "every usual place", target->remedy);
    free(tried);
    return status;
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

static int has_prefix(struct dl_phdr_info *info, size_t size, void *prefix) {
    (void)size;
    const char *slash = strrchr(info->dlpi_name, '/');
    return strncmp(slash ? slash + 1 : info->dlpi_name, prefix, strlen(prefix)) == 0;
}

bool search_is_mapped(const char *prefix) {
    return dl_iterate_phdr(has_prefix, (void *)prefix) != 0;
}
