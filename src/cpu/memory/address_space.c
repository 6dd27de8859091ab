#include "cpu/memory/address_space.h"

#include "cpu/device/device.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Unused addresses after each allocation, so that a small overrun never lands in the next. */
#define GUARD_BYTES (64 * KIB)

/* Filling more than this with UNSET_BYTE would only commit pages that may never be used. */
#define UNSET_BYTES (16 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_OF(region *) table; /* sorted by address */
static _Atomic uint64_t reserved_start, reserved_end;
static uint64_t next_address;
static struct { uint64_t address, size; } lately_freed[64];
static size_t frees;
static atomic_size_t device_bytes_used;

/* The index of the first region that ends after `address`. */
static size_t search(uint64_t address) {
    size_t low = 0, high = table.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table.items[middle]->address + table.items[middle]->size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static region *first_overlap(uint64_t address, size_t size) {
    size_t index = search(address);
    region *found = index < table.count ? table.items[index] : NULL;
    return found && (found->address <= address || found->address - address < size) ? found : NULL;
}

region *region_find(uint64_t address) {
    pthread_mutex_lock(&lock);
    region *found = first_overlap(address, 1);
    if (found)
        object_retain(found);
    pthread_mutex_unlock(&lock);
    return found;
}

bool region_is_device_address(uint64_t address) {
    return address < reserved_end && address >= reserved_start;
}

size_t region_free_device_bytes(void) {
    return device_total_memory() - min_size(device_bytes_used, device_total_memory());
}

/* A reservation would use up a limit on the address space. Then, or if it fails, device memory gets addresses
 * above any that Linux gives unasked. Those are second best, since programs keep tags in a pointer's top
 * bits.
 */
static void reserve_addresses(void) {
    size_t size = max_size(4 * MIB * MIB, 4 * device_total_memory());
    void *start = device_mappings_are_limited()
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    reserved_start = start == MAP_FAILED ? UINT64_C(1) << 48 : (uintptr_t)start;
    reserved_end = reserved_start + size;
    next_address = reserved_start + GUARD_BYTES;
}

/* Goes round the reservation, so that a freed address stays invalid for as long as possible. */
static CUresult choose_address(region *placed) {
    if (!reserved_end)
        reserve_addresses();
    size_t span = round_up(placed->size, REGION_ALIGNMENT) + GUARD_BYTES;
    bool wrapped = false;
    for (uint64_t address = next_address;;) {
        const region *taken = first_overlap(address, span);
        if (address + span > reserved_end) {
            if (wrapped)
                return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "no free range of addresses holds %zu bytes",
                               placed->size);
            wrapped = true;
            address = reserved_start + GUARD_BYTES;
        } else if (taken) {
            address = taken->address + round_up(taken->size, REGION_ALIGNMENT) + GUARD_BYTES;
        } else {
            placed->address = address;
            next_address = address + span;
            return CUDA_SUCCESS;
        }
    }
}

static CUresult insert_locked(region *added) {
    if (!region_is_host(added))
        CU_TRY(choose_address(added));
    const region *taken = first_overlap(added->address, added->size);
    if (taken)
        return CU_FAIL(taken->kind == REGION_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                        : CUDA_ERROR_INVALID_VALUE,
                       "the range overlaps %zu bytes at 0x%" PRIx64 " that are pinned already", taken->size,
                       taken->address);
    CU_TRY_ALLOCATE(LIST_RESERVE(table, 1));
    size_t index = search(added->address);
    memmove(&table.items[index + 1], &table.items[index], (table.count++ - index) * sizeof *table.items);
    table.items[index] = added;
    return CUDA_SUCCESS;
}

static void retire_region(void *self) {
    region *removed = self;
    removed->unusable = true;
    region_uncount(removed);
    pthread_mutex_lock(&lock);
    size_t index = search(removed->address);
    LIST_REMOVE(table, index);
    size_t slot = frees++ % COUNT_OF(lately_freed);
    lately_freed[slot].address = removed->address;
    lately_freed[slot].size = removed->size;
    pthread_mutex_unlock(&lock);
}

/* What the host can reach stays off the heap, so that a stale pointer cannot damage that. So does what gets
 * only some filler, so that the rest is never what other memory held. */
static bool is_on_heap(const region *self) {
    return !region_is_host(self) && self->size <= UNSET_BYTES;
}

static void clear_region(void *self) {
    region *cleared = self;
    region_uncount(cleared);
    if (is_on_heap(cleared))
        free(cleared->bytes);
    else if (cleared->kind != REGION_REGISTERED && cleared->bytes)
        munmap(cleared->bytes, cleared->size);
    object_release(cleared->pool);
    free(cleared->advice);
}

static const object_type region_type = {"allocation", sizeof(region), CUDA_ERROR_INVALID_VALUE, retire_region,
                                        clear_region};

static CUresult publish(region *added, void *owner, region **made) {
    pthread_mutex_lock(&lock);
    CUresult result = insert_locked(added);
    pthread_mutex_unlock(&lock);
    CU_TRY(result);
    result = object_publish(added, owner);
    if (result == CUDA_SUCCESS)
        *made = object_retain(added);
    else
        retire_region(added);
    return result;
}

static region *region_create(region_kind kind, size_t size, bool read_only) {
    region *created = object_create(&region_type);
    if (created) {
        created->kind = kind;
        created->size = size;
        created->read_only = read_only;
    }
    return created;
}

static CUresult too_large(size_t size, size_t available) {
    return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes: the CPU device has room for %zu",
                   size, available);
}

CUresult region_check_room(size_t size) {
    size_t available = region_free_device_bytes();
    return size > available ? too_large(size, available) : CUDA_SUCCESS;
}

