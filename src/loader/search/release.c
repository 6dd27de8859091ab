#include "loader/search/release.h"

#include "base/util.h"
#include "loader/search/places.h"
#include "loader/search/system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int release_in_name(const char *path) {
    enum { FIRST_WITH_TWO_DIGITS = 10 };
    const char *suffix = strstr(basename(path), ".so.");
    long number = suffix ? strtol(suffix + strlen(".so."), NULL, 10) : 0;
    return number >= FIRST_WITH_TWO_DIGITS && number <= INT_MAX ? (int)number : 0;
}

int release_of_wheel(const char *folder) {
    return strstr(folder, "/cu13/") ? NEWER_RELEASE : OLDER_RELEASE;
}

static int release_of_headers(const char *folder) {
    static const char definition[] = "#define CUDART_VERSION";
    char path[PATH_MAX], line[256];
    FILE *file = search_join(path, folder, "cuda_runtime_api.h") ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    long version = 0;
    while (!version && fgets(line, sizeof line, file))
        if (strncmp(line, definition, strlen(definition)) == 0)
            version = strtol(line + strlen(definition), NULL, 10);
    fclose(file);
    return (int)(version / 1000);
}

int release_of_prefix(const char *prefix) {
    static const char *const headers[] = {TOOLKIT_TARGET "/include", "include"};
    static const char *const libraries[] = {"lib64/libnvrtc.so.13", "lib/libnvrtc.so.13",
                                            "lib64/libnvrtc.so.12", "lib/libnvrtc.so.12"};
    char path[PATH_MAX];
    int release = 0;
    for (size_t i = 0; !release && i < COUNT_OF(headers); i++)
        if (search_join(path, prefix, headers[i]))
            release = release_of_headers(path);
    for (size_t i = 0; !release && i < COUNT_OF(libraries); i++)
        if (search_join(path, prefix, libraries[i]) && access(path, F_OK) == 0)
            release = release_in_name(path);
    return release;
}

/* The part of a compiler's path that lies below site-packages, or null if it is in no wheel. */
static const char *wheel_part(const char *path) {
    const char *newer = strstr(path, "/nvidia/cu13/");
    return newer ? newer : strstr(path, "/nvidia/cuda_nv");
}

void installation_of(const char *path, installation *found) {
    const char *wheel = wheel_part(path);
    *found = (installation){.is_site = wheel, .release = release_in_name(path)};
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(path) - path), path);
    if (wheel)
        snprintf(found->root, sizeof found->root, "%.*s", (int)(wheel - path), path);
    else if (!system_toolkit_root(folder, found->root))
        *found->root = '\0';
    if (!found->release && *found->root)
        found->release = wheel ? release_of_wheel(wheel) : release_of_prefix(found->root);
}
