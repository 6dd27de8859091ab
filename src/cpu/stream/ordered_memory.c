#include "cpu/stream/ordered_memory.h"

#include "cpu/process/state.h"
#include "cpu/stream/pending_frees.h"
#include "cpu/work/memory_action.h"

static CUresult capture_allocation(stream *queue, size_t size, CUdeviceptr *address) {
    CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                              .id = stream_context(queue)->device->ordinal};
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 described = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location}, .bytesize = size};
    HELD action *work = NULL;
    CU_TRY(graph_allocate_action(&described, &work));
    CU_TRY(capture_add(&queue->captured, work));
    *address = described.dptr;
    return CUDA_SUCCESS;
}

static bool maps_too_much(const device *on, size_t size) {
    return process_mappings_are_limited() && pending_frees_bytes(on) + size > device_free_memory(on);
}

/* Addresses run out if the program gets far enough ahead of its work. It then waits, as it does when a GPU's
 * queue is full. */
static CUresult allocate_when_possible(stream *queue, pool *source, size_t size, region **made) {
    device *on = source->spec.device;
    while (maps_too_much(on, size) && pending_frees_wait_for_one(on, queue)) {
    }
    CUresult result = pool_allocate(source, size, made);
    while (result == CUDA_ERROR_OUT_OF_MEMORY && size <= on->total_memory &&
           pending_frees_wait_for_one(on, queue))
        result = pool_allocate(source, size, made);
    return result;
}

/* The host may access this memory at once, so it cannot be poisoned later. While many frees are pending it is
 * not poisoned at all, since that would commit pages for every allocation in the queue. */
static void poison_host_memory(region *memory) {
    if (pending_frees_bytes(memory->device) <= memory->device->total_memory / 16)
        region_poison(memory);
    memory->needs_poison = false;
}

/* No task is needed: the memory is usable at once, since it is never a block that earlier work may still use.
 */
static CUresult allocate_now(stream *queue, pool *source, size_t size, CUdeviceptr *address) {
    HELD region *memory = NULL;
    if (source->spec.kind == REGION_DEVICE) {
        CU_TRY(device_check_room(source->spec.device, size));
        CU_TRY(pending_frees_make_room(source->spec.device, queue, size));
    }
    CU_TRY(allocate_when_possible(queue, source, size, &memory));
    if (region_is_host(memory))
        poison_host_memory(memory);
    CUresult result = pool_mark_allocated(memory);
    if (result == CUDA_SUCCESS)
        *address = memory->address;
    else
        object_withdraw(memory);
    return result;
}

CUresult stream_allocate(stream *queue, pool *source, size_t size, CUdeviceptr *address) {
    if (queue->captured.into)
        return capture_allocation(queue, size, address);
    CU_TRY(stream_check_not_capturing(queue));
    CU_TRY(capture_check_unsafe_call_locked());
    return allocate_now(queue, source, size, address);
}

CUresult stream_free(stream *queue, CUdeviceptr address) {
    if (queue->captured.into) {
        HELD action *work = NULL;
        CU_TRY(graph_free_action(address, &work));
        return capture_add(&queue->captured, work);
    }
    HELD region *memory = NULL;
    CU_TRY(find_memory_to_free(address, &memory));
    CU_TRY(stream_check_not_capturing(queue));
    CU_TRY(capture_check_unsafe_call_locked());
    CU_TRY(pool_check_allocated(memory));
    CU_TRY(pending_frees_add(queue, memory));
    return pool_mark_freed(memory);
}
