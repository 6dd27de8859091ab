#include "cpu/memory/address_space.h"

#include "cpu/device/limits.h"
#include "cpu/process/state.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* Unused addresses after each allocation, so that a small overrun never lands in the next. */
#define GUARD_BYTES (64 * KIB)

static struct {
    pthread_mutex_t lock;
    LIST_OF(region *) regions;                     /* sorted by address */
    _Atomic uint64_t reserved_start, reserved_end; /* the range for device memory; read without the lock */
    uint64_t next_address;
    struct {
        uint64_t address, size;
    } recently_freed[64]; /* a ring, for error messages */
    size_t frees;
} space = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The index of the first region that ends after `address`. */
static size_t search(uint64_t address) {
    size_t low = 0, high = space.regions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space.regions.items[middle]->address + space.regions.items[middle]->size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static region *first_overlap(uint64_t address, size_t size) {
    size_t index = search(address);
    region *found = index < space.regions.count ? space.regions.items[index] : NULL;
    return found && (found->address <= address || found->address - address < size) ? found : NULL;
}

region *address_space_find(uint64_t address) {
    pthread_mutex_lock(&space.lock);
    region *found = first_overlap(address, 1);
    if (found)
        object_retain(found);
    pthread_mutex_unlock(&space.lock);
    return found;
}

bool address_is_for_device(uint64_t address) {
    return address < space.reserved_end && address >= space.reserved_start;
}

/* Under a limit on the address space, a reservation would use that up. Then, or if the reservation fails,
 * device memory gets addresses above any that Linux hands out by default. Those are second best, since some
 * programs keep tags in a pointer's top bits. */
static void reserve_addresses(void) {
    size_t size = max_size(4 * MIB * MIB, 4 * process_memory_for_devices());
    void *start = process_mappings_are_limited()
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    space.reserved_start = start == MAP_FAILED ? UINT64_C(1) << 48 : (uintptr_t)start;
    space.reserved_end = space.reserved_start + size;
    space.next_address = space.reserved_start + GUARD_BYTES;
}

/* Moves through the reserved range and wraps round, so that a freed address stays invalid for as long as
 * possible. */
static CUresult choose_address(region *placed) {
    if (!space.reserved_end)
        reserve_addresses();
    size_t span = round_up(placed->size, ALLOCATION_ALIGNMENT) + GUARD_BYTES;
    bool wrapped = false;
    for (uint64_t address = space.next_address;;) {
        const region *taken = first_overlap(address, span);
        if (address + span > space.reserved_end) {
            if (wrapped)
                return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "no free range of addresses holds %zu bytes",
                               placed->size);
            wrapped = true;
            address = space.reserved_start + GUARD_BYTES;
        } else if (taken) {
            address = taken->address + round_up(taken->size, ALLOCATION_ALIGNMENT) + GUARD_BYTES;
        } else {
            placed->address = address;
            space.next_address = address + span;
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
    CU_TRY_ALLOCATE(LIST_RESERVE(space.regions, 1));
    size_t index = search(added->address);
    memmove(&space.regions.items[index + 1], &space.regions.items[index],
            (space.regions.count++ - index) * sizeof *space.regions.items);
    space.regions.items[index] = added;
    return CUDA_SUCCESS;
}

static void withdraw_region(void *self) {
    region *removed = self;
    removed->is_inaccessible = true;
    region_uncharge(removed);
    pthread_mutex_lock(&space.lock);
    size_t index = search(removed->address);
    LIST_REMOVE(space.regions, index);
    size_t slot = space.frees++ % COUNT_OF(space.recently_freed);
    space.recently_freed[slot].address = removed->address;
    space.recently_freed[slot].size = removed->size;
    pthread_mutex_unlock(&space.lock);
}

static void clear_region(void *self) {
    region_clear(self);
}

static const object_type region_type = {"allocation", sizeof(region), CUDA_ERROR_INVALID_VALUE,
                                        withdraw_region, clear_region};

static CUresult publish(region *added, void *owner, region **made) {
    pthread_mutex_lock(&space.lock);
    CUresult result = insert_locked(added);
    pthread_mutex_unlock(&space.lock);
    CU_TRY(result);
    result = object_publish(added, owner);
    if (result == CUDA_SUCCESS)
        *made = object_retain(added);
    else
        withdraw_region(added);
    return result;
}

static region *region_create(device *on, region_kind kind, size_t size, bool read_only) {
    region *created = object_create(&region_type);
    if (created) {
        created->device = on;
        created->kind = kind;
        created->size = size;
        created->read_only = read_only;
    }
    return created;
}

CUresult address_space_allocate(device *on, region_kind kind, size_t size, bool read_only, void *owner,
                                region **made) {
    HELD region *added = region_create(on, kind, size, read_only);
    if (!added)
        return CU_NO_MEMORY();
    CU_TRY(region_charge(added, false));
    CU_TRY(region_allocate_bytes(added));
    region_poison_new(added);
    return publish(added, owner, made);
}

CUresult address_space_allocate_lazily(device *on, region_kind kind, size_t size, region **made) {
    HELD region *added = region_create(on, kind, size, false);
    if (!added)
        return CU_NO_MEMORY();
    CU_TRY(region_allocate_bytes(added));
    added->needs_poison = true;
    return publish(added, NULL, made);
}

CUresult address_space_register(device *on, void *bytes, size_t size, bool read_only, void *owner,
                                region **made) {
    HELD region *added = region_create(on, REGION_REGISTERED, size, read_only);
    if (!added)
        return CU_NO_MEMORY();
    added->bytes = bytes;
    added->address = (uintptr_t)bytes;
    return publish(added, owner, made);
}

static void describe_locked(uint64_t address, char *text, size_t capacity) {
    for (size_t i = 0; i < COUNT_OF(space.recently_freed); i++)
        if (address - space.recently_freed[i].address < space.recently_freed[i].size) {
            snprintf(text, capacity, "in an allocation of %" PRIu64 " bytes that was freed",
                     space.recently_freed[i].size);
            return;
        }
    if (first_overlap(address, 1)) {
        snprintf(text, capacity, "in a graph's memory, outside the time for which that is allocated");
        return;
    }
    size_t next = search(address);
    const region *before = next ? space.regions.items[next - 1] : NULL;
    if (before && address - before->address < before->size + GUARD_BYTES / 2)
        snprintf(text, capacity, "out of bounds: offset %" PRIu64 " in %zu bytes", address - before->address,
                 before->size);
    else
        snprintf(text, capacity, "outside every allocation");
}

static void describe(uint64_t address, char *text, size_t capacity) {
    pthread_mutex_lock(&space.lock);
    describe_locked(address, text, capacity);
    pthread_mutex_unlock(&space.lock);
}

void address_explain_unknown(CUresult code, const char *role, uint64_t address) {
    char reason[160];
    describe(address, reason, sizeof reason);
    error_record((int)code, "%s 0x%" PRIx64 ", which is %s", role, address, reason);
}

CUresult address_space_resolve(uint64_t address, size_t size, bool written, region **found,
                               unsigned char **bytes) {
    const char *role = written ? "the destination is" : "the source is";
    const region *memory = *found = address_space_find(address);
    if (!memory)
        return address_unknown(CUDA_ERROR_INVALID_VALUE, role, address);
    size_t offset = address - memory->address;
    if (size > memory->size - offset)
        return CU_INVALID("%s out of bounds: %zu bytes at offset %zu in %zu bytes", role, size, offset,
                          memory->size);
    if (written && memory->read_only && region_is_host(memory))
        return CU_INVALID("%s registered as read-only", role);
    *bytes = memory->bytes + offset;
    return CUDA_SUCCESS;
}

static bool acquire_span(uint64_t address, ptx_span *span) {
    HELD region *found = address_space_find(address);
    if (!found || found->is_inaccessible)
        return false;
    region_poison(found);
    *span = (ptx_span){found->address, found->size, found->bytes, found->read_only, object_retain(found)};
    return true;
}

static void release_span(const ptx_span *span) {
    object_release(span->owner);
}

const ptx_memory address_space_for_kernels = {acquire_span, release_span, describe};
