#include "cpu/stream/pending_frees.h"

#include "cpu/memory/pool.h"

typedef struct {
    action base;
    region *memory; /* or null */
    pending_free_lists *lists;
    /* The rest is valid until it runs. */
    const void *stream_handle;
    task *queued;
    size_t reusable_bytes; /* of device memory, that no later allocation has counted on yet */
    chain_link in_all, in_reusable;
} pending_free;

static size_t take_reusable(pending_free *self, size_t wanted) {
    size_t taken = min_size(wanted, self->reusable_bytes);
    self->reusable_bytes -= taken;
    self->lists->reusable_bytes -= taken;
    if (taken && !self->reusable_bytes)
        chain_remove(&self->in_reusable);
    return taken;
}

static CUresult run_free(const action *work, context *ctx) {
    (void)ctx;
    pending_free *self = (pending_free *)work;
    if (self->memory)
        pool_reclaim(self->memory);
    WORK_LOCKED;
    take_reusable(self, SIZE_MAX);
    self->lists->bytes -= self->memory ? self->memory->size : 0;
    chain_remove(&self->in_all);
    return CUDA_SUCCESS;
}

static void clear_free(void *self) {
    region *memory = ((pending_free *)self)->memory;
    if (memory && pool_is_graph_memory(memory))
        pool_release_graph_memory(memory);
    object_release(memory);
}

static CUresult add(device *on, stream *queue, region *memory, size_t device_bytes) {
    static const object_type type = {.name = "free", .size = sizeof(pending_free), .clear = clear_free};
    HELD action *work = NULL;
    CU_TRY(action_create(&type, CU_GRAPH_NODE_TYPE_MEM_FREE, &work));
    pending_free *self = (pending_free *)work;
    work->run = run_free;
    work->runs_after_fault = true; /* pooled memory outlives a context */
    self->lists = &on->pending_frees;
    self->memory = memory ? object_retain(memory) : NULL;
    if (memory && pool_is_graph_memory(memory))
        pool_retain_graph_memory(memory);
    CU_TRY(stream_append(queue, work, NULL, 0));
    self->stream_handle = queue->base.handle;
    self->queued = queue->tail;
    self->reusable_bytes = device_bytes;
    self->lists->bytes += memory ? memory->size : 0;
    self->lists->reusable_bytes += device_bytes;
    chain_append(&self->lists->all, &self->in_all);
    if (device_bytes)
        chain_append(&self->lists->reusable, &self->in_reusable);
    return CUDA_SUCCESS;
}

CUresult pending_frees_add(stream *queue, region *memory) {
    return add(memory->device, queue, memory, region_is_host(memory) ? 0 : memory->size);
}

CUresult pending_frees_add_bytes(stream *queue, size_t device_bytes) {
    return device_bytes ? add(stream_context(queue)->device, queue, NULL, device_bytes) : CUDA_SUCCESS;
}

/* How many bytes of an allocation must come from pending frees. 0, too, if it cannot fit in any case. */
static size_t shortfall(const device *on, size_t size) {
    size_t available = device_free_memory(on), reusable = on->pending_frees.reusable_bytes;
    return size > available || reusable <= available - size ? 0 : reusable - (available - size);
}

static pending_free *oldest_reusable(const device *on) {
    return CHAIN_ITEM(on->pending_frees.reusable.first, pending_free, in_reusable);
}

CUresult pending_frees_make_room(device *on, stream *queue, size_t device_bytes) {
    /* The stream's own frees come first: it runs after them anyway, whereas another stream's free may be
     * queued behind a wait for this stream. */
    size_t wanted = shortfall(on, device_bytes);
    for (chain_link *link = on->pending_frees.reusable.last; link && wanted;) {
        pending_free *each = CHAIN_ITEM(link, pending_free, in_reusable);
        link = link->previous;
        if (each->stream_handle == queue->base.handle)
            wanted -= take_reusable(each, wanted);
    }
    while (wanted) {
        pending_free *oldest = oldest_reusable(on);
        CU_TRY(stream_append(queue, NULL, &oldest->queued, 1));
        wanted -= take_reusable(oldest, wanted);
    }
    return CUDA_SUCCESS;
}

void pending_frees_wait_for_room(device *on, size_t device_bytes) {
    while (shortfall(on, device_bytes))
        task_wait(oldest_reusable(on)->queued);
}

bool pending_frees_wait_for_one(device *on, const stream *queue) {
    chain_link *oldest = on->pending_frees.all.first, *own = oldest;
    while (own && CHAIN_ITEM(own, pending_free, in_all)->stream_handle != queue->base.handle)
        own = own->next;
    if (!oldest)
        return false;
    task_wait(CHAIN_ITEM(own ? own : oldest, pending_free, in_all)->queued);
    return true;
}

size_t pending_frees_bytes(const device *on) {
    return on->pending_frees.bytes;
}
