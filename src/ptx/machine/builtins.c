/* The functions that a GPU's driver supplies to kernels. */
#include "ptx/machine/machine.h"

#include <inttypes.h>
#include <string.h>

/* Cuts a string that does not fit. */
static bool read_string(ptx_warp *warp, const ptx_instruction *in, unsigned lane, uint64_t address,
                        char *text, size_t capacity) {
    memset(text, 0, capacity);
    for (size_t i = 0; address && i + 1 < capacity && (i == 0 || text[i - 1]); i++)
        if (!access_read(warp, in, lane, address + i, 1, &text[i]))
            return false;
    return true;
}

/* The arguments are the condition, the file, the line, the function and the size of a character. */
static bool fail_assertion(ptx_warp *warp, const ptx_instruction *in, unsigned lane,
                           const uint64_t *arguments, uint64_t *result) {
    (void)result;
    char condition[200], file[200];
    if (read_string(warp, in, lane, arguments[0], condition, sizeof condition) &&
        read_string(warp, in, lane, arguments[1], file, sizeof file))
        warp_fault(warp, in, lane, PTX_FAULT_ASSERT, "assertion `%s` failed at %s:%u", condition, file,
                   (unsigned)arguments[2]);
    return false;
}

static bool allocate(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const uint64_t *arguments,
                     uint64_t *result) {
    (void)in;
    (void)lane;
    const ptx_heap *heap = &warp->worker->launch->heap;
    *result = heap->allocate(heap->owner, arguments[0]);
    return true;
}

static bool release(ptx_warp *warp, const ptx_instruction *in, unsigned lane, const uint64_t *arguments,
                    uint64_t *result) {
    (void)result;
    const ptx_heap *heap = &warp->worker->launch->heap;
    /* Or this worker would go on finding the memory. */
    access_release_spans(warp->worker);
    if (!arguments[0] || heap->free(heap->owner, arguments[0]))
        return true;
    warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_ADDRESS,
               "free of 0x%" PRIx64 ", which malloc did not give, or which was freed already", arguments[0]);
    return false;
}

const ptx_service *service_named(const char *name) {
    static const ptx_service services[] = {{"vprintf", "488", service_print},
                                           {"__assertfail", "088488", fail_assertion},
                                           {"malloc", "88", allocate},
                                           {"free", "08", release}};
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(services[i].name, name) == 0)
            return &services[i];
    return NULL;
}
