#include "file/memory.h"

#include "base/host_memory.h"
#include "base/util.h"
#include "loader/calls.h"

#include <errno.h>

cupric_status memory_context_of(CUstream stream, CUcontext *context) {
    CUgreenCtx green;
    return call_cuStreamGetCtx_v2(stream, context, &green);
}

static CUdevice current_device(void) {
    CUcontext context;
    CUdevice device;
    bool has_one =
        call_cuCtxGetCurrent(&context) == CUPRIC_OK && context && call_cuCtxGetDevice(&device) == CUPRIC_OK;
    return has_one ? device : CU_DEVICE_INVALID;
}

/* A quick test that can rule a green context out: while one exists, its device's primary context is
 * active. */
static bool may_be_green(CUcontext context, CUdevice device) {
    unsigned flags;
    int is_active = 1;
    CUcontext primary = NULL;
    call_cuDevicePrimaryCtxGetState(device, &flags, &is_active);
    if (is_active && call_cuDevicePrimaryCtxRetain(&primary, device) == CUPRIC_OK)
        call_cuDevicePrimaryCtxRelease(device);
    return is_active && context != primary;
}

/* The current context if it is on this device, and otherwise null. In place of a green context it gives the
 * primary one. Destroying a green context destroys its streams but does not unpin its memory, so
 * pinned_is_alive could not tell that our streams there were gone. */
static CUcontext current_context_on(CUdevice wanted) {
    CUcontext context;
    if (current_device() != wanted || call_cuCtxGetCurrent(&context) != CUPRIC_OK)
        return NULL;
    if (!may_be_green(context, wanted))
        return context;
    /* The driver reveals whether a context is green only through a stream. This makes a new one, because the
     * default stream cannot be queried during a capture. */
    CUstream stream;
    if (call_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) != CUPRIC_OK)
        return NULL;
    cupric_status status = memory_context_of(stream, &context);
    call_cuStreamDestroy(stream);
    return status == CUPRIC_OK ? context : NULL;
}

/* Virtual memory */

typedef struct {
    uintptr_t end;
    unsigned type; /* a CUmemorytype */
    CUdevice owner;
    bool is_host_visible;
} mapping;

/* False for an address that is not mapped, or that belongs to a context or a pool. */
static bool find_mapping(uintptr_t address, mapping *found) {
    *found = (mapping){0};
    void *host = NULL, *context = NULL, *pool = NULL;
    CUdeviceptr start = 0;
    size_t length = 0;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
        CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    void *answers[] = {&found->type, &found->owner, &host, &context, &pool, &start, &length};
    if (call_cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address) != CUPRIC_OK)
        return false;
    found->end = start + length;
    found->is_host_visible = host != NULL;
    return found->type && !context && !pool && found->end > address;
}

static bool can_access(CUdevice device, uintptr_t address, bool is_written) {
    unsigned long long flags = 0;
    CUmemLocation where = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    return device >= 0 && call_cuMemGetAccess(&flags, &where, address) == CUPRIC_OK &&
           (is_written ? flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE : flags != 0);
}

static CUdevice find_accessing_device(const mapping *first, uintptr_t address, bool is_written) {
    CUdevice nearest = first->type == CU_MEMORYTYPE_DEVICE ? first->owner : current_device();
    if (can_access(nearest, address, is_written))
        return nearest;
    int count = 0;
    call_cuDeviceGetCount(&count);
    for (CUdevice device = 0; device < count; device++)
        if (can_access(device, address, is_written))
            return device;
    return CU_DEVICE_INVALID;
}

/* Like virtual memory, a graph's device memory belongs to no context and no pool. The difference is that
 * cuMemGetAccess reports no access to it. */
static bool is_virtual(uintptr_t address) {
    mapping found;
    return find_mapping(address, &found) &&
           (found.type == CU_MEMORYTYPE_HOST ||
            find_accessing_device(&found, address, false) != CU_DEVICE_INVALID);
}

