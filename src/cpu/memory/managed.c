#include "cpu/memory/managed.h"

#include "cpu/memory/address_space.h"
#include "cpu/process/state.h"

#include <pthread.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

typedef unsigned char page_hints[HINT_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

CUresult managed_acquire(CUdeviceptr address, size_t size, region **found, page_range *pages) {
    CU_TRY(process_check_initialised());
    if (!size)
        return CU_INVALID("the range is empty");
    unsigned char *bytes;
    CU_TRY(address_space_resolve(address, size, false, found, &bytes));
    if ((*found)->kind != REGION_MANAGED)
        return CU_INVALID("the memory at 0x%llx is not managed", address);
    size_t offset = address - (*found)->address;
    *pages = (page_range){offset / PAGE_BYTES, (offset + size - 1) / PAGE_BYTES};
    return CUDA_SUCCESS;
}

CUresult managed_set_hint(CUdeviceptr address, size_t size, managed_hint hint, unsigned char value) {
    HELD region *memory = NULL;
    page_range pages;
    CU_TRY(managed_acquire(address, size, &memory, &pages));
    pthread_mutex_lock(&lock);
    if (!memory->advice)
        memory->advice = calloc(memory->size / PAGE_BYTES + 1, sizeof(page_hints));
    page_hints *hints = memory->advice;
    for (size_t page = pages.first; hints && page <= pages.last; page++)
        hints[page][hint] = value;
    pthread_mutex_unlock(&lock);
    return hints ? CUDA_SUCCESS : CU_NO_MEMORY();
}

int managed_get_hint(const region *memory, page_range pages, managed_hint hint) {
    pthread_mutex_lock(&lock);
    page_hints *hints = memory->advice;
    int value = hints ? hints[pages.first][hint] : 0;
    for (size_t page = pages.first; value && page <= pages.last; page++)
        value = hints[page][hint] == value ? value : 0;
    pthread_mutex_unlock(&lock);
    return value;
}
