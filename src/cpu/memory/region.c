#include "cpu/memory/region.h"

#include "ptx/ptx.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Poisoning more than this would only commit pages that may never be used. */
#define MAX_POISONED_BYTES (16 * MIB)

/* Accounting */

size_t device_free_memory(const device *self) {
    return self->total_memory - min_size(self->used_memory, self->total_memory);
}

static CUresult too_large(size_t size, size_t available) {
    return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes: the CPU device has room for %zu",
                   size, available);
}

CUresult device_check_room(const device *self, size_t size) {
    size_t available = device_free_memory(self);
    return size > available ? too_large(size, available) : CUDA_SUCCESS;
}

CUresult region_charge(region *self, bool forced) {
    if (region_is_host(self))
        return CUDA_SUCCESS;
    size_t total = self->device->total_memory, used = self->device->used_memory;
    do
        if (!forced && self->size > total - min_size(used, total))
            return too_large(self->size, total - min_size(used, total));
    while (!atomic_compare_exchange_weak(&self->device->used_memory, &used, used + self->size));
    self->charged = true;
    return CUDA_SUCCESS;
}

void region_uncharge(region *self) {
    if (atomic_exchange(&self->charged, false))
        self->device->used_memory -= self->size;
}

/* Bytes */

/* Memory that the host can access stays off the heap, so that a stale pointer cannot corrupt the heap. So
 * does memory that is too large to be poisoned whole, so that its rest never shows what other memory held. */
static bool is_on_heap(const region *self) {
    return !region_is_host(self) && self->size <= MAX_POISONED_BYTES;
}

CUresult region_allocate_bytes(region *self) {
    if (self->size > self->device->total_memory)
        return too_large(self->size, self->device->total_memory);
    void *bytes = is_on_heap(self) ? aligned_alloc(64, round_up(self->size, 64))
                                   : mmap(NULL, self->size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!bytes || bytes == MAP_FAILED)
        return CU_NO_MEMORY();
    self->bytes = bytes;
    self->address = (uintptr_t)bytes;
    return CUDA_SUCCESS;
}

void region_clear(region *self) {
    region_uncharge(self);
    if (is_on_heap(self))
        free(self->bytes);
    else if (self->kind != REGION_REGISTERED && self->bytes)
        munmap(self->bytes, self->size);
    object_release(self->pool);
    free(self->advice);
}

void region_poison_new(const region *self) {
    memset(self->bytes, UNSET_BYTE, min_size(self->size, MAX_POISONED_BYTES));
}

void region_poison(region *self) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!self->needs_poison)
        return;
    pthread_mutex_lock(&lock);
    if (self->needs_poison)
        region_poison_new(self);
    self->needs_poison = false;
    pthread_mutex_unlock(&lock);
}

void region_discard(region *self) {
    size_t page = sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)self->bytes % page;
    if (self->size >= skipped + page)
        madvise(self->bytes + skipped, (self->size - skipped) / page * page, MADV_DONTNEED);
    self->needs_poison = true;
}

CUresult region_begin_use(region *self) {
    if (!self)
        return CUDA_SUCCESS;
    if (self->is_inaccessible)
        return CU_FAIL(CUDA_ERROR_ILLEGAL_ADDRESS,
                       "a copy or a fill ran while its memory, %zu bytes at 0x%" PRIx64 ", was not allocated",
                       self->size, self->address);
    region_poison(self);
    return CUDA_SUCCESS;
}

CUresult region_check_start(const region *self, uint64_t address) {
    if (address == self->address)
        return CUDA_SUCCESS;
    return CU_INVALID("0x%" PRIx64 " is %" PRIu64 " bytes past the start of its allocation", address,
                      address - self->address);
}
