#include "file/own_mapping.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

typedef struct {
    uint64_t start, end;
} interval;

static interval overlap(interval a, interval b) {
    return (interval){max_size(a.start, b.start), min_size(a.end, b.end)};
}

static interval hull(interval a, interval b) {
    return (interval){min_size(a.start, b.start), max_size(a.end, b.end)};
}

static bool is_empty(interval a) {
    return a.start >= a.end;
}

static interval memory_of(const file_range *range) {
    return (interval){(uintptr_t)range->address, (uintptr_t)range->address + range->size};
}

typedef struct {
    interval memory;
    uint64_t offset;
    dev_t device;
    ino_t inode;
    const char *path;
} mapping;

/* A line of /proc/self/maps: "START-END MODE OFFSET MAJOR:MINOR INODE PATH". */
static mapping parse(char *line) {
    mapping found;
    found.memory.start = strtoull(line, &line, 16);
    found.memory.end = strtoull(line + 1, &line, 16);
    found.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16), minor = (unsigned)strtoul(line + 1, &line, 16);
    found.device = makedev(major, minor);
    found.inode = strtoull(line, &line, 10);
    line[strcspn(line, "\n")] = '\0';
    found.path = line + strspn(line, " ");
    return found;
}

/* On btrfs and overlayfs the list names another device than stat does. */
static bool maps_file(const mapping *mapped, const struct stat *file) {
    struct stat named;
    return mapped->inode == file->st_ino &&
           (mapped->device == file->st_dev ||
            (stat(mapped->path, &named) == 0 && named.st_dev == file->st_dev));
}

static bool overwrites_source(const mapping *mapped, interval written, const file_range *ranges,
                              size_t count) {
    for (const file_range *range = ranges; range < ranges + count; range++) {
        interval shared = overlap(memory_of(range), mapped->memory);
        uint64_t shift = mapped->offset - mapped->memory.start;
        bool stays_put = (uintptr_t)range->address + shift == range->offset;
        if (!is_empty(shared) && !stays_put &&
            !is_empty(overlap((interval){shared.start + shift, shared.end + shift}, written)))
            return true;
    }
    return false;
}

cupric_status own_mapping_refuse(int fd, const file_range *ranges, size_t count) {
    struct stat file;
    if (fstat(fd, &file) < 0)
        return FAIL_SYSTEM(errno, "cannot be examined");
    interval written = {UINT64_MAX, 0}, memory = written;
    for (const file_range *range = ranges; range < ranges + count; range++) {
        written = hull(written, (interval){range->offset, range->offset + range->size});
        memory = hull(memory, memory_of(range));
    }
    if (S_ISREG(file.st_mode) && written.start >= (uint64_t)file.st_size)
        return CUPRIC_OK;
    FILE *list = fopen("/proc/self/maps", "re");
    if (!list)
        return CUPRIC_OK;
    char *line = NULL;
    bool is_refused = false;
    for (size_t capacity = 0; !is_refused && getline(&line, &capacity, list) > 0;) {
        mapping next = parse(line);
        if (next.memory.start >= memory.end)
            break;
        is_refused = maps_file(&next, &file) && overwrites_source(&next, written, ranges, count);
    }
    free(line);
    fclose(list);
    if (is_refused)
        return FAIL(
            CUPRIC_INVALID_ARGUMENT,
            "the source is a mapping of the part of this file that it would overwrite; copy it first, or "
            "replace the whole file");
    return CUPRIC_OK;
}
