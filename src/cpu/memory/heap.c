#include "cpu/memory/heap.h"

#include "cpu/memory/address_space.h"
#include "cpu/memory/region.h"

static uint64_t heap_allocate(void *owner, size_t size) {
    context *ctx = owner;
    HELD region *made = NULL;
    size_t limit = context_limit(ctx, CU_LIMIT_MALLOC_HEAP_SIZE);
    size = max_size(size, 1);
    if (size > limit)
        return 0;
    if (atomic_fetch_add(&ctx->heap_bytes, size) <= limit - size &&
        address_space_allocate(ctx->device, REGION_VARIABLE, size, false, ctx, &made) == CUDA_SUCCESS)
        return made->address;
    ctx->heap_bytes -= size;
    return 0;
}

static bool heap_free(void *owner, uint64_t address) {
    HELD region *found = address_space_find(address);
    if (!found || found->kind != REGION_VARIABLE || found->base.owner != owner || found->address != address ||
        !object_withdraw(found))
        return false;
    ((context *)owner)->heap_bytes -= found->size;
    return true;
}

ptx_heap context_heap(context *ctx) {
    return (ptx_heap){heap_allocate, heap_free, ctx};
}
