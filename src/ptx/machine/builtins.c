#include "ptx/machine/builtins.h"

#include "ptx/machine/fault.h"
#include "ptx/machine/memory.h"
#include "ptx/machine/print.h"

#include <inttypes.h>
#include <string.h>

/* Truncates a string that does not fit. */
static bool read_string(const builtin_call *call, uint64_t address, char *text, size_t capacity) {
    memset(text, 0, capacity);
    for (size_t i = 0; address && i + 1 < capacity && (i == 0 || text[i - 1]); i++)
        if (!memory_read(call->warp, call->in, call->lane, address + i, 1, &text[i]))
            return false;
    return true;
}

/* The arguments are the condition, the file, the line, the function and the size of a character. */
static bool fail_assertion(const builtin_call *call) {
    char condition[200], file[200];
    if (read_string(call, call->arguments[0], condition, sizeof condition) &&
        read_string(call, call->arguments[1], file, sizeof file))
        warp_fault(call->warp, call->in, call->lane, PTX_FAULT_ASSERT, "assertion `%s` failed at %s:%u",
                   condition, file, (unsigned)call->arguments[2]);
    return false;
}

static bool free_memory(const builtin_call *call, const ptx_heap *heap) {
    uint64_t address = call->arguments[0];
    /* Otherwise the freed memory would stay accessible through this worker's cache. */
    memory_release_spans(call->warp->block->worker);
    if (!address || heap->free(heap->owner, address))
        return true;
    warp_fault(call->warp, call->in, call->lane, PTX_FAULT_ILLEGAL_ADDRESS,
               "free of 0x%" PRIx64 ", which malloc did not give, or which was freed already", address);
    return false;
}

bool builtin_run(ptx_builtin builtin, const builtin_call *call, uint64_t *result) {
    const ptx_heap *heap = &call->warp->block->launch->heap;
    switch (builtin) {
    case BUILTIN_VPRINTF:
        return print_run(call, result);
    case BUILTIN_MALLOC:
        *result = heap->allocate(heap->owner, call->arguments[0]);
        return true;
    case BUILTIN_FREE:
        return free_memory(call, heap);
    case BUILTIN_ASSERT_FAIL:
        return fail_assertion(call);
    case BUILTIN_NONE:
    case BUILTIN_COUNT:
        break;
    }
    __builtin_unreachable();
}
