#include "file/pinned.h"

#include "base/util.h"
#include "file/posix/descriptor.h"
#include "file/relaxed.h"

#include <errno.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

/* Huge pages are quicker to pin and to copy into, but need an aligned mapping. */
static cupric_status map_aligned(size_t size, char **memory) {
    size_t span = round_up(size, HUGE_PAGE);
    char *mapped = mmap(NULL, span + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return FAIL_SYSTEM(errno, "cannot map staging memory");
    size_t lead = round_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    *memory = mapped + lead;
    if (lead)
        munmap(mapped, lead);
    munmap(*memory + span, HUGE_PAGE - lead);
    madvise(*memory, span, MADV_HUGEPAGE);
    madvise(*memory, span, MADV_DONTFORK);
    return CUPRIC_OK;
}

static void unmap(char *memory, size_t size) {
    munmap(memory, round_up(size, HUGE_PAGE));
}

static cupric_status ask(const void *memory, CUpointer_attribute attribute, void *answer) {
    return call_cuPointerGetAttributes(1, &attribute, &answer, (uintptr_t)memory);
}

static cupric_status register_own(pinned *made, bool is_for_kernels) {
    char *mapped;
    TRY(map_aligned(made->size, &mapped));
    /* Fault the pages in here, in parallel with other workers, and not under the driver's lock. */
    for (size_t at = 0; at < made->size; at += 4 * KIB)
        mapped[at] = 0;
    cupric_status status =
        call_cuMemHostRegister(mapped, made->size, is_for_kernels ? CU_MEMHOSTREGISTER_DEVICEMAP : 0);
    if (status == CUPRIC_OK)
        made->memory = mapped;
    else
        unmap(mapped, made->size);
    return status;
}

static cupric_status allocate(pinned *made, bool is_for_kernels) {
    void *allocation;
    TRY(call_cuMemHostAlloc(&allocation, made->size + DIRECT_BLOCK,
                            is_for_kernels ? CU_MEMHOSTALLOC_DEVICEMAP : 0));
    cupric_status status = ask(allocation, CU_POINTER_ATTRIBUTE_BUFFER_ID, &made->allocation_id);
    if (status != CUPRIC_OK) {
        saved_error saved = error_save();
        call_cuMemFreeHost(allocation);
        error_restore(saved);
        return status;
    }
    made->allocation = allocation;
    made->memory = (char *)round_up((uintptr_t)allocation, DIRECT_BLOCK);
    return CUPRIC_OK;
}

cupric_status pinned_create(CUcontext context, size_t size, bool is_for_kernels, pinned *made) {
    *made = (pinned){.size = size, .context = context};
    TRY(call_cuCtxGetDevice(&made->device));
    cupric_status status = register_own(made, is_for_kernels);
    /* Any driver error leads to the fallback, because the drivers and sandboxes that cannot register memory
     * each report that with a different code. */
    TRY(status == CUPRIC_DRIVER_ERROR ? allocate(made, is_for_kernels) : status);
    return is_for_kernels ? call_cuMemHostGetDevicePointer(&made->mapped, made->memory, 0) : CUPRIC_OK;
}

bool pinned_is_alive(const pinned *self) {
    unsigned type = 0;
    unsigned long long id = 0;
    if (self->allocation)
        return ask(self->memory, CU_POINTER_ATTRIBUTE_BUFFER_ID, &id) == CUPRIC_OK &&
               id == self->allocation_id;
    return ask(self->memory, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &type) == CUPRIC_OK &&
           type == CU_MEMORYTYPE_HOST;
}

/* The caller has made sure that the context cannot be destroyed now. It may have been destroyed and recreated
 * just before that, so the memory is checked again. */
static void unpin(pinned *self, void (*release)(void *), void *argument) {
    capture_guard guard;
    if (!pinned_is_alive(self) || relaxed_enter(self->context, &guard) != CUPRIC_OK)
        return;
    if (release)
        release(argument);
    relaxed_leave(guard, self->allocation ? call_cuMemFreeHost(self->allocation)
                                          : call_cuMemHostUnregister(self->memory));
}

static bool unpin_if_safe(pinned *self, void (*release)(void *), void *argument) {
    CUcontext held;
    if (call_cuCtxGetCurrent(&held) == CUPRIC_OK && held == self->context) {
        unpin(self, release, argument);
        return true;
    }
    unsigned flags;
    int is_active = 0;
    if (call_cuDevicePrimaryCtxGetState(self->device, &flags, &is_active) != CUPRIC_OK || !is_active ||
        call_cuDevicePrimaryCtxRetain(&held, self->device) != CUPRIC_OK)
        return false;
    if (held == self->context)
        unpin(self, release, argument);
    call_cuDevicePrimaryCtxRelease(self->device);
    return held == self->context;
}

/* Memory that may still be registered stays mapped. Otherwise the driver would mistake the next mapping at
 * that address for the old pages. */
static void unmap_if_unregistered(const pinned *self) {
    unsigned type = 0;
    if (ask(self->memory, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &type) == CUPRIC_OK && type != CU_MEMORYTYPE_HOST)
        unmap(self->memory, self->size);
}

bool pinned_destroy(pinned *self, void (*release)(void *), void *argument) {
    if (!self->memory)
        return true;
    saved_error saved = error_save();
    bool is_gone = !pinned_is_alive(self) || unpin_if_safe(self, release, argument);
    if (is_gone && !self->allocation)
        unmap_if_unregistered(self);
    if (is_gone)
        self->memory = NULL;
    error_restore(saved);
    return is_gone;
}
