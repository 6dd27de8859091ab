#include "cpu/process/state.h"

#include "base/cgroup.h"
#include "base/util.h"
#include "cpu/process/exiting.h"
#include "cpu/process/python_host.h"
#include "cpu/process/thread_state.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static atomic_bool initialised, forked;
static size_t memory_for_devices;
static bool mappings_are_limited;

static size_t mapped_pages(void) {
    char line[32];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    size_t pages = fgets(line, sizeof line, file) ? strtoul(line, NULL, 10) : 0;
    fclose(file);
    return pages;
}

static size_t pages_left_to_map(size_t page) {
    size_t pages = SIZE_MAX;
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        pages = limit.rlim_cur / page;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        pages = min_size(pages, limit.rlim_cur / page - min_size(mapped_pages(), limit.rlim_cur / page));
    return pages;
}

void process_configure(void) {
    exiting_configure();
    python_host_configure();
    size_t page = sysconf(_SC_PAGESIZE), mappable = pages_left_to_map(page);
    size_t pages = min_size(sysconf(_SC_PHYS_PAGES), cgroup_memory_bytes("") / page);
    memory_for_devices = min_size(pages, mappable) / 2 * page; /* the other half is for the program itself */
    mappings_are_limited = mappable != SIZE_MAX;
}

void process_mark_initialised(void) {
    initialised = true;
}

bool process_is_initialised(void) {
    return initialised;
}

void process_mark_forked(void) {
    forked = true;
}

CUresult process_check_initialised(void) {
    if (forked)
        return CU_FAIL(CUDA_ERROR_NOT_INITIALIZED, "a forked child cannot use the CUDA that its parent "
                                                   "initialised; start it with exec, or Python's spawn");
    if (this_thread.in_callback)
        return CU_FAIL(CUDA_ERROR_NOT_PERMITTED,
                       "a host function or a stream callback may not make this call");
    return initialised ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
}

size_t process_memory_for_devices(void) {
    return memory_for_devices;
}

bool process_mappings_are_limited(void) {
    return mappings_are_limited;
}
