#include "file/blocking/gather.h"

#include "base/error.h"

/* The engine makes one piece of a request that is this small, so it uses only the first slot. */
size_t gather_room_for(const transfer *request, const memory_place *place) {
    if (request->is_write || request->file.read || !place->is_device || !place->context || place->is_mixed ||
        !engine_takes_one_piece(request))
        return 0;
    return round_up((size_t)request->offset % DIRECT_BLOCK + request->size, DIRECT_BLOCK);
}

static void flush(gatherer *self) {
    if (self->pending.size && self->status == CUPRIC_OK)
        self->status = self->lanes.base.start(self->whole, self->pending);
    self->pending.size = 0;
}

static cupric_status acquire(carrier *base, bool is_first, lane **acquired) {
    (void)is_first;
    *acquired = &((gatherer *)base)->part;
    return CUPRIC_OK;
}

static cupric_status start(lane *part, lane_copy copy) {
    gatherer *self = (gatherer *)((char *)part - offsetof(gatherer, part));
    lane_copy *pending = &self->pending;
    if (copy.device != pending->device + pending->size || copy.staged != pending->staged + pending->size)
        flush(self);
    if (pending->size)
        pending->size += copy.size;
    else
        *pending = copy;
    part->slots[0] = (char *)round_up((uintptr_t)copy.staged + copy.size, DIRECT_BLOCK);
    return CUPRIC_OK;
}

static cupric_status release(lane *part) {
    (void)part;
    return CUPRIC_OK;
}

cupric_status gather_begin(gatherer *self, const transfer *request, const memory_place *place) {
    *self = (gatherer){.base = {GATHER_ROOM, 1, 1, acquire, start, NULL, release},
                       .lanes = lane_carrier_for(place, request->limits.pinned_limit)};
    TRY(self->lanes.base.acquire(&self->lanes.base, true, &self->whole));
    self->part = *self->whole;
    return CUPRIC_OK;
}

/* A copy must stay inside one allocation, and two of those can be neighbours. */
carrier *gather_next(gatherer *self, const transfer *request, const memory_place *place) {
    if (request->base + place->available != self->allocation_end)
        flush(self);
    self->allocation_end = request->base + place->available;
    return &self->base;
}

cupric_status gather_end(gatherer *self) {
    flush(self);
    cupric_status status = self->lanes.base.release(self->whole);
    return self->status == CUPRIC_OK ? status : self->status;
}
