#include "base/cgroup.h"

#include "base/util.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef size_t limit_reader(const char *folder);

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The first or the second number in a file. SIZE_MAX for "max", -1, or a file that is not there. */
static size_t read_number(const char *folder, const char *name, bool second) {
    char line[64], *rest = line;
    FILE *file = open_in(folder, name);
    if (!file)
        return SIZE_MAX;
    long long number = fgets(line, sizeof line, file) ? strtoll(line, &rest, 10) : 0;
    fclose(file);
    if (second && number > 0)
        number = strtoll(rest, NULL, 10);
    return number > 0 ? (size_t)number : SIZE_MAX;
}

static size_t read_memory(const char *folder) {
    size_t version_2 =
        min_size(read_number(folder, "memory.max", false), read_number(folder, "memory.high", false));
    return min_size(version_2, read_number(folder, "memory.limit_in_bytes", false));
}

static size_t cores_for(size_t quota, size_t period) {
    return quota == SIZE_MAX || period == SIZE_MAX ? SIZE_MAX : (quota - 1) / period + 1;
}

static size_t read_cores(const char *folder) {
    return min_size(cores_for(read_number(folder, "cpu.max", false), read_number(folder, "cpu.max", true)),
                    cores_for(read_number(folder, "cpu.cfs_quota_us", false),
                              read_number(folder, "cpu.cfs_period_us", false)));
}

static bool lists(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)) != NULL; at += length)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* A line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH. The line for version 2 lists no controllers, and
 * applies only to those that no line for version 1 lists. */
static bool find_group(const char *root, const char *controller, char group[PATH_MAX], bool *is_version_2) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool found = false;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path || (*controllers ? !lists(controllers, controller) : found))
            continue;
        snprintf(group, PATH_MAX, "%s", path);
        *is_version_2 = !*controllers;
        found = true;
    }
    fclose(file);
    return found;
}

/* The lowest limit from `group` up to the root of the mount. `top` is the group at that root. */
static size_t read_ancestors(const char *root, const char *mount, const char *top, const char *group,
                             limit_reader *read) {
    size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top), least = SIZE_MAX;
    char folder[PATH_MAX];
    if (strncmp(group, top, hidden) != 0 || (group[hidden] && group[hidden] != '/') ||
        snprintf(folder, sizeof folder, "%s%s%s/", root, mount, group + hidden) >= PATH_MAX)
        return least;
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(mount), '/')) != NULL;) {
        *slash = '\0';
        least = min_size(least, read(folder));
    }
    return least;
}

/* A line of mountinfo is ID PARENT DEVICE TOP MOUNT ... - TYPE SOURCE OPTIONS. */
static size_t read_hierarchy(const char *root, const char *controller, limit_reader *read) {
    char group[PATH_MAX];
    bool is_version_2 = false;
    size_t least = SIZE_MAX;
    FILE *file =
        find_group(root, controller, group, &is_version_2) ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!file)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char top[1024], mount[1024], type[16], options[256];
        const char *rest = strstr(line, " - ");
        if (!rest || sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount) != 2 ||
            sscanf(rest, " - %15s %*s %255s", type, options) != 2)
            continue;
        if (is_version_2 ? strcmp(type, "cgroup2") == 0
                         : strcmp(type, "cgroup") == 0 && lists(options, controller))
            least = min_size(least, read_ancestors(root, mount, top, group, read));
    }
    fclose(file);
    return least;
}

/* This also looks under /sys/fs/cgroup, where a container has its own group even if /proc does not say so. */
static size_t read_limit(const char *root, const char *controller, limit_reader *read) {
    char group[16];
    snprintf(group, sizeof group, "/%s", controller);
    return min_size(read_hierarchy(root, controller, read),
                    read_ancestors(root, "/sys/fs/cgroup", "/", group, read));
}

size_t cgroup_memory_bytes(const char *root) {
    return read_limit(root, "memory", read_memory);
}

size_t cgroup_cores(const char *root) {
    return read_limit(root, "cpu", read_cores);
}
