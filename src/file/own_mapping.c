#include "file/own_mapping.h"

#include "base/error.h"
#include "base/util.h"

#include <errno.h>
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

static bool is_empty(interval a) {
    return a.start >= a.end;
}

static interval memory_of(const extent *range) {
    return (interval){(uintptr_t)range->address, (uintptr_t)range->address + range->size};
}

typedef struct {
    interval memory;
    bool is_shared;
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
    found.is_shared = line[4] == 's';
    found.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16), minor = (unsigned)strtoul(line + 1, &line, 16);
    found.device = makedev(major, minor);
    found.inode = strtoull(line, &line, 10);
    line[strcspn(line, "\n")] = '\0';
    found.path = line + strspn(line, " ");
    return found;
}

/* On btrfs and overlayfs, /proc/self/maps gives another device number than stat does. */
static bool maps_file(const mapping *mapped, const struct stat *file) {
    struct stat named;
    return mapped->inode == file->st_ino &&
           (mapped->device == file->st_dev ||
            (stat(mapped->path, &named) == 0 && named.st_dev == file->st_dev));
}

static int compare_starts(const void *first, const void *second) {
    const interval *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

/* The ranges as intervals of the file, sorted by start. Each end is raised to the greatest so far, so that
 * one binary search finds whether any of them overlaps a given interval. */
static interval *sort_ranges(const extent *ranges, size_t count) {
    interval *sorted = calloc(count, sizeof *sorted);
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (ranges[i].size)
            sorted[i] = (interval){ranges[i].offset, ranges[i].offset + ranges[i].size};
    qsort(sorted, count, sizeof *sorted, compare_starts);
    for (size_t i = 1; i < count; i++)
        sorted[i].end = max_size(sorted[i].end, sorted[i - 1].end);
    return sorted;
}

static bool overlaps_any(interval bytes, const interval *sorted, size_t count) {
    size_t earlier = 0; /* how many start before its end */
    for (size_t end = count; earlier < end;) {
        size_t middle = earlier + (end - earlier) / 2;
        if (sorted[middle].start < bytes.end)
            earlier = middle + 1;
        else
            end = middle;
    }
    return earlier && sorted[earlier - 1].end > bytes.start;
}

static cupric_status check_mapping(const mapping *mapped, const extent *ranges, size_t count) {
    interval *sorted = NULL;
    bool overlaps = false;
    uint64_t shift = mapped->offset - mapped->memory.start;
    for (const extent *range = ranges; !overlaps && range < ranges + count; range++) {
        interval shared = overlap(memory_of(range), mapped->memory);
        if (is_empty(shared) || (uintptr_t)range->address + shift == range->offset)
            continue;
        if (!sorted && !(sorted = sort_ranges(ranges, count)))
            return FAIL_NO_MEMORY();
        overlaps = overlaps_any((interval){shared.start + shift, shared.end + shift}, sorted, count);
    }
    free(sorted);
    if (overlaps)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the memory is a mapping of this file, and bytes would be "
                                             "overwritten before they are read; use a copy of it");
    return CUPRIC_OK;
}

cupric_status own_mapping_refuse(int fd, bool is_write, const extent *ranges, size_t count) {
    if (count == 0)
        return CUPRIC_OK;
    struct stat file;
    if (fstat(fd, &file) < 0)
        return FAIL_SYSTEM(errno, "cannot be examined");
    uint64_t first_offset = UINT64_MAX, memory_end = 0;
    for (const extent *range = ranges; range < ranges + count; range++) {
        first_offset = min_size(first_offset, range->offset);
        memory_end = max_size(memory_end, memory_of(range).end);
    }
    if (S_ISREG(file.st_mode) && first_offset >= (uint64_t)file.st_size)
        return CUPRIC_OK;
    FILE *list = fopen("/proc/self/maps", "re");
    if (!list)
        return CUPRIC_OK;
    char *line = NULL;
    cupric_status status = CUPRIC_OK;
    for (size_t capacity = 0; status == CUPRIC_OK && getline(&line, &capacity, list) > 0;) {
        mapping next = parse(line);
        if (next.memory.start >= memory_end)
            break;
        /* A read into a private mapping leaves the file alone. */
        if ((is_write || next.is_shared) && maps_file(&next, &file))
            status = check_mapping(&next, ranges, count);
    }
    free(line);
    fclose(list);
    return status;
}