CUresult region_count(region *self, bool forced) {
    if (region_is_host(self))
        return CUDA_SUCCESS;
    size_t total = device_total_memory(), used = device_bytes_used;
    do
        if (!forced && self->size > total - min_size(used, total))
            return too_large(self->size, total - min_size(used, total));
    while (!atomic_compare_exchange_weak(&device_bytes_used, &used, used + self->size));
    self->counted = true;
    return CUDA_SUCCESS;
}

void region_uncount(region *self) {
    if (atomic_exchange(&self->counted, false))
        device_bytes_used -= self->size;
}

static CUresult take_bytes(region *self) {
    if (self->size > device_total_memory())
        return too_large(self->size, device_total_memory());
    void *bytes = is_on_heap(self) ? aligned_alloc(64, round_up(self->size, 64))
                                   : mmap(NULL, self->size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!bytes || bytes == MAP_FAILED)
        return CU_NO_MEMORY();
    self->bytes = bytes;
    self->address = (uintptr_t)bytes;
    return CUDA_SUCCESS;
}

static void write_filler(const region *self) {
    memset(self->bytes, UNSET_BYTE, min_size(self->size, UNSET_BYTES));
}

void region_fill(region *self) {
    static pthread_mutex_t filling = PTHREAD_MUTEX_INITIALIZER;
    if (!self->unfilled)
        return;
    pthread_mutex_lock(&filling);
    if (self->unfilled)
        write_filler(self);
    self->unfilled = false;
    pthread_mutex_unlock(&filling);
}

void region_discard(region *self) {
    size_t page = sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)self->bytes % page;
    if (self->size >= skipped + page)
        madvise(self->bytes + skipped, (self->size - skipped) / page * page, MADV_DONTNEED);
    self->unfilled = true;
}

CUresult region_allocate(region_kind kind, size_t size, bool read_only, void *owner, region **made) {
    HELD region *added = region_create(kind, size, read_only);
    if (!added)
        return CU_NO_MEMORY();
    CU_TRY(region_count(added, false));
    CU_TRY(take_bytes(added));
    write_filler(added);
    return publish(added, owner, made);
}

CUresult region_map(region_kind kind, size_t size, region **made) {
    HELD region *added = region_create(kind, size, false);
    if (!added)
        return CU_NO_MEMORY();
    CU_TRY(take_bytes(added));
    added->unfilled = true;
    return publish(added, NULL, made);
}

CUresult region_register(void *bytes, size_t size, bool read_only, void *owner, region **made) {
    HELD region *added = region_create(REGION_REGISTERED, size, read_only);
    if (!added)
        return CU_NO_MEMORY();
    added->bytes = bytes;
    added->address = (uintptr_t)bytes;
    return publish(added, owner, made);
}

static void describe_locked(uint64_t address, char *text, size_t capacity) {
    for (size_t i = 0; i < COUNT_OF(lately_freed); i++)
        if (address - lately_freed[i].address < lately_freed[i].size) {
            snprintf(text, capacity, "in an allocation of %" PRIu64 " bytes that was freed",
                     lately_freed[i].size);
            return;
        }
    if (first_overlap(address, 1)) {
        snprintf(text, capacity, "in a graph's memory, outside the time for which that is allocated");
        return;
    }
    size_t next = search(address);
    const region *before = next ? table.items[next - 1] : NULL;
    if (before && address - before->address < before->size + GUARD_BYTES / 2)
        snprintf(text, capacity, "out of bounds: offset %" PRIu64 " in %zu bytes", address - before->address,
                 before->size);
    else
        snprintf(text, capacity, "outside every allocation");
}

static void describe(uint64_t address, char *text, size_t capacity) {
    pthread_mutex_lock(&lock);
    describe_locked(address, text, capacity);
    pthread_mutex_unlock(&lock);
}

void region_explain_unknown(CUresult code, const char *role, uint64_t address) {
    char reason[160];
    describe(address, reason, sizeof reason);
    error_record((int)code, "%s 0x%" PRIx64 ", which is %s", role, address, reason);
}

CUresult region_resolve(uint64_t address, size_t size, bool written, region **found, unsigned char **bytes) {
    const char *role = written ? "the destination is" : "the source is";
    const region *memory = *found = region_find(address);
    if (!memory)
        return region_unknown(CUDA_ERROR_INVALID_VALUE, role, address);
    size_t offset = address - memory->address;
    if (size > memory->size - offset)
        return CU_INVALID("%s out of bounds: %zu bytes at offset %zu in %zu bytes", role, size, offset,
                          memory->size);
    if (written && memory->read_only && region_is_host(memory))
        return CU_INVALID("%s registered as read-only", role);
    *bytes = memory->bytes + offset;
    return CUDA_SUCCESS;
}

CUresult region_check_start(const region *self, uint64_t address) {
    if (address == self->address)
        return CUDA_SUCCESS;
    return CU_INVALID("0x%" PRIx64 " is %" PRIu64 " bytes past the start of its allocation", address,
                      address - self->address);
}

CUresult region_begin_use(region *self) {
    if (!self)
        return CUDA_SUCCESS;
    if (self->unusable)
        return CU_FAIL(CUDA_ERROR_ILLEGAL_ADDRESS,
                       "a copy or a fill ran while its memory, %zu bytes at 0x%" PRIx64 ", was not allocated",
                       self->size, self->address);
    region_fill(self);
    return CUDA_SUCCESS;
}

static bool acquire_span(uint64_t address, ptx_span *span) {
    HELD region *found = region_find(address);
    if (!found || found->unusable)
        return false;
    region_fill(found);
    *span = (ptx_span){found->address, found->size, found->bytes, found->read_only, object_retain(found)};
    return true;
}

static void release_span(const ptx_span *span) {
    object_release(span->owner);
}

const ptx_memory region_memory = {acquire_span, release_span, describe};
