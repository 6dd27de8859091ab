/* What the process holds of the host's resources. */
#ifndef CUPRIC_TESTS_FILE_RESOURCE_USAGE_H
#define CUPRIC_TESTS_FILE_RESOURCE_USAGE_H

#include "../support/check.h"

#include <dirent.h>
#include <malloc.h>

static inline size_t entries_in(const char *folder) {
    DIR *listing = opendir(folder);
    CHECK(listing);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

static inline size_t thread_count(void) {
    return entries_in("/proc/self/task");
}

static inline size_t descriptor_count(void) {
    return entries_in("/proc/self/fd") - 1;
}

/* `field` is "VmRSS:" or another of those in /proc/self/status. */
static inline size_t status_kib(const char *field) {
    char line[256];
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file);
    do
        CHECK(fgets(line, sizeof line, file));
    while (strncmp(line, field, strlen(field)) != 0);
    fclose(file);
    return strtoul(line + strlen(field), NULL, 10);
}

/* A sanitizer replaces malloc, and defines this. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) size_t __sanitizer_get_current_allocated_bytes(void);

static inline size_t heap_kib(void) {
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes() / 1024;
    struct mallinfo2 heap = mallinfo2();
    return (heap.uordblks + heap.hblkhd) / 1024;
}

/* Without what malloc holds for later. A sanitizer holds freed memory on purpose, so under one this is 0. */
static inline size_t resident_kib(void) {
    if (__sanitizer_get_current_allocated_bytes)
        return 0;
    malloc_trim(0);
    return status_kib("VmRSS:");
}

#endif
