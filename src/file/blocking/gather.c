#include "file/blocking/gather.h"

#include "base/error.h"

/* Only requests of one chunk are gathered, so the engine uses only a pair's first buffer, and never calls
 * `wait`. */
size_t gather_room_for(const transfer *request, const memory_info *memory) {
    if (request->is_write || request->file.read || !memory->is_device || !memory->context ||
        memory->is_mixed || !engine_takes_one_chunk(request))
        return 0;
    return round_up((size_t)request->offset % DIRECT_BLOCK + request->size, DIRECT_BLOCK);
}

static void flush(gatherer *self) {
    if (self->pending.size && self->status == CUPRIC_OK)
        self->status = self->driver.base.start(self->whole, self->pending);
    self->pending.size = 0;
}

static cupric_status acquire(copy_backend *base, bool is_first, staging_pair **acquired) {
    (void)is_first;
    *acquired = &((gatherer *)base)->rest;
    return CUPRIC_OK;
}

static cupric_status start(staging_pair *rest, staged_copy copy) {
    gatherer *self = (gatherer *)((char *)rest - offsetof(gatherer, rest));
    staged_copy *pending = &self->pending;
    if (copy.device != pending->device + pending->size || copy.staged != pending->staged + pending->size)
        flush(self);
    if (pending->size)
        pending->size += copy.size;
    else
        *pending = copy;
    rest->buffers[0] = (char *)round_up((uintptr_t)copy.staged + copy.size, DIRECT_BLOCK);
    return CUPRIC_OK;
}

static cupric_status release(staging_pair *rest) {
    (void)rest;
    return CUPRIC_OK;
}

cupric_status gather_begin(gatherer *self, const transfer *request, const memory_info *memory) {
    *self = (gatherer){.base = {.chunk_limit = GATHER_ROOM,
                                .copy_alignment = 1,
                                .thread_limit = 1,
                                .acquire = acquire,
                                .start = start,
                                .release = release},
                       .driver = driver_backend_for(memory, request->limits.pinned_limit)};
    TRY(self->driver.base.acquire(&self->driver.base, true, &self->whole));
    self->rest = *self->whole;
    return CUPRIC_OK;
}

/* Two allocations can be adjacent, but a copy must stay inside one, so a new allocation ends the pending
 * copy. */
copy_backend *gather_next(gatherer *self, const transfer *request, const memory_info *memory) {
    if (request->base + memory->available != self->allocation_end)
        flush(self);
    self->allocation_end = request->base + memory->available;
    return &self->base;
}

cupric_status gather_end(gatherer *self) {
    flush(self);
    cupric_status status = self->driver.base.release(self->whole);
    return self->status == CUPRIC_OK ? status : self->status;
}