static uintptr_t end_for_host(uintptr_t address, uintptr_t wanted) {
    for (mapping next; address < wanted && find_mapping(address, &next) && next.is_host_visible;)
        address = next.end;
    return address;
}

static uintptr_t end_for_device(memory_info *info, const mapping *first, uintptr_t address, uintptr_t wanted,
                                bool is_written) {
    for (mapping next;
         address < wanted && find_mapping(address, &next) && can_access(info->device, address, is_written);) {
        info->is_mixed |= next.type != first->type || next.owner != first->owner ||
                          next.is_host_visible != first->is_host_visible;
        address = next.end;
    }
    return address;
}

void memory_measure(memory_info *info, uintptr_t base, size_t offset, size_t size, bool is_written,
                    CUdevice accessor) {
    if (!info->is_virtual)
        return;
    /* The walk over the mappings starts inside the base's own reservation, even if the offset lies beyond
     * that, and so stops at any gap in between. Otherwise a wrong offset could land in an unrelated
     * buffer. */
    uintptr_t start = base + min_size(offset, info->available - 1), wanted;
    if (__builtin_add_overflow(base, offset, &wanted) || __builtin_add_overflow(wanted, size, &wanted))
        wanted = UINTPTR_MAX;
    *info = (memory_info){.is_virtual = true, .available = start - base};
    mapping first;
    if (!find_mapping(start, &first))
        return;
    info->device = accessor == ANY_DEVICE ? find_accessing_device(&first, start, is_written) : accessor;
    uintptr_t on_host = end_for_host(start, wanted),
              on_device = end_for_device(info, &first, start, wanted, is_written);
    info->is_device = on_device > on_host;
    info->is_pinned = !info->is_device;
    info->available = max_size(on_host, on_device) - base;
    info->context = info->is_device ? current_context_on(info->device) : NULL;
}

size_t memory_within_mapping(uintptr_t address, size_t size) {
    mapping found;
    return find_mapping(address, &found) ? min_size(size, found.end - address) : size;
}

/* Any memory */

void memory_locate(uintptr_t address, memory_info *info) {
    *info = (memory_info){0};
    if (!loader_driver_is_present())
        return;

    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t length = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &is_managed, &info->context, &info->device, &start, &length};
    /* A driver that cannot answer (not initialised, or in a forked child) leaves only host memory usable. */
    cupric_status status = call_cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address);
    if (status != CUPRIC_OK) {
        bool is_refused = status == CUPRIC_DRIVER_ERROR && !host_readable_bytes(address, 1);
        *info = (memory_info){.driver_error = is_refused ? (CUresult)cupric_error_code() : CUDA_SUCCESS};
        return;
    }

    info->is_managed = is_managed;
    info->is_device = type == CU_MEMORYTYPE_DEVICE || is_managed;
    info->is_pinned = type == CU_MEMORYTYPE_HOST && !is_managed;
    info->available = start + length - address;
    /* A reserved address that is not mapped has a range and no type. */
    info->is_virtual = length && !info->context && (!type || is_virtual(address));
    if (info->is_device && !info->context)
        info->context = current_context_on(info->device);
}

cupric_status memory_check_extent(const memory_info *info, uintptr_t address, size_t size) {
    if (info->driver_error) {
        cupric__record_driver_error("cuPointerGetAttributes", info->driver_error);
        return FAIL_SYSTEM(EFAULT, "%#llx is not host memory, and the driver answers %s",
                           (unsigned long long)address, cupric_error_message());
    }
    if (info->is_virtual && size > info->available)
        return FAIL(CUPRIC_OUT_OF_RANGE,
                    "%zu bytes at %#llx run past the virtual memory that is mapped for this access, which "
                    "ends after %zu",
                    size, (unsigned long long)address, info->available);
    if (info->is_device && size > info->available)
        return FAIL(CUPRIC_OUT_OF_RANGE,
                    "%zu bytes at %#llx run past their device allocation, which has %zu left", size,
                    (unsigned long long)address, info->available);
    return CUPRIC_OK;
}
