/* Hints about managed memory. The bytes never move, so the hints are only stored, page by page. */
#ifndef CUPRIC_CPU_MEMORY_MANAGED_H
#define CUPRIC_CPU_MEMORY_MANAGED_H

#include "cpu/memory/region.h"

/* The value of each is a flag, or a CUmemLocationType. */
typedef enum {
    HINT_READ_MOSTLY,
    HINT_PREFERRED_LOCATION,
    HINT_ACCESSED_BY_DEVICE,
    HINT_ACCESSED_BY_HOST,
    HINT_LAST_PREFETCH,
    HINT_COUNT
} managed_hint;

typedef struct {
    size_t first, last;
} page_range;

/* Finds a range that must lie in one region of managed memory. Gives a reference even after a failure. */
CUresult managed_acquire(CUdeviceptr address, size_t size, region **found, page_range *pages);

CUresult managed_set_hint(CUdeviceptr address, size_t size, managed_hint hint, unsigned char value);

/* 0 unless all the pages agree. */
int managed_get_hint(const region *memory, page_range pages, managed_hint hint);

#endif
