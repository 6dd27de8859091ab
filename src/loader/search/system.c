/* Asking dlopen where a library is would load it, or answer with a wheel's copy that is already loaded. So
 * this looks where dlopen would: in LD_LIBRARY_PATH, then in ldconfig's cache. */
#include "loader/search/system.h"

#include "loader/search/places.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* glibc's layout. Offsets count from the header, which an older format's table may precede. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
typedef struct {
    char magic[sizeof CACHE_MAGIC - 1];
    uint32_t count, unused[6];
} cache_header;

typedef struct {
    uint32_t flags, name_offset, path_offset, unused[3];
} cache_entry;

static bool holds(const char *folder, const char *soname) {
    char path[PATH_MAX];
    return search_join(path, folder, soname) && access(path, F_OK) == 0;
}

static bool cut_last_part(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

static bool find_in_variable(const char *soname, char folder[PATH_MAX]) {
    for (const char *rest = search_variable("LD_LIBRARY_PATH"); rest && *rest; rest += strspn(rest, ":;")) {
        size_t length = strcspn(rest, ":;");
        snprintf(folder, PATH_MAX, "%.*s", (int)length, rest);
        if (length > 0 && holds(folder, soname))
            return true;
        rest += length;
    }
    return false;
}

/* The caller frees the bytes, which have a NUL after them. */
static char *read_cache(size_t *size) {
    FILE *file = fopen("/etc/ld.so.cache", "rbe");
    if (!file)
        return NULL;
    struct stat about;
    char *bytes = fstat(fileno(file), &about) == 0 ? calloc(1, (size_t)about.st_size + 1) : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)about.st_size, file) : 0;
    fclose(file);
    return bytes;
}

static bool find_in_table(const char *table, size_t size, const char *soname, char folder[PATH_MAX]) {
    cache_header header;
    cache_entry entry;
    if (size < sizeof header)
        return false;
    memcpy(&header, table, sizeof header);
    for (size_t i = 0; i < header.count && i < (size - sizeof header) / sizeof entry; i++) {
        memcpy(&entry, table + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.name_offset >= size || entry.path_offset >= size ||
            strcmp(table + entry.name_offset, soname) != 0)
            continue;
        snprintf(folder, PATH_MAX, "%s", table + entry.path_offset);
        if (cut_last_part(folder) && holds(folder, soname))
            return true;
    }
    return false;
}

static bool find_in_cache(const char *soname, char folder[PATH_MAX]) {
    size_t size;
    char *bytes = read_cache(&size);
    const char *table = bytes ? memmem(bytes, size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    bool is_found = table && find_in_table(table, size - (size_t)(table - bytes), soname, folder);
    free(bytes);
    return is_found;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* A toolkit's libraries are in ROOT/lib64, ROOT/lib, ROOT/nvvm/lib64 or ROOT/targets/MACHINE/lib. */
bool system_toolkit_root(const char *folder, char root[PATH_MAX]) {
    if (!realpath(folder, root) || !(ends_with(root, "/lib") || ends_with(root, "/lib64")))
        return false;
    cut_last_part(root);
    if (ends_with(root, "/nvvm"))
        cut_last_part(root);
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", root);
    if (cut_last_part(above) && ends_with(above, "/targets"))
        root[strlen(above) - strlen("/targets")] = '\0';
    return true;
}

bool system_find_folder(const char *soname, char folder[PATH_MAX]) {
    return find_in_variable(soname, folder) || find_in_cache(soname, folder);
}

bool system_find_toolkit(char root[PATH_MAX]) {
    const catalogue_item *runtime;
    if (catalogue_find(ITEM_LIBRARY, "cudart", &runtime) != CUPRIC_OK)
        return false;
    char folder[PATH_MAX];
    for (const char *const *soname = runtime->files; *soname; soname++)
        if (system_find_folder(*soname, folder))
            return system_toolkit_root(folder, root);
    return false;
}
