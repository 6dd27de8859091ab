#include "cpu/stream/pending_frees.h"

#include "cpu/memory/pool.h"

typedef struct {
    action base;
    region *memory; /* or null */
    /* Until it runs. */
    const void *stream_handle;
    task *queued;
    size_t spare_bytes; /* of device memory that no later allocation has taken */
    chain_link in_pending, in_spare;
} queued_free;

static chain pending, spare;
static size_t pending_bytes, spare_bytes;

static size_t take_spare(queued_free *self, size_t wanted) {
    size_t taken = min_size(wanted, self->spare_bytes);
    self->spare_bytes -= taken;
    spare_bytes -= taken;
    if (taken && !self->spare_bytes)
        chain_remove(&self->in_spare);
    return taken;
}

static CUresult run_free(const action *work, context *where) {
    (void)where;
    queued_free *self = (queued_free *)work;
    if (self->memory)
        pool_end_use(self->memory);
    WORK_LOCKED;
    take_spare(self, SIZE_MAX);
    pending_bytes -= self->memory ? self->memory->size : 0;
    chain_remove(&self->in_pending);
    return CUDA_SUCCESS;
}

static void clear_free(void *self) {
    region *memory = ((queued_free *)self)->memory;
    if (memory && pool_is_graph_memory(memory))
        pool_drop_keeper(memory);
    object_release(memory);
}

static CUresult add(stream *queue, region *memory, size_t device_bytes) {
    static const object_type type = {.name = "free", .size = sizeof(queued_free), .clear = clear_free};
    HELD action *work = NULL;
    CU_TRY(action_create(&type, CU_GRAPH_NODE_TYPE_MEM_FREE, &work));
    queued_free *self = (queued_free *)work;
    work->run = run_free;
    work->runs_after_fault = true; /* pooled memory outlives a context */
    self->memory = memory ? object_retain(memory) : NULL;
    if (memory && pool_is_graph_memory(memory))
        refcount_retain(&memory->keepers);
    CU_TRY(stream_append(queue, work, NULL, 0));
    self->stream_handle = queue->base.handle;
    self->queued = queue->tail;
    pending_bytes += memory ? memory->size : 0;
    chain_append(&pending, &self->in_pending);
    spare_bytes += self->spare_bytes = device_bytes;
    if (device_bytes)
        chain_append(&spare, &self->in_spare);
    return CUDA_SUCCESS;
}

CUresult backlog_queue_free(stream *queue, region *memory) {
    return add(queue, memory, region_is_host(memory) ? 0 : memory->size);
}

CUresult backlog_add(stream *queue, size_t device_bytes) {
    return device_bytes ? add(queue, NULL, device_bytes) : CUDA_SUCCESS;
}

/* 0, too, if there can be no room. */
static size_t shortfall(size_t size) {
    size_t available = region_free_device_bytes();
    return size > available || spare_bytes <= available - size ? 0 : spare_bytes - (available - size);
}

CUresult backlog_make_room(stream *queue, size_t device_bytes) {
    if (!queue) {
        while (shortfall(device_bytes))
            task_wait(CHAIN_ITEM(spare.first, queued_free, in_spare)->queued);
        return CUDA_SUCCESS;
    }
    /* A stream follows its own frees already, and another stream may be waiting for this one. */
    size_t wanted = shortfall(device_bytes);
    for (chain_link *link = spare.last; link && wanted;) {
        queued_free *each = CHAIN_ITEM(link, queued_free, in_spare);
        link = link->previous;
        if (each->stream_handle == queue->base.handle)
            wanted -= take_spare(each, wanted);
    }
    while (wanted) {
        queued_free *oldest = CHAIN_ITEM(spare.first, queued_free, in_spare);
        CU_TRY(stream_append(queue, NULL, &oldest->queued, 1));
        wanted -= take_spare(oldest, wanted);
    }
    return CUDA_SUCCESS;
}

bool backlog_wait(const stream *queue) {
    chain_link *own = pending.first;
    while (own && CHAIN_ITEM(own, queued_free, in_pending)->stream_handle != queue->base.handle)
        own = own->next;
    if (!pending.first)
        return false;
    task_wait(CHAIN_ITEM(own ? own : pending.first, queued_free, in_pending)->queued);
    return true;
}

size_t backlog_bytes(void) {
    return pending_bytes;
}
